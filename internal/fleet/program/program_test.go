package program

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// startChild is the start of a script that leaves a stubborn process running.
const startChild = `trap '' TERM HUP; tail -f /dev/null & echo $! > pid; `

func script(t *testing.T, text string) Command {
	t.Helper()
	return Command{
		Argv:       []string{"sh", "-c", text},
		Dir:        t.TempDir(),
		Env:        proc.Env{"PATH": os.Getenv("PATH"), "API_KEY": "hunter2-env"},
		AddProgram: func(int) error { return nil },
	}
}

// childOf waits for the process of [startChild].
func childOf(t *testing.T, p *Process) (child *coordv1.Process) {
	t.Helper()
	testenv.Eventually(t, "the child runs", func() bool {
		text, _ := os.ReadFile(filepath.Join(p.command.Dir, "pid"))
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		child = proc.Find(pid)
		return child != nil
	})
	return child
}

func waitForEnd(t *testing.T, child *coordv1.Process) {
	t.Helper()
	testenv.Eventually(t, "the child has ended", func() bool { return !proc.Alive(child) })
}

func TestEndKillsWhatACommandThatSucceededLeftRunning(t *testing.T) {
	t.Parallel()
	p := bustest.Must(Start(t.Context(), script(t, startChild)))
	bustest.Equal(t, p.Wait(), nil)
	child := childOf(t, p)
	p.End()
	waitForEnd(t, child)
}

func TestLeaveLetsItRun(t *testing.T) {
	t.Parallel()
	p := bustest.Must(Start(t.Context(), script(t, startChild)))
	bustest.Equal(t, p.Wait(), nil)
	child := childOf(t, p)
	p.Leave()
	bustest.Equal(t, proc.Alive(child), true)
	bustest.Must(0, syscall.Kill(int(child.GetPid()), syscall.SIGKILL))
}

func TestTheGroupEndsWithItsContextAndWithTheDaemon(t *testing.T) {
	for _, cause := range []string{"context", "daemon"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			p := bustest.Must(Start(ctx, script(t, startChild+"wait")))
			child := childOf(t, p)

			if cause == "context" {
				cancel()
			} else {
				_ = p.gate.Close() // The system does this for a process that is killed.
			}
			if p.Wait() == nil {
				t.Error("a command that was killed has succeeded")
			}
			waitForEnd(t, child)
			p.End()
		})
	}
}

func TestAScriptMaySignalItsOwnGroup(t *testing.T) {
	t.Parallel()
	p := bustest.Must(Start(t.Context(), script(t, startChild+"kill 0")))
	bustest.Equal(t, p.Wait(), nil)
	child := childOf(t, p)
	p.End()
	waitForEnd(t, child)

	// Unless it says otherwise, a command ends on such a signal.
	p = bustest.Must(Start(t.Context(), script(t, "kill $$; exit 0")))
	defer p.End()
	if p.Wait() == nil {
		t.Error("the command has ignored SIGTERM")
	}
}

func TestNothingRunsUnlessTheDaemonKnowsIt(t *testing.T) {
	t.Parallel()
	command := script(t, "touch ran")
	unknown := errors.New("the process is unknown")
	command.AddProgram = func(int) error { return unknown }
	if _, err := Start(t.Context(), command); !errors.Is(err, unknown) {
		t.Errorf("got %v", err)
	}
	bustest.Equal(t, len(bustest.Must(os.ReadDir(command.Dir))), 0)
}

func TestOutputIsTheEndAsPlainText(t *testing.T) {
	t.Parallel()
	const longLine = `head -c 70000 /dev/zero | tr '\0' x; `
	for text, want := range map[string]string{
		`cat; echo out; echo err >&2`:                     "out\nerr",
		`printf '\033[1;31mred\033[0m\r\n1\r2\007\377\0'`: "red\n1\n2",
		`printf 'got hunter2\033[0m-env'`:                 "got ***",
		`seq 1000`:                                        "996\n997\n998\n999\n1000",
		`echo the start of a line that is too long`:       "ine that is too long",
		`printf TOKEN=; ` + longLine + `echo; echo cause`: "cause",
		`printf TOKEN=; ` + longLine + `echo ' cause'`:    "cause",
	} {
		p := bustest.Must(Start(t.Context(), script(t, text)))
		bustest.Equal(t, p.Wait(), nil)
		p.End()
		if got := p.Output(20); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
