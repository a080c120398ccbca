// Package program runs a repository's trusted commands for the daemon: a set-up, or a check.
//
// Each runs in a session of its own, with no terminal and no input. It starts only once the daemon
// knows its process, so that nothing in it can be taken for the person, and its whole process group
// ends if the daemon dies.
package program

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
)

// drainTimeout is how long output is waited for after a command has ended. A process that it
// left running can keep the output open.
const drainTimeout = time.Second

// gateScript runs its arguments once it has read a line. A job then waits for a second line, and
// kills the process group if the input ends without one. The traps let both outlive the
// "kill 0" with which scripts clean up. A command inherits an ignored signal, and not a caught one.
const gateScript = `read -r _ || exit
exec 3<&0 </dev/null
trap '' HUP INT TERM
{ read -r _ <&3 || kill -KILL 0; } >/dev/null 2>&1 &
trap : HUP INT TERM
"$@" 3<&-
exit`

// With these exit statuses, a shell says that it cannot run a program.
const (
	statusNotExecutable = 126
	statusNotFound      = 127
)

// A Command says what to run.
type Command struct {
	Argv []string
	Dir  string
	Env  proc.Env
	// AddProgram keeps a process and its descendants from being taken for the person.
	AddProgram func(pid int) error
}

// A Process is a command that has been started. Call [Process.Wait], and then [Process.End]
// or [Process.Leave].
type Process struct {
	command Command
	shell   *exec.Cmd
	// gate is the input of [gateScript].
	gate *os.File
	// pipe has what the process group prints. It is copied to tail, and drained is closed after that.
	pipe    *os.File
	tail    tailBuffer
	drained chan struct{}
}

// Start starts a command. Its process group is killed if ctx ends before the command has.
func Start(ctx context.Context, command Command) (*Process, error) {
	p := &Process{command: command, drained: make(chan struct{})}
	if err := p.startShell(ctx); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.drained)
		_, _ = io.Copy(&p.tail, p.pipe) // It ends with an error at the deadline.
	}()

	err := command.AddProgram(p.shell.Process.Pid)
	if err == nil {
		_, err = p.gate.WriteString("\n")
	}
	if err != nil {
		_ = p.killGroup()
		_ = p.Wait()
		p.End()
		return nil, err
	}
	return p, nil
}

// startShell starts [gateScript]. The pipes are not those of package exec, which closes its own
// as soon as the shell has ended.
func (p *Process) startShell(ctx context.Context) error {
	stdin, gate, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	pipe, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, gate.Close())
	}
	defer stdout.Close()

	args := append([]string{"-c", gateScript, "sh"}, p.command.Argv...)
	p.shell = exec.CommandContext(ctx, "/bin/sh", args...) //nolint:gosec // the user trusts it
	p.shell.Dir = p.command.Dir
	p.shell.Env = p.command.Env.Pairs()
	p.shell.Stdin = stdin
	p.shell.Stdout = stdout
	p.shell.Stderr = stdout
	p.shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p.shell.Cancel = p.killGroup
	if err := p.shell.Start(); err != nil {
		return errors.Join(err, gate.Close(), pipe.Close())
	}
	p.gate = gate
	p.pipe = pipe
	return nil
}

// Wait waits for the command itself, and not for what it leaves running. If that has failed, the
// error is an [*exec.ExitError].
func (p *Process) Wait() error { return p.shell.Wait() }

// CouldNotStart reports whether an error of [Process.Wait] says that a program was not found, or
// was not executable.
func CouldNotStart(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && (exit.ExitCode() == statusNotExecutable || exit.ExitCode() == statusNotFound)
}

// End kills whatever the command has left running in its process group.
func (p *Process) End() {
	// A write succeeds only while the script's job lives, which keeps the group's id from going to
	// another. That job would kill the group by itself, but only after End has returned.
	if _, err := p.gate.WriteString(" "); err == nil {
		_ = p.killGroup()
	}
	_ = p.gate.Close()
	p.drain()
}

// Leave lets whatever the command has left running go on, also after the daemon has ended.
func (p *Process) Leave() {
	_, _ = p.gate.WriteString("\n") // It fails if the whole group has been killed.
	_ = p.gate.Close()
	p.drain()
}

func (p *Process) killGroup() error { return syscall.Kill(-p.shell.Process.Pid, syscall.SIGKILL) }

func (p *Process) drain() {
	_ = p.pipe.SetReadDeadline(time.Now().Add(drainTimeout))
	<-p.drained
	_ = p.pipe.Close()
}
