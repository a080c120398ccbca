package supervisor

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/rpc/retry"
)

const (
	// firstBackoff is the pause after a crash. It doubles with each further crash in a row.
	firstBackoff = 500 * time.Millisecond
	// maxCrashes is the number of crashes in a row at which the supervisor gives up.
	maxCrashes = 5
	// keptCrashes is how many crashes the state holds, for a daemon that was away.
	keptCrashes = 20
	// stableAfter is how long a run has to last for the count of crashes to start again.
	stableAfter = time.Minute
	// killDelay is how long a command has between SIGTERM and SIGKILL.
	killDelay = 3 * time.Second

	// drainDelay is how long tmux is given to read a command's last output.
	drainDelay = 100 * time.Millisecond
	// outputLines is how many lines of that are kept, out of the screen and scrollbackRows of history.
	outputLines    = 20
	scrollbackRows = 100
)

// With these exit statuses, a shell or env says that it cannot run a program.
const (
	statusNotExecutable = 126
	statusNotFound      = 127
)

// paneVariables are the variables that the command gets from the pane, not from the caller.
var paneVariables = []string{"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION"}

type supervisor struct {
	dir    string // the folder with its pipe and its state file
	launch Launch
	state  State
	// abandoned has, by their ids, the conversations that are not to be resumed, and why.
	abandoned map[string]string
	// reruns gets [rerunSignal].
	reruns chan os.Signal
}

// Run is the supervisor of dir. It needs a process of its own, whose terminal is a pane.
// It returns when the command has ended for good, or ctx has.
func Run(ctx context.Context, dir string) error {
	whileInPane, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()

	launch, err := receiveLaunch(dir)
	if err != nil {
		return fmt.Errorf("only `coord fleet create` can start a supervisor: %w", err)
	}
	s := &supervisor{
		dir:       dir,
		launch:    launch,
		state:     State{CanRerun: true, Dir: launch.Dir, Self: proc.Find(os.Getpid())},
		abandoned: map[string]string{},
		reruns:    make(chan os.Signal, 1),
	}
	signal.Notify(s.reruns, rerunSignal)
	defer signal.Stop(s.reruns)

	go reviveDaemon(whileInPane, launch)

	stopServing, err := serveEnvironment(dir, launch.Env)
	if err != nil {
		stopServing = func() {} // The agent can work all the same. Its checks will say what they lack.
	}
	phase, reason := s.supervise(whileInPane)
	stopServing()
	if reason == paneClosed && ctx.Err() != nil {
		reason = terminated
	}
	s.state.EndedAt = time.Now()
	return s.setPhase(phase, reason)
}

// receiveLaunch reads what [Start] sends, and adds the pane's variables to it.
func receiveLaunch(dir string) (Launch, error) {
	pipe, err := os.Open(pipePath(dir))
	if err != nil {
		return Launch{}, err
	}
	defer pipe.Close()

	var launch Launch
	if err := gob.NewDecoder(pipe).Decode(&launch); err != nil {
		return Launch{}, err
	}
	if len(launch.Argv) == 0 {
		return Launch{}, errors.New("no command")
	}

	for _, name := range paneVariables {
		if value, ok := os.LookupEnv(name); ok {
			launch.Env = launch.Env.With(proc.Env{name: value})
		}
	}
	return launch, nil
}

// supervise runs the command until it has ended for good, and returns the final phase.
func (s *supervisor) supervise(ctx context.Context) (_ Phase, reason string) {
	crashes := 0
	for {
		exit, err := s.runOnce(ctx)
		switch {
		case ctx.Err() != nil:
			return Exited, paneClosed
		case errors.Is(err, errRerun):
			continue
		case err != nil:
			return GaveUp, "could not start: " + err.Error()
		case exit.Success():
			return Exited, cleanExit
		case time.Since(s.state.StartedAt) > stableAfter:
			crashes = 0
		case s.state.Runs == 1 && exit.ExitCode() == statusNotExecutable:
			return GaveUp, "could not start: a program that it runs is not executable (status 126)"
		case s.state.Runs == 1 && exit.ExitCode() == statusNotFound:
			return GaveUp, "could not start: a program that it runs was not found (status 127)"
		case s.refusedToResume(exit):
			s.abandonConversation("the editor could not open its conversation, and " + describeExit(exit))
			continue
		}

		crashes++
		crash := s.noteCrash(exit)
		if crashes == maxCrashes {
			return GaveUp, fmt.Sprintf("%s, %d times in a row", crash, crashes)
		}
		if crashes == maxCrashes-1 {
			s.abandonConversation("the editor kept crashing in its conversation")
		}
		backoff := firstBackoff << (crashes - 1)
		// A state that cannot be written, as on a full disk, is no reason to stop trying.
		_ = s.setPhase(BackingOff, fmt.Sprintf("%s; restarting in %s", crash, backoff))
		if retry.Sleep(ctx, backoff) != nil {
			return Exited, paneClosed
		}
	}
}

