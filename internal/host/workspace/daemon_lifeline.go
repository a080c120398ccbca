package workspace

// This file lets processes wait for a daemon's death, with no polling and no connection that would
// keep it from being idle. The daemon holds a named pipe open and never writes to it. So opening the
// pipe waits for a daemon, and reading it waits for that daemon's end.

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

func lifelinePath(ws *Workspace) string { return filepath.Join(ws.Dir(), "daemon.alive") }

// leftPath is that of a file which says that the last daemon has left on purpose.
func leftPath(ws *Workspace) string { return filepath.Join(ws.Dir(), "daemon.left") }

// A Lifeline is a daemon's end of the pipe. The kernel closes it when the daemon is killed.
type Lifeline struct {
	ws   *Workspace
	pipe *os.File
}

// HoldLifeline is for the holder of the workspace's lock.
func HoldLifeline(ws *Workspace) (*Lifeline, error) {
	if err := os.RemoveAll(leftPath(ws)); err != nil {
		return nil, err
	}
	if err := syscall.Mkfifo(lifelinePath(ws), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("make %s: %w", lifelinePath(ws), err)
	}
	pipe, err := os.OpenFile(lifelinePath(ws), os.O_RDWR, 0) // For writing alone, it would wait for a reader.
	if err != nil {
		return nil, err
	}
	return &Lifeline{ws: ws, pipe: pipe}, nil
}

// Release lets go of the pipe. Unless that is on purpose, it counts as the daemon's death.
func (l *Lifeline) Release(onPurpose bool) {
	if onPurpose {
		_ = os.WriteFile(leftPath(l.ws), nil, 0o600) // The state folder may have been deleted.
	}
	_ = l.pipe.Close()
}

// AwaitDaemonEnd returns when the present daemon has ended or, if none runs, the next one has.
// It cannot be interrupted.
func AwaitDaemonEnd(ws *Workspace) error {
	pipe, err := os.Open(lifelinePath(ws))
	if err != nil {
		return err
	}
	defer pipe.Close()
	_, err = io.Copy(io.Discard, pipe)
	return err
}

// DaemonLeftOnPurpose reports whether the last daemon was stopped or was idle, and none has started
// since. It also does if the workspace's state has been deleted.
func DaemonLeftOnPurpose(ws *Workspace) bool {
	_, markErr := os.Stat(leftPath(ws))
	_, pipeErr := os.Stat(lifelinePath(ws))
	return markErr == nil || pipeErr != nil
}
