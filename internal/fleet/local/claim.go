package local

// This file makes an agent the holder of its queued task, and brings that task's code into its worktree.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// taskLease outlasts any task, since the supervisor shows that an agent has died, not its silence.
const taskLease = 30 * 24 * time.Hour

// takeTask puts the code that the queued task builds on into the worktree, and then makes the agent
// its holder. It returns the task with its code note, or nil if a claim of another's or of the
// agent's own has come first.
func (w *worker) takeTask(
	ctx context.Context, r record, process supervisor.State, task *coordv1.Task,
) (*coordv1.Task, error) {
	if r.holds(task) && r.Turn.Resumed && !r.Turn.FromPool {
		return task, nil
	}
	if r.holds(task) {
		note, err := w.beginWork(ctx, task)
		task.CodeNote = note
		return task, err
	}

	if yielded, err := w.yieldToOwnClaim(ctx, r, process); yielded || err != nil {
		return nil, err
	}
	if r.Turn.FromPool {
		return w.claimThenBegin(ctx, r, process, task)
	}
	note, err := w.beginWork(ctx, task)
	if err != nil {
		return nil, err
	}
	task.CodeNote = note
	// A merge takes long enough for a loop to have claimed something meanwhile.
	if yielded, err := w.yieldToOwnClaim(ctx, r, process); yielded || err != nil {
		return nil, err
	}

	err = w.claimTask(ctx, r, process, task)
	if errcode.Of(err) == errcode.Conflict {
		w.pollIn(0) // The next poll sees who holds it.
		return nil, nil
	}
	return task, err
}

// claimThenBegin is [worker.takeTask] for a task that others may claim too. A loser's worktree stays as it is.
func (w *worker) claimThenBegin(
	ctx context.Context, r record, process supervisor.State, task *coordv1.Task,
) (*coordv1.Task, error) {
	err := w.claimTask(ctx, r, process, task)
	switch {
	case errcode.Of(err) == errcode.Conflict:
		w.pollIn(0) // The next poll tries for another.
		return nil, w.clearTurn(ctx)
	case isRefusal(err):
		return nil, errors.Join(err, w.clearTurn(ctx))
	case err != nil:
		return nil, err
	}
	if err := w.update(ctx, func(r *record) { r.Turn.Claimed = true }); err != nil {
		return nil, err
	}
	task.CodeNote, err = w.beginWork(ctx, task)
	return task, err
}

// claimTask makes the agent the holder of a pending task.
func (w *worker) claimTask(ctx context.Context, r record, process supervisor.State, task *coordv1.Task) error {
	isPlain := r.isPlain(process)
	if isPlain {
		// Only a pending task is announced, and the watch may not have shown this one yet.
		if err := w.announce(ctx, r, task.GetId()); err != nil {
			return err
		}
	}
	_, err := w.tasks.ClaimTask(ctx, &coordv1.ClaimTaskRequest{
		Caller:      r.newCaller(),
		Id:          task.GetId(),
		LeaseMs:     taskLease.Milliseconds(),
		Unconfirmed: isPlain,
	})
	if err == nil && !r.trustsSenderOf(task) {
		// The task is claimed, so it is handed over whatever the answer.
		_, _ = w.brake.SpendWake(ctx, &coordv1.SpendWakeRequest{Caller: r.newCaller(), ForTask: true})
	}
	return err
}

// beginWork puts the code that a task builds on into the worktree, and returns the task's code note.
func (a *agent) beginWork(ctx context.Context, task *coordv1.Task) (note string, _ error) {
	note, err := a.work.Begin(ctx, a.record().member(), task)
	if err != nil {
		return "", fmt.Errorf("its task waits, as its worktree cannot be made ready: %w", err)
	}
	return note, nil
}
