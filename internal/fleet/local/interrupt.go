package local

import (
	"context"
	"errors"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/tmux/typist"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	keyEnter = '\r'
	// keyEscape ends a turn in every editor. Ctrl-C would end some editors too.
	keyEscape = 0x1b
	// keyClearLine is Ctrl-U.
	keyClearLine = 0x15
	// keyInterval keeps two presses of a key from being taken for one double press.
	keyInterval = time.Second

	// maxClears bounds the presses that empty an input, each of which may clear only one row.
	maxClears     = 100
	clearInterval = 30 * time.Millisecond
)

// interrupt presses Escape until the turn is over. Some editors need two presses, and some fire
// no hook when they are interrupted. So the fleet reports the end of the turn itself, once the
// pane no longer shows work in progress.
func (w *worker) interrupt(ctx context.Context, r record, process supervisor.State) error {
	w.pollIn(fastPoll)
	target := r.target(process)
	if r.Turn.Escapes > 0 {
		if r.quietFor() < keyInterval {
			return nil
		}
		if _, err := target.Ready(ctx); !errors.Is(err, typist.HeldBusy) {
			return w.reportIdle(ctx, r, process)
		}
	}

	if err := target.Press(ctx, keyEscape); err != nil {
		return err
	}
	return w.update(ctx, func(r *record) {
		r.Turn.Escapes++
		r.Turn.Since = time.Now()
	})
}

// reportIdle sends the hook that an interrupted editor has not fired, so that the bus shows it as idle.
func (w *worker) reportIdle(ctx context.Context, r record, process supervisor.State) error {
	if r.hasFiredHook(process) {
		idle := &coordv1.HookRequest{Caller: r.LastHookCaller, Event: &coordv1.HookEvent{Kind: string(editors.Idle)}}
		if _, err := w.opts.Hooks.Hook(ctx, idle); err != nil {
			return err
		}
	}
	return w.update(ctx, func(r *record) {
		r.Turn.begin(stepInterrupted)
		r.MidTurn = false
	})
}

// cancelTask cancels the task of a turn that was interrupted.
func (a *agent) cancelTask(ctx context.Context, r record, process supervisor.State) error {
	// Some editors put the prompt back into their input, where it would keep the next one out.
	// If the fleet has not pressed Escape, a person has, and the draft is theirs.
	if r.Turn.Escapes > 0 && r.target(process).HasUnsentText(ctx) {
		if err := clearInput(ctx, r.target(process)); err != nil {
			return err
		}
	}
	return a.endTurn(ctx, r, &coordv1.UpdateTaskRequest{Status: "canceled", Note: "the turn was interrupted"})
}

// clearInput presses Ctrl-U until the pane can be typed into, or [maxClears] times.
func clearInput(ctx context.Context, target typist.Target) error {
	for range maxClears {
		if _, err := target.Ready(ctx); err == nil {
			break
		}
		if err := target.Press(ctx, keyClearLine); err != nil {
			return err
		}
		time.Sleep(clearInterval)
	}
	return nil
}
