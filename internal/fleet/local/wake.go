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

// maxFirstWakes is how often the line is typed for an editor that does not answer it.
const maxFirstWakes = 3

// needsFirstTurn reports whether it is for the fleet to start a turn in this run: at once if one is
// unfinished, and else when mail comes.
func (r record) needsFirstTurn(process supervisor.State) bool {
	isUntouched := r.Turn.Step == stepNone && r.Conversation.ActiveAt.Before(process.StartedAt)
	isOutOfReach := r.Conversation.Unfinished || !r.hasFiredHook(process)
	return r.runsEditor() && r.isReady(process) && !r.isLimited() && isUntouched && isOutOfReach
}

// watchForFirstTurn keeps a goroutine at that for as long as it is needed.
func (w *worker) watchForFirstTurn(ctx context.Context, r record, process supervisor.State) {
	if !r.needsFirstTurn(process) {
		return
	}
	w.watches.want(ctx, "first turn "+process.StartedAt.String(), func(ctx context.Context) {
		for range maxFirstWakes {
			err := retry.Until(ctx, slowPoll, func() error { return w.startFirstTurn(ctx, process) })
			if err != nil || !w.awaitFirstTurn(ctx) {
				return
			}
		}
		_ = w.holdWake(ctx, "stalled: its editor does not answer wake-ups") // Its mail shows as unread anyhow.
	})
}

// startFirstTurn waits until a turn is due, and makes one attempt at typing the line that starts it.
func (a *agent) startFirstTurn(ctx context.Context, process supervisor.State) error {
	r := a.record()
	line := modeltext.WakeLine
	if r.Conversation.Unfinished {
		line = frameLine([]string{r.goOnLine(process)})
	} else if _, err := a.turns.AwaitWake(ctx, &coordv1.AwaitWakeRequest{Caller: r.newCaller()}); err != nil {
		return err
	}
	// A task that came with the mail goes first, and the hook of its prompt brings the mail.
	if err := retry.Sleep(ctx, firstHookDelay); err != nil {
		return err
	}

	err := a.typeFirstLine(ctx, process, line)
	if held, ok := errors.AsType[typist.Held](err); ok {
		return errors.Join(err, a.holdWake(ctx, string(held)))
	}
	return err
}

// typeFirstLine types a line that starts a turn, if that is still needed and the brake allows it.
func (a *agent) typeFirstLine(ctx context.Context, process supervisor.State, line string) error {
	unlock, err := a.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	r := a.record()
	if !r.needsFirstTurn(process) || !supervisor.ReadState(a.supervisorDir).StartedAt.Equal(process.StartedAt) {
		return nil
	}

	wake, err := a.brake.SpendWake(ctx, &coordv1.SpendWakeRequest{Caller: r.newCaller(), DryRun: true})
	switch {
	case err != nil:
		return err
	case wake.GetHeld() != "":
		return waitError(wake.GetHeld())
	}
	err = r.target().Type(ctx, line)
	if _, nothingTyped := errors.AsType[typist.Held](err); nothingTyped {
		return err
	}
	// Keys were pressed, so it counts as a wake-up whatever came of them.
	_, _ = a.brake.SpendWake(context.WithoutCancel(ctx), &coordv1.SpendWakeRequest{Caller: r.newCaller()})
	return nil
}

// awaitFirstTurn gives a line that was typed its time, and repeats an Enter that the editor has dropped
// while it started. It reports whether the line is lost, as the turn's first hook ends ctx.
func (a *agent) awaitFirstTurn(ctx context.Context) (isLost bool) {
	target := a.record().target()
	for typedAt := time.Now(); time.Since(typedAt) < lostAfter; {
		if retry.Sleep(ctx, 2*slowPoll) != nil {
			return false
		}
		if target.HasUnsentText(ctx) {
			_ = target.Server.Enter(ctx, target.Pane) // The next look shows whether it has worked.
		}
	}
	return true
}

// holdWake shows in the roster why the agent is not woken.
func (a *agent) holdWake(ctx context.Context, reason string) error {
	_, err := a.turns.HoldWake(ctx, &coordv1.HoldWakeRequest{Caller: a.record().newCaller(), Reason: reason})
	return err
}
