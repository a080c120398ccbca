package hooks

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/agentcoord/coord/internal/host/tmux/typist"
	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// quietPeriod is how long an editor is left alone after a hook before it is woken from
	// outside, since its next prompt, its exit or its waiter may be on the way.
	quietPeriod = 1500 * time.Millisecond
	// heldRetryDelay is the pause before a wake-up that was held back is considered again.
	heldRetryDelay = time.Second
	// answerTimeout is how long a woken editor has to fire a hook.
	answerTimeout = 30 * time.Second

	heldNoRoute typist.Held = "its editor can only be woken inside tmux, and gets the mail at its next turn"
)

// A waker wakes the editor of one conversation when mail comes while it is idle, and when it is
// to try again after a failure.
type waker struct {
	*Service

	conv *conversation
	// unanswered counts the wake-ups since the editor last answered one.
	unanswered int
}

// wakeForMail runs the conversation's waker until ctx ends.
func (s *Service) wakeForMail(ctx context.Context, conv *conversation) {
	w := &waker{Service: s, conv: conv}
	for ctx.Err() == nil {
		_ = retry.Until(ctx, maxRetryDelay, func() error { return w.step(ctx) }) // It fails only when ctx ends.
	}
}

// step waits until a wake-up is due, and makes one attempt at it.
func (w *waker) step(ctx context.Context) error {
	conv := w.conv
	due, err := w.turns.AwaitWake(ctx, &coordv1.AwaitWakeRequest{
		Caller:       conv.sessionCaller(),
		AnnouncedSeq: conv.announcedSeq.Load(),
	})
	if err != nil {
		return err
	}
	lastHookAt := conv.lastHookAt.Load()
	quietLeft := quietPeriod - time.Since(time.UnixMilli(lastHookAt))
	if quietLeft > 0 && conv.waiter.Load() == nil {
		w.sleep(ctx, quietLeft)
		return nil
	}

	agent := &coordv1.Caller{AgentId: due.GetAgentId()}
	if due.GetGoOn() {
		err = w.goOn(ctx)
	} else {
		err = w.wake(ctx, modeltext.WakeLine, w.opts.Nudge)
	}
	if held, ok := errors.AsType[typist.Held](err); ok {
		_, err = w.turns.HoldWake(ctx, &coordv1.HoldWakeRequest{Caller: agent, Reason: string(held)})
		if held == heldNoRoute {
			w.awaitAnswer(ctx, lastHookAt, time.Hour) // Only a hook can bring a route.
		} else {
			w.sleep(ctx, heldRetryDelay)
		}
		return err
	}
	w.warnIfFailed(ctx, "wake an editor", err)

	err = nil
	if !due.GetGoOn() { // The pauses between tries are their brake.
		_, err = w.brake.SpendWake(ctx, &coordv1.SpendWakeRequest{Caller: agent})
	}
	if w.awaitAnswer(ctx, lastHookAt, answerTimeout) {
		conv.announcedSeq.Store(max(due.GetMailSeq(), conv.announcedSeq.Load()))
		w.unanswered = 0
		return err
	}
	w.unanswered++
	if w.unanswered >= typist.MaxUnanswered {
		return w.stall(ctx, agent, lastHookAt)
	}
	return err
}

// stall shows the agent as stalled, and returns only once its editor has had a turn.
func (w *waker) stall(ctx context.Context, agent *coordv1.Caller, lastHookAt int64) error {
	_, err := w.turns.HoldWake(ctx, &coordv1.HoldWakeRequest{Caller: agent, Reason: string(typist.HeldUnanswered)})
	for ctx.Err() == nil {
		if w.awaitAnswer(ctx, lastHookAt, time.Hour) {
			break
		}
	}
	w.unanswered = 0
	return err
}

// sleep waits for d, unless a waiter arrives first.
func (w *waker) sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-w.conv.waiterArrived:
	case <-ctx.Done():
	}
}

// awaitAnswer reports whether the editor has a turn within the timeout. That shows in a
// hook after the one at lastHookAt, or in a new waiter.
func (w *waker) awaitAnswer(ctx context.Context, lastHookAt int64, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for w.conv.lastHookAt.Load() == lastHookAt && w.conv.waiter.Load() == nil {
		select {
		case <-w.conv.hookFired:
		case <-w.conv.waiterArrived:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// wake uses the editor's own route if it can, and otherwise types into its tmux pane. A
// [typist.Held] error says why nothing was tried.
func (w *waker) wake(ctx context.Context, line string, typeLine func(context.Context, *coordv1.Pane, string) error) error {
	if waiter := w.conv.waiter.Swap(nil); waiter != nil {
		waiter.line <- line
		return nil
	}

	pane := w.conv.routes.GetPane()
	hasQueue := w.conv.queueArgs != nil && filepath.IsAbs(w.conv.routes.GetProgram())
	preferPane := pane != nil && w.unanswered > 0 // The queue has been tried, and brought no answer.
	var err error = heldNoRoute
	if hasQueue && !preferPane {
		err = w.runQueueCommand(ctx, line)
	}
	if err != nil && pane != nil {
		err = typeLine(ctx, pane, line)
	}
	return err
}

// runQueueCommand runs the editor's own command that adds a prompt to a conversation.
func (w *waker) runQueueCommand(ctx context.Context, line string) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	origin := w.conv.caller.GetOrigin()
	args := w.conv.queueArgs(origin.GetConversation(), line)

	cmd := exec.CommandContext(ctx, w.conv.routes.GetProgram(), args...)
	cmd.Dir = origin.GetCheckout()
	cmd.Env = append([]string{}, w.conv.routes.GetEnv()...) // A nil slice would pass on the daemon's own.
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("%s: %w: %.200s", cmd.Path, err, output)
	}
	return nil
}
