package typist

import (
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/host/tmux"
)

// Held is the error for a line that was held back, and says why. No key was pressed, so it
// is safe to try again later.
type Held string

func (h Held) Error() string { return string(h) }

const (
	heldShell    Held = "the pane is at a shell's prompt"
	heldDraft    Held = "the pane's input holds a draft"
	heldUnknown  Held = "the pane shows a prompt that coord does not know, or a draft"
	heldStarting Held = "the pane's program has not drawn its input yet"
	heldCopyMode Held = "the pane is in copy mode"
	heldNoInput  Held = "the pane's program has ended, or its input is off"
	heldInUse    Held = "the pane is being typed into, or its program is being started"
	// HeldDialog says that the program asks a person something.
	HeldDialog Held = "the pane shows a dialog"
	// HeldBusy says that the program is in the middle of a turn.
	HeldBusy Held = "the pane shows work in progress"
	// HeldUnread says that earlier input still waits in the terminal.
	HeldUnread Held = "the pane's program is not reading its input"
)

// MaxUnanswered is how many wake-ups in a row an editor can leave unanswered before it gets no more.
const MaxUnanswered = 3

// HeldUnanswered is the reason from then on.
const HeldUnanswered Held = "stalled: 3 wake-ups went unanswered"

// paneState is all that is known of a pane at one moment.
type paneState struct {
	tmux.Pane
	terminal
	screen
}

// capture returns the state of the pane, or a [Held] if its program must not get any keys.
func (t Target) capture(ctx context.Context) (paneState, error) {
	p, err := t.describeIfOpen(ctx)
	if err != nil {
		return paneState{}, err
	}
	if held := programHold(p); held != "" {
		return paneState{}, held
	}

	term, err := readTerminal(p.TTY)
	return paneState{Pane: p, terminal: term, screen: readScreen(p)}, err
}

// captureIfReady is [Target.capture], but also returns a [Held] unless the pane shows an empty input.
func (t Target) captureIfReady(ctx context.Context) (paneState, error) {
	state, err := t.capture(ctx)
	switch {
	case err != nil:
		return state, err
	case state.InMode:
		return state, heldCopyMode
	case state.hasUnreadInput:
		return state, HeldUnread
	case t.FullScreen && (state.readsLines || !slices.ContainsFunc(state.rows, row.hasText)):
		return state, heldStarting
	}
	if held := state.inputHold(state.readsLines); held != "" {
		return state, held
	}
	return state, nil
}