func describeExit(exit *os.ProcessState) string {
	return "exited with " + strings.TrimPrefix(exit.String(), "exit ")
}

// noteCrash adds a crash to the state, and returns its reason.
func (s *supervisor) noteCrash(exit *os.ProcessState) string {
	crash := Crash{At: time.Now(), Reason: describeExit(exit)}
	earlier := s.state.Crashes[max(0, len(s.state.Crashes)-keptCrashes+1):]
	s.state.Crashes = slices.Concat(earlier, []Crash{crash})
	return crash.Reason
}

// errRerun says that a run was ended by [Rerun].
var errRerun = errors.New("it is to run again")

// runOnce returns how the command ended, or why it did not start.
func (s *supervisor) runOnce(ctx context.Context) (*os.ProcessState, error) {
	restoreModes := saveTerminalModes()
	defer restoreModes()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-s.reruns:
			cancel(errRerun)
		case <-ctx.Done():
		}
	}()

	cmd, err := s.start(ctx)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}

	// ProcessState tells how it ended. What it left running in its process group is killed.
	_ = cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)

	if retry.Sleep(ctx, drainDelay) == nil {
		s.state.Output = s.lastOutput(ctx)
	}
	return cmd.ProcessState, context.Cause(ctx)
}

// start begins a run, on a terminal that holds nothing of the last one.
func (s *supervisor) start(ctx context.Context) (*exec.Cmd, error) {
	allowTyping := clearTerminal(ctx)
	defer allowTyping()

	cmd := s.command(ctx)
	s.state.Runs++
	s.state.StartedAt = time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s.state.Command = proc.Find(cmd.Process.Pid)
	_ = s.setPhase(Running, "") // If this fails, Start says that no report came.
	return cmd, nil
}

// command puts the program in the terminal's foreground, as a shell would. So it
// alone gets Ctrl-C, and tmux names it as what the pane runs.
func (s *supervisor) command(ctx context.Context) *exec.Cmd {
	argv := s.nextCommand()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...) //nolint:gosec // running it is the point
	cmd.Dir = s.launch.Dir
	cmd.Env = append(s.launch.Env.Pairs(), proc.SupervisorVariable+"="+strconv.Itoa(os.Getpid()))
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Foreground: true}
	cmd.Cancel = func() error { return terminateGroup(cmd.Process.Pid) }
	cmd.WaitDelay = killDelay
	return cmd
}

// terminateGroup asks the process group of leader to end. A shell ignores SIGTERM but not SIGHUP,
// and a stopped process handles neither until it gets SIGCONT.
func terminateGroup(leader int) error {
	var errs []error
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGCONT} {
		errs = append(errs, syscall.Kill(-leader, sig))
	}
	return errors.Join(errs...)
}

// lastOutput is [LastOutput] for the supervisor's own pane.
func (s *supervisor) lastOutput(ctx context.Context) string {
	pane := tmux.Locate(os.Getenv, "")
	pane.Program = s.launch.Tmux
	output, _ := LastOutput(ctx, pane, s.launch.Argv, s.launch.Env) // On failure, there is none.
	return output
}

// setPhase changes the phase, and writes the state file.
func (s *supervisor) setPhase(phase Phase, reason string) error {
	s.state.Phase = phase
	s.state.Reason = reason
	return writeStateFile(s.dir, s.state)
}
