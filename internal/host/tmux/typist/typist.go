// Package typist types one line into a tmux pane, when that is safe.
//
// Enter approves an editor's dialog, runs a shell's command and sends a person's
// draft. So the typist needs to see an empty input, looks again between the text
// and its Enter, and presses Enter again only if it sees that the first became a
// line break in its own text.
//
// What coord types ends with the tag "(/coord)". This package calls such text a message,
// and finds its end on the screen by that tag.
package typist

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

var (
	// ErrNotTaken reports a line that was typed, but not seen to be submitted.
	ErrNotTaken = errors.New("the pane did not take what was typed")
	// ErrQueued reports a line that waits, with its Enter, for the program to
	// read it. Until then the pane is [HeldUnread].
	ErrQueued = errors.New("the pane's program has not read what was typed")

	errLineBreak = fmt.Errorf("%w: its Enter became a line break", ErrNotTaken)
)

const (
	// enterDelay is the pause between the text and its Enter. Some editors treat an Enter
	// that comes sooner as part of the paste.
	enterDelay = 300 * time.Millisecond
	// echoTimeout is how long an editor has to show a paste. One that is too busy
	// for that would read the text and its Enter together.
	echoTimeout = 2 * time.Second
	// submitTimeout is how long a program has to read a line.
	submitTimeout = 5 * time.Second
	// pollInterval is the shortest pause between two looks at the pane.
	pollInterval = 30 * time.Millisecond
	// maxPaste keeps a paste within what editors take as one.
	maxPaste = 8000
)

// Target is a pane to type into.
type Target struct {
	Server tmux.Server
	Pane   string
	// Instance, if set, is the [tmux.Pane.Server] that the pane was found on.
	Instance string
	// FullScreen says that the program draws an input of its own. Until it has,
	// the terminal only looks like one that reads whole lines.
	FullScreen bool
	// Process, if set, is the program that keys are meant for. Once it has ended, none is pressed.
	Process *coordv1.Process
}

func (t Target) hasEnded() bool { return t.Process != nil && !proc.Alive(t.Process) }

// Describe returns the state of the pane. If the server has been restarted, a pane with the same
// id is another one, and the error is [tmux.ErrGone].
func (t Target) Describe(ctx context.Context) (tmux.Pane, error) {
	p, err := t.Server.Describe(ctx, t.Pane)
	if err == nil && t.Instance != "" && p.Server != t.Instance {
		return tmux.Pane{}, tmux.ErrGone
	}
	return p, err
}

// Ready returns how many bytes can be typed now, or a [Held].
func (t Target) Ready(ctx context.Context) (maxBytes int, err error) {
	state, err := t.captureIfReady(ctx)
	if state.readsLines {
		return maxLine, err
	}
	return maxPaste, err
}

// Type types line and submits it, once. It returns nil only if the program took
// it, and a [Held] if no key was pressed.
func (t Target) Type(ctx context.Context, line string) error {
	if line == "" || strings.ContainsFunc(line, unicode.IsControl) {
		return errcode.Invalid.Errorf("only one line of printable text can be typed, not %.40q", line)
	}
	release, err := t.takeKeyboard(ctx)
	if err != nil {
		return err
	}
	defer release()
	before, err := t.captureIfReady(ctx)
	if err != nil {
		return err
	}

	// Stopping between the text and its Enter would leave a draft in the way.
	uncanceled := context.WithoutCancel(ctx)
	if err := t.Server.Paste(uncanceled, before.ID, line); err != nil {
		return err
	}
	t.waitForEcho(uncanceled, before)
	time.Sleep(enterDelay)

	// Enter is pressed only if the same program is there, and has opened no dialog.
	now, err := t.capture(uncanceled)
	if err != nil {
		// The cause is not wrapped: it may be a Held, and keys have been pressed.
		return fmt.Errorf("%w: %s", ErrNotTaken, err.Error())
	}
	if now.PID != before.PID || now.Command != before.Command || now.activityHold() != "" {
		return ErrNotTaken
	}
	return t.submit(ctx, before, now)
}

// submit presses Enter for the text that was pasted between two states of the pane.
func (t Target) submit(ctx context.Context, before, now paneState) error {
	// An editor can show a paste as a mere label. So the text also counts as still pending while
	// the cursor stays where the paste moved it.
	echoed := !before.readsLines && !now.sameInput(before.screen)
	pending := func(s screen) bool {
		return s.cursorAfterMessage() || s.hasLineBreakAfterMessage() || (echoed && s.sameInput(now.screen))
	}
	pressEnter := func() error {
		if err := t.Server.Enter(context.WithoutCancel(ctx), before.ID); err != nil {
			return err
		}
		return t.waitUntilSubmitted(ctx, pending)
	}

	err := pressEnter()
	if errors.Is(err, errLineBreak) {
		return pressEnter()
	}
	return err
}

// Press presses one control key, whatever the pane shows. It returns a [Held] if it has not.
func (t Target) Press(ctx context.Context, key byte) error {
	release, err := t.takeKeyboard(ctx)
	if err != nil {
		return err
	}
	defer release()
	if t.hasEnded() { // Its successor may have started just before the keyboard was taken.
		return heldNoInput
	}
	return t.Server.Press(ctx, t.Pane, key)
}

// HasUnsentText reports whether a line that was typed still stands in the input, with no
// dialog or work in front of it. An editor that is starting can drop its Enter.
func (t Target) HasUnsentText(ctx context.Context) bool {
	state, err := t.capture(ctx)
	if err != nil || state.InMode || state.hasUnreadInput || state.activityHold() != "" {
		return false
	}
	return state.holdsPaste(t.FullScreen)
}

// waitForEcho waits until the cursor has left the prompt that it stood at.
func (t Target) waitForEcho(ctx context.Context, before paneState) {
	if before.readsLines || before.x == 0 {
		return
	}
	deadline := time.Now().Add(echoTimeout)
	for time.Now().Before(deadline) {
		if state, err := t.capture(ctx); err != nil || !state.sameInput(before.screen) {
			return
		}
		time.Sleep(pollInterval)
	}
}

// waitUntilSubmitted waits until the text is no longer pending. It reports a line break only
// if that lasts to the timeout, since an editor can show one on its way to submitting.
func (t Target) waitUntilSubmitted(ctx context.Context, pending func(screen) bool) error {
	deadline := time.Now().Add(submitTimeout)
	for pause := pollInterval; ; pause = min(2*pause, enterDelay) {
		time.Sleep(pause)
		state, err := t.capture(context.WithoutCancel(ctx))
		_, held := errors.AsType[Held](err)
		switch {
		case held, errors.Is(err, tmux.ErrGone):
			return nil // The program has gone on to something else, or has ended.
		case err == nil && !state.hasUnreadInput && !pending(state.screen):
			return nil
		case ctx.Err() == nil && time.Now().Before(deadline):
			continue
		case state.hasUnreadInput:
			return ErrQueued
		case err == nil && state.hasLineBreakAfterMessage() && !state.InMode && state.activityHold() == "":
			return errLineBreak
		default:
			return ErrNotTaken
		}
	}
}
