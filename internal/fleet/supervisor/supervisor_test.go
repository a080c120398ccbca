package supervisor_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	"github.com/agentcoord/coord/proto/errcode"
)

// TestMain makes the test binary a supervisor too, as "coord fleet supervise DIR" does.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "fleet" {
		m.Run()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if err := supervisor.Run(ctx, os.Args[3]); err != nil {
		panic(err)
	}
}

// pane is a tmux pane with a supervisor in it.
type pane struct {
	t       *testing.T
	server  tmux.Server
	id      string
	dir     string // the supervisor's folder
	workDir string // the command's folder
}

// start has a supervisor run argv, and returns the error of [supervisor.Start].
func start(t *testing.T, argv ...string) (*pane, error) {
	t.Helper()
	return startIn(t, "ada", argv...)
}

// startIn is [start] with a name for the supervisor's folder.
func startIn(t *testing.T, folder string, argv ...string) (*pane, error) {
	t.Helper()
	return startLaunch(t, folder, supervisor.Launch{Argv: argv})
}

// startLaunch is [startIn] for a launch, whose environment and folder it fills in.
func startLaunch(t *testing.T, folder string, launch supervisor.Launch) (*pane, error) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &pane{t: t, server: tmuxtest.Server(t), dir: filepath.Join(t.TempDir(), folder), workDir: t.TempDir()}
	t.Cleanup(func() { _ = supervisor.Stop(context.Background(), p.dir) })

	launch.Env = proc.Env{
		"PATH":      os.Getenv("PATH"),
		"API_KEY":   "hunter2-env",
		"TMUX_PANE": "the caller's",
		"LARGE":     largeValue(),
	}
	launch.Dir = p.workDir
	launch.Tmux = p.server.Program
	return p, supervisor.Start(t.Context(), p.dir, launch, func() error {
		p.id = tmuxtest.Pane(t, p.server, append([]string{self}, supervisor.Args(p.dir)...)...)
		return nil
	})
}

// largeValue is more than a pipe holds, and is neither one line nor UTF-8.
func largeValue() string { return strings.Repeat("a=\n\xff", 25_000) }

func startScript(t *testing.T, script string) *pane {
	t.Helper()
	t.Parallel()
	p, err := start(t, "/bin/sh", "-c", script)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *pane) waitForEnd() (state supervisor.State) {
	p.t.Helper()
	tmuxtest.Until(p.t, "the supervisor ends", func() bool {
		state = supervisor.ReadState(p.dir)
		return !state.Live()
	})
	return state
}

func TestTheCommandGetsTheCallersEnvironmentAndThePanesTerminal(t *testing.T) {
	p := startScript(t, `echo "$API_KEY $TMUX_PANE $COORD_SUPERVISOR ${HOME-no home}" > got`)
	state := p.waitForEnd()
	if state.Phase != supervisor.Exited || state.Reason != "exited with status 0" || state.Runs != 1 {
		t.Errorf("got %+v", state)
	}

	got, err := os.ReadFile(filepath.Join(p.workDir, "got"))
	want := "hunter2-env " + p.id + " " + strconv.Itoa(int(state.Self.GetPid())) + " no home\n"
	if string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyTheLastLinesAreStoredAndTheirSecretsAreMasked(t *testing.T) {
	p := startScript(t, `seq 30; echo; echo "refused $API_KEY"`)
	state := p.waitForEnd()
	if !strings.HasPrefix(state.Output, "12\n13\n") || !strings.HasSuffix(state.Output, "30\nrefused ***") {
		t.Errorf("got %q", state.Output)
	}

	entries, err := os.ReadDir(p.dir)
	if len(entries) != 1 || err != nil {
		t.Fatalf("its folder has %v, %v", entries, err)
	}
	if text, _ := os.ReadFile(filepath.Join(p.dir, entries[0].Name())); strings.Contains(string(text), "hunter2") {
		t.Errorf("a secret is on disk: %s", text)
	}
}

func TestACrashedCommandRunsAgainOnAFreshTerminal(t *testing.T) {
	p := startScript(t, `if [ -e before ]; then stty -g > after; else stty -g > before; echo stale; stty raw; exit 3; fi`)
	state := p.waitForEnd()
	if state.Phase != supervisor.Exited || state.Runs != 2 || strings.Contains(state.Output, "stale") {
		t.Errorf("got %+v", state)
	}

	before, _ := os.ReadFile(filepath.Join(p.workDir, "before"))
	after, _ := os.ReadFile(filepath.Join(p.workDir, "after"))
	if len(before) == 0 || string(after) != string(before) {
		t.Errorf("the modes were %q and are %q", before, after)
	}
}

func TestACommandThatCannotStartIsNotRetried(t *testing.T) {
	t.Parallel()
	_, err := start(t, "./missing")
	if errcode.Of(err) != errcode.Refused || !strings.Contains(err.Error(), "could not start") {
		t.Errorf("a missing program: %v", err)
	}

	for script, want := range map[string]string{"no-such-program": "was not found", "/dev/null": "is not executable"} {
		p, _ := start(t, "/bin/sh", "-c", script) // Start sees this only if the shell is quick.
		if state := p.waitForEnd(); state.Phase != supervisor.GaveUp || state.Runs != 1 || !strings.Contains(state.Reason, want) {
			t.Errorf("%s: got %+v", script, state)
		}
	}
}

func TestStopEndsACommandThatIgnoresSignals(t *testing.T) {
	p := startScript(t, `trap '' TERM HUP; echo ready; cat`)
	tmuxtest.Shows(t, p.server, p.id, "ready")
	command := supervisor.ReadState(p.dir).Command
	if !proc.Alive(command) {
		t.Fatal("the command does not run")
	}

	if err := supervisor.Stop(t.Context(), p.dir); err != nil || proc.Alive(command) || supervisor.ReadState(p.dir).Live() {
		t.Errorf("got %v, and the state %+v", err, supervisor.ReadState(p.dir))
	}
}

func TestClosingThePaneEndsTheCommandForGood(t *testing.T) {
	p := startScript(t, `echo ready; exec tail -f /dev/null`)
	tmuxtest.Shows(t, p.server, p.id, "ready")
	tmuxtest.Run(t, p.server, "kill-pane", "-t", p.id)
	if state := p.waitForEnd(); !strings.Contains(state.Reason, "pane was closed") || proc.Alive(state.Command) {
		t.Errorf("got %+v", state)
	}
}

func TestAKilledSupervisorCountsAsExitedAndItsCommandCanBeStopped(t *testing.T) {
	p := startScript(t, `trap '' HUP; echo ready; exec tail -f /dev/null`)
	tmuxtest.Shows(t, p.server, p.id, "ready")
	if err := syscall.Kill(int(supervisor.ReadState(p.dir).Self.GetPid()), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}

	state := p.waitForEnd()
	if state.Phase != supervisor.Exited || !strings.Contains(state.Reason, "pane is gone") {
		t.Errorf("got %+v", state)
	}
	if err := supervisor.Stop(t.Context(), p.dir); err != nil || proc.Alive(state.Command) {
		t.Errorf("the command still runs: %v", err)
	}
}

func TestStartFailsIfNoSupervisorComes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ada")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := supervisor.Start(ctx, dir, supervisor.Launch{}, func() error {
		cancel()
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "did not start") || supervisor.ReadState(dir).Live() {
		t.Errorf("got %v", err)
	}

	// One that comes too late, or that a person starts, finds no pipe.
	if err := supervisor.Run(t.Context(), dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
