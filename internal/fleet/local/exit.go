package local

// This file decides what becomes of an agent's tasks when its command ends for good.

import (
	"context"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// stoppedNote is on a task that the fleet has given back for an agent, which may have begun it.
const stoppedNote = "its holder was stopped"

// afterExit deals with the turn's task. One that was sent to the agent by name fails, unless its
// work is with the check, its turn had ended, or the agent was stopped on purpose.
func (w *worker) afterExit(ctx context.Context, r record, process supervisor.State) error {
	if r.Turn.Step == stepCanceling {
		return w.beginStep(ctx, stepInterrupted)
	}
	task, err := w.getTask(ctx, r.Turn.TaskID)
	switch {
	case err != nil:
		return err
	case r.holds(task) && isChecking(task):
		return w.beginStep(ctx, stepChecking)
	case r.holds(task) && needsPerson(task):
		return w.setAside(ctx, task.GetId(), waitReasonOf(task))
	case r.wasStopped(process):
		return w.giveBack(ctx, r.Turn.TaskID)
	case task.GetCompletedAt() != 0:
		return w.clearTurn(ctx)
	case r.holds(task) && r.Turn.awaitsReminder() && process.ExitedCleanly():
		return w.completeUnreminded(ctx, r, task)
	case task.GetParties().GetTargetId() != r.ID:
		return w.clearTurn(ctx) // Another agent can do it, and the bus takes it from a holder that has gone.
	}
	return w.endTurn(ctx, r, &coordv1.UpdateTaskRequest{Status: "failed", Note: r.Name + " " + process.Reason})
}

// awaitsReminder reports whether the agent has ended a turn on the task, and has begun none since.
func (t *turn) awaitsReminder() bool {
	return t.PromptKind == promptReminder && (t.Step == stepQueued || t.Step == stepTyped)
}

// completeUnreminded completes the task of a command that has ended its turn and exited, since no
// reminder can reach it. A task that waits for someone else is set aside, as at the end of any turn.
func (w *worker) completeUnreminded(ctx context.Context, r record, task *coordv1.Task) error {
	state, err := w.findWaitState(ctx, task, true)
	switch {
	case err != nil:
		return err
	case state.waitsFor != "":
		return w.setAside(ctx, task.GetId(), state.waitsFor)
	}
	return w.completeWithReply(ctx, r, task)
}

// suspendTurn gives the agent's tasks back to their queues, since the agent is about to be stopped
// on purpose. The caller holds [agent.lock].
func (a *agent) suspendTurn(ctx context.Context) error {
	var ids []string
	err := a.update(ctx, func(r *record) {
		r.StoppedAt = time.Now()
		switch step := r.Turn.Step; {
		case step == stepCanceling, step == stepInterrupted: // The worker goes on to cancel the task.
		case r.Turn.Claimed:
			ids = append(ids, r.Turn.TaskID)
		default:
			r.Turn = turn{}
		}
		for _, aside := range r.SetAside {
			ids = append(ids, aside.ID)
		}
	})
	if err != nil {
		return err
	}

	for _, id := range ids {
		err := a.giveBack(ctx, id)
		if errcode.Of(err) == errcode.Unavailable {
			return nil // Once the hub is back, the worker or the bus gives the tasks back.
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// giveBack puts a task of the agent's back in its queue, unless its work is with the check.
func (a *agent) giveBack(ctx context.Context, id string) error {
	r := a.record()
	task, err := a.getTask(ctx, id)
	if err != nil {
		return err
	}
	if r.holds(task) {
		if isChecking(task) || needsPerson(task) {
			return nil
		}
		release := &coordv1.UpdateTaskRequest{Status: "pending", Note: stoppedNote}
		if _, err := a.updateTask(ctx, id, release); err != nil && !isRefusal(err) {
			return err
		}
	}
	if id == r.Turn.TaskID {
		return a.clearTurn(ctx)
	}
	return a.forgetTask(ctx, id)
}
