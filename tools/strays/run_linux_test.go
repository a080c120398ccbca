package main

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// TestMain makes the test binary the program too, since a subreaper collects all its children.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-grace" {
		main()
	}
	m.Run()
}

// runScript runs a shell script under the program, and returns the output and the exit status.
func runScript(t *testing.T, grace, script string) (string, int) {
	t.Helper()
	cmd := exec.Command(os.Args[0], "-grace", grace, "sh", "-c", script)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func TestACommandThatLeavesNothingKeepsItsStatus(t *testing.T) {
	for script, want := range map[string]int{
		"true":          0,
		"exit 3":        3,
		"kill -KILL $$": 137,
		// This child ends only once the command has.
		"(while kill -0 $$; do :; done 2>/dev/null) &": 0,
		"kill -TERM $PPID; exec tail -f /dev/null":     143,
	} {
		if out, status := runScript(t, "1m", script); status != want || out != "" {
			t.Errorf("%s: got status %d and %q, want status %d", script, status, out, want)
		}
	}
}

func TestOnlyWhatTheCommandLeftIsNamedAndKilled(t *testing.T) {
	bystander := exec.Command("tail", "-f", "/dev/null")
	if err := bystander.Start(); err != nil {
		t.Fatal(err)
	}

	// The daemon has a session of its own, no environment and a child, whose id it prints.
	const daemon = `setsid env -i sh -c 'tail -f /dev/null >/dev/null & echo $!; wait'`
	out, status := runScript(t, "0s", "("+daemon+" &) | head -n 1")
	child, _, _ := strings.Cut(out, "\n")
	pid, err := strconv.Atoi(child)
	if err != nil || status != 1 || !strings.Contains(out, `"sh -c tail -f`) || !strings.Contains(out, "\n  "+child+" ") {
		t.Fatalf("got status %d and %q", status, out)
	}
	if syscall.Kill(pid, 0) == nil {
		t.Error("the daemon's child still runs")
	}

	_ = bystander.Process.Signal(syscall.SIGTERM)
	if err := bystander.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Errorf("the bystander ended with %v", err)
	}
}
