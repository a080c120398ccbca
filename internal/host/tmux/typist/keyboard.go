package typist

// This file gives a terminal's keyboard to one party at a time, by a lock on its device. A look at
// a pane and the key that follows are two steps. Without the lock, the program could be replaced
// between them, or another line could be typed.

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentcoord/coord/internal/host/tmux"
)

// takeKeyboard keeps other typists out of the pane, and its next program from starting, until release
// is called. It returns a [Held] if another party has the keyboard.
func (t Target) takeKeyboard(ctx context.Context) (release func(), _ error) {
	p, err := t.describeIfOpen(ctx)
	if err != nil {
		return nil, err
	}
	fd, err := openTerminal(p.TTY)
	if err != nil {
		return nil, err
	}
	if !tryLock(fd) {
		_ = unix.Close(fd)
		return nil, heldInUse
	}
	return func() {
		unlock(fd)
		_ = unix.Close(fd)
	}, nil
}

// describeIfOpen is [Target.Describe], but returns a [Held] if the program that keys are meant for cannot get them.
func (t Target) describeIfOpen(ctx context.Context) (tmux.Pane, error) {
	p, err := t.Describe(ctx)
	if err == nil && (p.Dead || p.NoInput || t.hasEnded()) {
		return tmux.Pane{}, heldNoInput
	}
	return p, err
}

// ClearKeyboard makes a terminal ready for its next program. It waits until nobody types into it or
// ctx ends, discards the input that is unread, and keeps typists out until release is called. A caller
// in the terminal's background has to ignore SIGTTOU meanwhile.
func ClearKeyboard(ctx context.Context, terminal *os.File) (release func()) {
	fd := int(terminal.Fd())
	for !tryLock(fd) && ctx.Err() == nil {
		time.Sleep(pollInterval)
	}
	_ = discardInput(fd) // The pane may be gone.
	return func() { unlock(fd) }
}

// tryLock reports whether nobody else has the lock. That is also so where a device cannot be locked.
func tryLock(fd int) bool {
	return !errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// unlock does more than a close, which leaves the lock with any child that has a copy of fd.
func unlock(fd int) { _ = unix.Flock(fd, unix.LOCK_UN) }
