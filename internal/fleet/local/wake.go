package local

// This file starts the first turn in a run of an editor that has no task to be typed. Package hooks
// wakes an editor by way of its conversation, which some make known only with their first prompt.
// And nothing else tells an editor to go on with a turn that a crash has cut short.

import (
	"context"
	"errors"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/tmux/typist"
	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// needsFirstTurn reports whether it is for the fleet to start a turn in this run: at once if one is
// unfinished, and else when mail comes.
func (r record) needsFirstTurn(process supervisor.State) bool {
	isUntouched := r.Turn.Step == stepNone && r.Conversation.ActiveAt.Before(process.StartedAt)
	isOutOfReach := r.Conversation.Unfinished || !r.hasFiredHook(process)
	isHeldUp := r.isLimited() || r.PaneWait != ""
	return r.runsEditor() && r.isReady(process) && !isHeldUp && isUntouched && isOutOfReach
}

// watchForFirstTurn keeps a goroutine at that for as long as it is needed, and the agent is not paused.
func (w *worker) watchForFirstTurn(ctx context.Context, r record, process supervisor.State) error {
	if !r.needsFirstTurn(process) {
		return nil
	}
	if r.Conversation.Unfinished { // For mail, it is the bus that waits out a pause.
		w.watchPauses(ctx)
		if entry, err := w.rosterEntry(ctx); err != nil || entry.GetPaused() {
			return err
		}
	}
	waker := &firstWaker{agent: w.agent, process: process}
	w.watches.want(ctx, "first turn "+process.StartedAt.String(), waker.run)
	return nil
}

// A firstWaker starts the first turn in one run of an editor.
type firstWaker struct {
	*agent

	process supervisor.State
	// heldFor is the reason that the roster shows for the agent not being woken.
	heldFor string
}

func (w *firstWaker) run(ctx context.Context) {
	for range typist.MaxUnanswered {
		err := retry.Until(ctx, maxRetryPause, func() error { return w.startFirstTurn(ctx) })
		if err != nil || !w.awaitFirstTurn(ctx) {
			return
		}
	}
	w.hold(ctx, string(typist.HeldUnanswered))
}

// startFirstTurn waits until a turn is due, and makes one attempt at typing the line that starts it.
func (w *firstWaker) startFirstTurn(ctx context.Context) error {
	r := w.record()
	line := modeltext.WakeLine
	if r.Conversation.Unfinished {
		line = frameLine([]string{r.restartedLine(w.process)})
	} else if _, err := w.turns.AwaitWake(ctx, &coordv1.AwaitWakeRequest{Caller: r.unkeyedCaller()}); err != nil {
		return err
	}
	// A task that came with the mail goes first, and the hook of its prompt brings the mail.
	if err := retry.Sleep(ctx, firstHookDelay); err != nil {
		return err
	}

	err := w.typeFirstLine(ctx, line)
	if held, ok := errors.AsType[typist.Held](err); ok {
		w.hold(ctx, string(held))
	}
	return err
}

// typeFirstLine types a line that starts a turn, if that is still needed and the brake allows it.
func (w *firstWaker) typeFirstLine(ctx context.Context, line string) error {
	unlock, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	r := w.record()
	if !r.needsFirstTurn(w.process) || !supervisor.ReadState(w.supervisorDir).StartedAt.Equal(w.process.StartedAt) {
		return nil
	}

	wake, err := w.brake.SpendWake(ctx, &coordv1.SpendWakeRequest{Caller: r.unkeyedCaller(), DryRun: true})
	switch {
	case err != nil:
		return err
	case wake.GetHeld() != "":
		return waitError(wake.GetHeld())
	}
	err = r.target(w.process).Type(ctx, line)
	if _, nothingTyped := errors.AsType[typist.Held](err); nothingTyped {
		return err
	}
	if err != nil {
		w.hold(ctx, "stalled: "+summarize(err.Error()))
	}
	// Keys may have been pressed, so it counts as a wake-up whatever came of them.
	_, _ = w.brake.SpendWake(context.WithoutCancel(ctx), &coordv1.SpendWakeRequest{Caller: r.newCaller()})
	return nil
}

// awaitFirstTurn gives a line that was typed its time, and repeats an Enter that the editor has dropped
// while it started. It reports whether the line is lost, as the turn's first hook ends ctx.
func (w *firstWaker) awaitFirstTurn(ctx context.Context) (isLost bool) {
	target := w.record().target(w.process)
	for typedAt := time.Now(); time.Since(typedAt) < lostAfter; {
		if retry.Sleep(ctx, 2*slowPoll) != nil {
			return false
		}
		if target.HasUnsentText(ctx) {
			_ = target.Press(ctx, keyEnter) // The next look shows whether it has worked.
		}
	}
	return true
}

// hold shows in the roster why the agent is not woken. If that fails, its mail still shows as unread.
func (w *firstWaker) hold(ctx context.Context, reason string) {
	if reason == w.heldFor {
		return
	}
	if _, err := w.turns.HoldWake(ctx, &coordv1.HoldWakeRequest{Caller: w.record().unkeyedCaller(), Reason: reason}); err == nil {
		w.heldFor = reason
	}
}
