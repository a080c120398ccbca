package supervisor

// This file keeps what one run has left in the terminal from the next: its modes, its screen and its input.

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/agentcoord/coord/internal/host/tmux/typist"
)

const (
	// resetTerminal leaves the alternate screen, resets the terminal and empties its history.
	resetTerminal = "\x1b[?1049l\x1bc\x1b[3J"
	// typistTimeout is how long a run waits for a line that is being typed for the one before.
	// It keeps a daemon that hangs from holding the agent up.
	typistTimeout = 15 * time.Second
)

// clearTerminal discards the keys that were meant for the last run, and wipes what that showed,
// which must not look like the next one's prompt. Nothing is typed until allowTyping is called.
func clearTerminal(ctx context.Context) (allowTyping func()) {
	ctx, cancel := context.WithTimeout(ctx, typistTimeout)
	defer cancel()
	fromBackground(func() { allowTyping = typist.ClearKeyboard(ctx, os.Stdin) })
	_, _ = os.Stdout.WriteString(resetTerminal)
	return allowTyping
}

// saveTerminalModes returns a function that undoes what a command did to the terminal's modes.
func saveTerminalModes() (restore func()) {
	fd := int(os.Stdin.Fd())
	modes, err := term.GetState(fd)
	if err != nil {
		return func() {}
	}
	return func() {
		fromBackground(func() { _ = term.Restore(fd, modes) }) // The pane may be gone.
	}
}

// fromBackground makes a change to the terminal, in whose background the supervisor is after its first
// run. It has to ignore SIGTTOU for that. Afterwards it catches the signal instead, since the next run
// would inherit an ignored one.
func fromBackground(change func()) {
	signal.Ignore(syscall.SIGTTOU)
	change()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTTOU)
}
