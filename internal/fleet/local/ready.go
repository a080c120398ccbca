package local

// This file chooses among the tasks that are ready for an agent.

import (
	"context"
	"fmt"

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

		reason, err := w.whyNotHandOver(ctx, r, task)
		if err != nil {
			return err
		}
		if reason == "" {
			return w.queueTask(ctx, task)
		}
		obstacle = waitError(fmt.Sprintf("task %.8s waits, as %s", task.GetId(), reason))
	}
	return obstacle
}

// whyNotHandOver returns why a task that is ready must wait, or "".
func (w *worker) whyNotHandOver(ctx context.Context, r record, task *coordv1.Task) (string, error) {
	declined, err := w.wasDeclined(ctx, task)
	if err != nil {
		return "", err
	}
	if declined {
		return "the agent gave it back; cancel it, or offer it again with `coord task update ID NOTE`", nil
	}
	if r.trustsSenderOf(task) {
		return "", nil
	}

	// A peer's task takes a wake-up, as its mail would, so that agents cannot send each other tasks for ever.
	wake, err := w.brake.SpendWake(ctx, &coordv1.SpendWakeRequest{Caller: r.newCaller(), DryRun: true})
	if wake.GetHeld() != "" {
		w.watchPauses(ctx)
		w.pollIn(maxRetryPause) // A message from a person renews the budget too.
	}
	return wake.GetHeld(), err
}

// wasDeclined reports whether the last thing that happened to a task is that its target gave it back.
// To hand it over again unchanged would go on for ever.
func (f *Fleet) wasDeclined(ctx context.Context, task *coordv1.Task) (bool, error) {
	filter := &coordv1.AuditFilter{TaskId: task.GetId()}
	resp, err := f.audit.ListEvents(ctx, &coordv1.ListEventsRequest{Filter: filter, Limit: 1})
	if len(resp.GetEvents()) == 0 {
		return false, err
	}
	last := resp.GetEvents()[0]
	wasReleased := last.GetAction() == "task.release" && last.GetActor() == task.GetTarget()
	return wasReleased && last.GetDetail() != stoppedNote, nil
}

// queueTask makes a task that is ready the turn's.
func (a *agent) queueTask(ctx context.Context, task *coordv1.Task) error {
	return a.update(ctx, func(r *record) {
		r.LastTask = task.GetTitle()
		r.Turn = turn{TaskID: task.GetId(), Resumed: task.GetNote() == stoppedNote}
		r.Turn.begin(stepQueued)
	})
}
