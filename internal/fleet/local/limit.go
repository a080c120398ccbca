package local

// This file keeps the fleet out of the way of an agent that an error of its model's API has stopped.
// The bus says when the agent is limited, and package hooks starts its next try.

import (
	"context"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// fallbackPause is how long a fallback that has failed is left alone.
	fallbackPause = time.Hour
	// shortLimit is the longest usage limit that is waited out, since a fallback loses the conversation.
	shortLimit = 5 * time.Minute
)

// A limit is an error of the model's API that keeps an agent from working.
type limit struct {
	// Failure is the bus's latest word on it. It is nil during a try.
	Failure *coordv1.Failure `json:"failure,omitempty"`
	// FallbackFailedAt is when the fallback last failed to take over. That restarts the editor, which
	// then meets the limit anew, so this outlasts the limit.
	FallbackFailedAt time.Time `json:"fallback_failed_at,omitzero"`
}

// isLimited reports whether the agent must not be given a new task.
func (r record) isLimited() bool { return r.Limit.Failure != nil }

// describeLimit says what the agent waits for, or "" if it is not limited.
func (r record) describeLimit() string {
	if !r.isLimited() {
		return ""
	}
	return "it is limited by " + failure.Describe(r.Limit.Failure, r.Name, time.Now())
}

// noteLimit keeps the limit that the bus has answered a hook with, which may be nil.
func (r *record) noteLimit(f *coordv1.Failure) {
	if f != nil && !r.isLimited() && r.Turn.Step == stepWorking {
		r.Conversation.LeftTaskID = r.Turn.TaskID
		// The model may never have seen a reminder that this turn began with.
		r.Turn.beginFirstTurn()
	}
	r.Limit.Failure = f
}

// endLimitOfLastRun gives a new run of the command a try, since it may have another key or another
// model. Its first hook would do that too, but some editors fire none until they have a prompt.
// After a crash or a reboot, it first waits for a reset that is known.
func (w *worker) endLimitOfLastRun(ctx context.Context, r record, process supervisor.State) error {
	mayHaveLimit := !r.LastHookAt.IsZero() && !w.limitEndedFor.Equal(process.StartedAt)
	if !mayHaveLimit || r.hasFiredHook(process) {
		return nil
	}
	resp, err := w.turns.EndLimit(ctx, &coordv1.EndLimitRequest{Caller: r.unkeyedCaller(), KeepUntilReset: r.isLimited()})
	if errcode.Of(err) == errcode.Unavailable {
		return err
	}
	if resp.GetLimit() != nil {
		w.pollIn(maxRetryPause) // Nothing tells of the person asking for a try.
		return nil
	}
	w.limitEndedFor = process.StartedAt
	return w.update(ctx, func(r *record) {
		if !r.hasFiredHook(process) {
			r.Limit.Failure = nil
		}
	})
}

// awaitLimit does what is due while the agent is limited, during which nothing is typed.
func (w *worker) awaitLimit(ctx context.Context, r record) error {
	if err := w.releaseLostTask(ctx, r); err != nil {
		return err
	}
	if r.Stalled {
		if err := w.reportStall(ctx, 0); err != nil {
			return err
		}
	}
	if !callsForFallback(r.Limit.Failure) {
		return nil
	}
	if left := fallbackPause - time.Since(r.Limit.FallbackFailedAt); left > 0 {
		w.pollIn(left)
		return nil
	}

	entry, err := w.rosterEntry(ctx)
	if err != nil {
		return err
	}
	if entry.GetPaused() {
		w.watchPauses(ctx)
		return nil
	}
	return w.tryFallback(ctx, r)
}

// callsForFallback reports whether a failure is a usage limit that is not known to be short.
func callsForFallback(f *coordv1.Failure) bool {
	isShort := f.GetResetsAt() != 0 && f.GetResetsAt()-f.GetSince() <= shortLimit.Milliseconds()
	return f.GetCause() == failure.UsageLimit && !isShort
}

// releaseLostTask clears the turn if the agent does not hold its task: one that has been ended
// meanwhile, or that it had yet to claim and another agent can take.
func (w *worker) releaseLostTask(ctx context.Context, r record) error {
	if r.Turn.Step == stepNone {
		return nil
	}
	task, err := w.getTask(ctx, r.Turn.TaskID)
	if err != nil || r.holds(task) {
		return err
	}
	return w.clearTurn(ctx)
}

// tryFallback has the role's fallback take over, if there is one. If that fails, the agent waits for its reset.
func (w *worker) tryFallback(ctx context.Context, r record) error {
	cause := w.fallBack(ctx, r)
	if cause == nil || ctx.Err() != nil || errcode.Of(cause) == errcode.Unavailable {
		return cause
	}
	w.pollIn(0)
	if err := w.update(ctx, func(r *record) { r.Limit.FallbackFailedAt = time.Now() }); err != nil {
		return err
	}

	var alert string
	if isRepeat := time.Since(r.Limit.FallbackFailedAt) < 2*fallbackPause; !isRepeat {
		alert = fmt.Sprintf("%s waits for the end of a usage limit, as %v", r.Name, cause)
	}
	return w.reportIncident(ctx, "agent.fallback_failed", cause.Error(), alert)
}
