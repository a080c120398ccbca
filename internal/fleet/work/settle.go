package work

// This file has the tasks that a holder turns from: those that it sets aside, and those that it has lost.

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// setOthersAside saves the task that a member was working on, unless that has this id. It reports
// whether the member holds any other.
func (h *holder) setOthersAside(ctx context.Context, taskID string) (othersOpen bool, _ error) {
	others, err := h.settleOthers(ctx, taskID)
	for _, other := range others {
		if h.state.Current == other.rec.TaskID {
			h.warn(ctx, "cannot record the work of a task that is set aside", h.saveAndReport(ctx, other.rec, other.task))
		}
	}
	return len(others) > 0, err
}

// A heldTask is an open task with its record.
type heldTask struct {
	rec  *record
	task *coordv1.Task
}

// settleOthers settles the records of the tasks that a member no longer holds, and returns the
// rest. It passes over the task with this id.
func (h *holder) settleOthers(ctx context.Context, taskID string) ([]heldTask, error) {
	records, err := h.recordsOf(ctx, h.id)
	if err != nil {
		return nil, err
	}
	var held []heldTask
	for _, rec := range records {
		if rec.TaskID == taskID {
			continue
		}
		task, err := h.findTask(ctx, rec.TaskID)
		if err != nil {
			return nil, err
		}
		if holderOf(task) == h.id {
			held = append(held, heldTask{rec: &rec, task: task})
		} else {
			h.warn(ctx, "cannot record the work of a task that is over", h.settle(ctx, &rec, task))
		}
	}
	return held, nil
}

// settle ends the record of a task that the holder no longer has, and which is nil if it was
// pruned. What the holder has written for it is recorded, so that it is in no other task's change.
func (h *holder) settle(ctx context.Context, rec *record, task *coordv1.Task) error {
	h.runs.stop(h.id, rec.TaskID)
	lastHolder := task.GetParties().GetHolderId()
	hasPassedOn := task == nil || (lastHolder != h.id && lastHolder != "")
	isCurrent := h.state.Current == rec.TaskID

	var err error
	switch {
	case task.GetStatus() == completed && lastHolder == h.id:
		// Its work was recorded as it completed, and what has been written since is the next task's.
		return h.forget(ctx, rec.TaskID)
	case hasPassedOn && isCurrent:
		err = h.setAsideLost(ctx, rec)
	case !hasPassedOn && (isCurrent || !h.isMember() || task.GetWork() == nil):
		err = h.saveAndReport(ctx, rec, task)
	}
	if err != nil {
		return err
	}
	return h.abandon(ctx, rec)
}

// abandon forgets a task that has been saved, and that the holder has not completed.
func (h *holder) abandon(ctx context.Context, rec *record) error {
	h.runs.stop(h.id, rec.TaskID)
	if !rec.Saved.isEmpty() {
		h.state.Abandoned = rec.TaskID
	}
	isLastInWorktree := rec.End == h.state.End && !rec.Interleaved
	if merge := rec.DependencyMerge; !merge.isEmpty() && merge.Commit == rec.Start && isLastInWorktree {
		h.state.Undo = commitRange{Base: merge.Base, Commit: rec.End}
	}
	return h.forget(ctx, rec.TaskID)
}

// setAsideLost keeps a member's changes for a task that has gone to another holder, and for which
// the bus takes no more reports.
func (h *holder) setAsideLost(ctx context.Context, rec *record) error {
	if _, err := h.saveWorktree(ctx, rec); err != nil || rec.Saved.isEmpty() {
		return err
	}
	_, err := h.keepCommit(ctx, h.worktree(ctx), rec.Saved.Commit)
	return err
}
