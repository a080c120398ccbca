package local

// This file chooses among the tasks that are ready for an agent.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// queueFirstReady queues the first of the tasks that can be handed over. If there is none, it
// says why one of them cannot.
func (w *worker) queueFirstReady(ctx context.Context, r record, ready []*coordv1.Task) error {
	var obstacle error
	for _, brief := range ready {
		task, err := w.getTask(ctx, brief.GetId())
		if err != nil {
			return err
		}
		if task.GetStatus() != "pending" {
			continue
		}

		obstacle = w.checkCanStart(ctx, r, task)
		if obstacle == nil {
			return w.queueTask(ctx, task)
		}
		if !isWait(obstacle) {
			break
		}
	}
	return obstacle
}

// checkCanStart returns a [waitError] if a task that is ready must not be handed to the agent.
func (w *worker) checkCanStart(ctx context.Context, r record, task *coordv1.Task) error {
	reason, err := w.whyNotDispatch(ctx, r, task)
	if err != nil || reason == "" {
		return err
	}
	return taskWaits(task, reason)
}

// whyNotDispatch returns why a task that is ready must wait, or "".
func (w *worker) whyNotDispatch(ctx context.Context, r record, task *coordv1.Task) (string, error) {
	if r.hasDeclined(task) {
		return "the agent gave it back; cancel it, or offer it again with `coord task update ID NOTE`", nil
	}
	if reason, err := w.overBudget(ctx, r, task); reason != "" || err != nil || r.trustsSenderOf(task) {
		return reason, err
	}

	// A peer's task takes a wake-up, so that agents cannot send each other tasks for ever.
	wake, err := w.brake.SpendWake(ctx, &coordv1.SpendWakeRequest{Caller: r.unkeyedCaller(), DryRun: true, ForTask: true})
	if wake.GetHeld() != "" {
		w.watchPauses(ctx)
		w.pollIn(maxRetryPause) // A message from a person renews the budget too.
	}
	return wake.GetHeld(), err
}

// taskWaits returns the error that says why a task is not handed over.
func taskWaits(task *coordv1.Task, reason string) waitError {
	subject := fmt.Sprintf("task %.8s", task.GetId())
	return waitError(subject + " waits, as " + strings.Replace(reason, subject+" ", "it ", 1))
}

// hasDeclined reports whether the agent has given a task back. To hand it over again unchanged
// would go on for ever.
func (r record) hasDeclined(task *coordv1.Task) bool {
	return slices.Contains(task.GetParties().GetDeclinedIds(), r.ID)
}

// queueTask makes a task that is ready the turn's.
func (a *agent) queueTask(ctx context.Context, task *coordv1.Task) error {
	return a.update(ctx, func(r *record) { r.queue(task) })
}

func (r *record) queue(task *coordv1.Task) {
	r.LastTask = task.GetTitle()
	r.Turn = turn{TaskID: task.GetId(), Resumed: r.hasBegun(task)}
	r.Turn.begin(stepQueued)
}
