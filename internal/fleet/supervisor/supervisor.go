// Package supervisor is the process that sits in an agent's tmux pane, runs its
// command, and runs it again after a crash. It does the same for the daemon.
//
// It alone holds the command line and the environment, in memory. So every run
// starts alike whether or not a daemon is there, and no secret is on disk. It
// takes a [Launch] from a named pipe in its folder, and keeps its [State] there.
//
// [Run] is the process itself. [Start], [ReadState], [Environment], [SetBookmark], [Rerun] and
// [Stop] control it from outside.
package supervisor

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// waitTimeout is how long a supervisor may take to start, or to end.
	waitTimeout = 20 * time.Second
	// pollInterval is the pause between two checks of whether it has.
	pollInterval = 2 * time.Millisecond
)

// Launch is what a supervisor runs.
type Launch struct {
	Argv []string
	// Env is the command's environment, to which the pane's terminal variables are added.
	Env proc.Env
	Dir string
	// Editor is the name of the editor that Argv starts, if coord knows it.
	Editor string
	// Bookmark is the conversation that the first run goes on with.
	Bookmark Bookmark
	// Tmux is the path of tmux, with which the supervisor reads the pane's last output.
	Tmux string
	// StartupWatch is how long [Start] waits to see whether the command fails at once.
	StartupWatch time.Duration
}

// Args returns the arguments with which coord becomes the supervisor of dir.
func Args(dir string) []string { return []string{"fleet", "supervise", dir} }

func pipePath(dir string) string { return filepath.Join(dir, "launch") }

// Start makes dir afresh, calls spawn to start a process that calls [Run] for it, and sends that
// process the launch. It returns once the command has started, or has failed to.
func Start(ctx context.Context, dir string, launch Launch, spawn func() error) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := SetBookmark(dir, launch.Bookmark); err != nil {
		return err
	}
	if err := syscall.Mkfifo(pipePath(dir), 0o600); err != nil {
		return err
	}
	defer os.Remove(pipePath(dir))

	if err := spawn(); err != nil {
		return err
	}
	var pipe *os.File
	opened := waitUntil(ctx, func() bool {
		pipe, _ = os.OpenFile(pipePath(dir), os.O_WRONLY|syscall.O_NONBLOCK, 0) // It fails until there is a reader.
		return pipe != nil
	})
	if !opened {
		return errors.New("the agent's supervisor did not start in its pane")
	}
	if err := sendLaunch(pipe, launch); err != nil {
		return fmt.Errorf("cannot hand the command to its supervisor: %w", err)
	}

	return watchFirstRun(ctx, dir, launch.StartupWatch)
}

// sendLaunch writes to a pipe that was opened without blocking, and closes it.
func sendLaunch(pipe *os.File, launch Launch) error {
	defer pipe.Close()
	if err := syscall.SetNonblock(int(pipe.Fd()), false); err != nil {
		return err
	}
	return gob.NewEncoder(pipe).Encode(launch)
}

// watchFirstRun waits until the command has run for a while, and fails if the supervisor has
// given up on its first run by then.
func watchFirstRun(ctx context.Context, dir string, watch time.Duration) error {
	reported := waitUntil(ctx, func() bool { return readStateFile(dir).Phase != "" })
	if !reported {
		return errors.New("the agent's supervisor did not report")
	}

	first := readStateFile(dir)
	waitUntil(ctx, func() bool { return time.Since(first.StartedAt) >= watch || !proc.Alive(first.Command) })
	if !proc.Alive(first.Command) {
		// The supervisor is about to say why the command ended.
		waitUntil(ctx, func() bool {
			s := ReadState(dir)
			return s.Phase != Running || s.Runs > first.Runs
		})
	}

	if s := readStateFile(dir); s.NeverStarted() {
		message := fmt.Sprintf("the command %s; check its path, its mode and its #! line\n%s", s.Reason, s.Output)
		return errcode.Refused.Errorf("%s", strings.TrimSpace(message))
	}
	return nil
}

// Stop ends the supervisor in dir and its command, and waits for both.
func Stop(ctx context.Context, dir string) error {
	s := readStateFile(dir)
	if proc.Alive(s.Self) {
		_ = syscall.Kill(int(s.Self.GetPid()), syscall.SIGTERM) // It may have just ended.
		waitUntil(ctx, func() bool { return !ReadState(dir).Live() })
	}

	// A supervisor that was killed, or hangs, has not ended its command. Each leads a process group.
	s = readStateFile(dir)
	for _, p := range []*coordv1.Process{s.Self, s.Command} {
		if proc.Alive(p) {
			_ = syscall.Kill(-int(p.GetPid()), syscall.SIGKILL)
		}
	}
	ended := waitUntil(ctx, func() bool { return !proc.Alive(s.Command) })
	if !ended {
		return fmt.Errorf("process %d does not end", s.Command.GetPid())
	}
	return nil
}

// waitUntil polls done, and reports whether it became true before ctx ended or [waitTimeout] passed.
func waitUntil(ctx context.Context, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for !done() {
		if retry.Sleep(ctx, pollInterval) != nil {
			return false
		}
	}
	return true
}
