package local

// This file keeps the fleet out of the way of an agent that an error of its model's API has stopped.
// The bus says when the agent is limited, and package hooks starts its next try.

import (
	"context"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// fallbackPause is how long a fallback that has failed is left alone.
const fallbackPause = time.Hour

// A limit is an error of the model's API that keeps an agent from working.
type limit struct {
	// Failure is the bus's latest word on it. It is nil during a try.
	Failure *coordv1.Failure `json:"failure,omitempty"`
	// TaskID is the task that the failed turn was about, if any.
	TaskID string `json:"task_id,omitempty"`
	// FallbackTriedFor is the Since of the failure for which the role's fallback has been tried.
	FallbackTriedFor int64 `json:"fallback_tried_for,omitempty"`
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
		r.Limit.TaskID = r.Turn.TaskID
		// The model may never have seen a reminder that this turn began with.
		r.Turn.beginFirstTurn()
	}
	r.Limit.Failure = f
}

// takeNoteOnTask returns, for the first prompt after a failure, how the failed turn's task stands.
func (r *record) takeNoteOnTask(event *coordv1.HookEvent) string {
	id := r.Limit.TaskID
	if id == "" || event.GetSubagent() || r.isLimited() {
		return ""
	}
	r.Limit.TaskID = ""
	switch {
	case editors.Kind(event.GetKind()) != editors.Prompt:
		return ""
	case id == r.Turn.TaskID:
		return fmt.Sprintf("Task %s is still yours.", id)
	}
	return fmt.Sprintf("Task %s is no longer yours, so do no more for it.", id)
}

// endLimitOfLastRun gives a new run of the command a try, since it may have another key or another
// model. Its first hook would do that too, but some editors fire none until they have a prompt.
func (w *worker) endLimitOfLastRun(ctx context.Context, r record, process supervisor.State) error {
	if process.Phase != supervisor.Running || r.hasFiredHook(process) || w.unlimitedRun.Equal(process.StartedAt) {
		return nil
	}
	if r.LastHookAt.IsZero() {
		return nil // No run has met a limit.
	}
	_, err := w.turns.EndLimit(ctx, &coordv1.EndLimitRequest{Caller: r.newCaller()})
	if errcode.Of(err) == errcode.Unavailable {
		return err
	}
	w.unlimitedRun = process.StartedAt
	return w.update(ctx, func(r *record) {
		if !r.hasFiredHook(process) {
			r.Limit = limit{FallbackFailedAt: r.Limit.FallbackFailedAt}
		}
	})
}

// awaitLimit does what is due while the agent is limited, during which nothing is typed.
func (w *worker) awaitLimit(ctx context.Context, r record) error {
	if err := w.releaseLostTask(ctx, r); err != nil {
		return err
	}
	f := r.Limit.Failure
	wasTried := r.Limit.FallbackTriedFor == f.GetSince() || time.Since(r.Limit.FallbackFailedAt) < fallbackPause
	if f.GetCause() != failure.UsageLimit || wasTried {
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
	handedOver, cause := w.fallBack(ctx, r.Limit.Failure)
	if ctx.Err() != nil || errcode.Of(cause) == errcode.Unavailable {
		return cause
	}
	w.pollIn(0)
	if handedOver {
		return nil
	}

	err := w.update(ctx, func(now *record) {
		now.Limit.FallbackTriedFor = r.Limit.Failure.GetSince()
		if cause != nil {
			now.Limit.FallbackFailedAt = time.Now()
		}
	})
	if cause == nil || err != nil {
		return err
	}
	alert := fmt.Sprintf("%s waits for the end of a usage limit, as %v", r.Name, cause)
	return w.reportIncident(ctx, "agent.fallback_failed", cause.Error(), alert)
}
