package work

// This file has the start of a task: which record it gets, and what happens to the holder's others.

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Begin puts the code that a task builds on into a member's worktree, and returns the task's code
// note. It can be called before the claim, and again after it. The task can be a brief view. If git
// cannot bring the code, that is no error: the note says why, and how to merge it.
func (s *Service) Begin(ctx context.Context, member fleet.Member, task *coordv1.Task) (note string, err error) {
	resp, err := s.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: task.GetId()})
	if err != nil || hasEnded(resp.GetTask()) {
		return "", err
	}
	h, err := s.lockMember(ctx, member, nil)
	if err != nil {
		return "", err
	}
	defer h.unlock()
	return h.beginInWorktree(ctx, resp.GetTask())
}

// beginInWorktree makes a task, in full, the one that a member is working on.
func (h *holder) beginInWorktree(ctx context.Context, task *coordv1.Task) (note string, _ error) {
	rec, err := h.findRecord(ctx, h.id, task.GetId())
	if err != nil {
		return "", err
	}
	n, err := h.findNeeds(ctx, task, rec)
	if err != nil {
		return "", err
	}
	if rec != nil && h.state.Current == rec.TaskID && len(n.completedIDs) == 0 {
		return rec.Note, nil
	}
	othersOpen, err := h.setOthersAside(ctx, task.GetId())
	if err != nil {
		return "", err
	}

	afresh := false
	if rec == nil {
		if !othersOpen && n.carried == nil {
			h.undoAbandoned(ctx)
		}
		rec = h.newWorktreeRecord(ctx, task.GetId())
		afresh = h.chooseStart(ctx, rec, task, &n)
	}
	if afresh || !n.isEmpty() {
		if err := h.buildBaseOrSay(ctx, rec, n, afresh, othersOpen); err != nil {
			return "", err
		}
	}
	rec.DependsOn = append(rec.DependsOn, n.completedIDs...)
	h.state.Current = rec.TaskID
	return rec.Note, h.put(ctx, rec)
}

// undoAbandoned takes the dependencies of a task that was abandoned out of a member's worktree, with
// that task's own changes, which are recorded. The next task would otherwise build on them, and land
// them. It does nothing if the agent has made a commit since, or if an uncommitted file is in the way.
func (h *holder) undoAbandoned(ctx context.Context) {
	undo := h.state.Undo
	h.state.Undo = commitRange{}
	if undo.isEmpty() || undo.Commit != h.state.End || undo.Commit != readHead(ctx, h.env, h.member.Path).commit {
		return
	}
	if _, err := h.moveWorktree(ctx, h.worktree(ctx), undo.Base); err != nil {
		h.warn(ctx, "cannot take back the dependencies of an abandoned task", err)
		return
	}
	h.state.End = undo.Base
	h.state.Abandoned = ""
	h.warn(ctx, "cannot store the state of a worktree", h.put(ctx))
}

// chooseStart reports whether a new task starts afresh, and not from the agent's earlier work.
func (h *holder) chooseStart(ctx context.Context, rec *record, task *coordv1.Task, n *needs) (afresh bool) {
	abandoned := h.state.Abandoned
	h.state.Abandoned = ""
	switch {
	case n.carried == task && task.GetWork().GetCommit() == h.state.End && h.hasCommit(ctx, h.state.End):
		// The agent takes up its own work again, which is still the last thing in its worktree.
		rec.Carried = rangeOf(task.GetWork())
		rec.Saved = rec.Carried
		rec.Start = rec.Carried.Base
		n.carried = nil
	case n.carried != nil || task.GetParties().GetTargetId() != h.id:
		return true
	case abandoned != "" && h.hasCommit(ctx, h.state.End):
		rec.addNote("Your worktree has changes from task %.8s, which you did not complete. "+
			"They do not land with this task, so do not rely on them.", abandoned)
	}
	return false
}

// hasCommit reports whether a commit is in the history of a member's worktree. The last saved
// one is not if the agent has been deleted and created again.
func (h *holder) hasCommit(ctx context.Context, commit string) bool {
	return h.worktree(ctx).Git.IsAncestor(ctx, commit, "HEAD")
}

// newWorktreeRecord returns the record of a task that goes on from a member's last save.
func (h *holder) newWorktreeRecord(ctx context.Context, taskID string) *record {
	return &record{
		HolderID: h.id,
		TaskID:   taskID,
		Checkout: h.member.Path,
		Target:   h.targetBranch(ctx, h.member.Path, h.member.Target),
		Start:    h.state.End,
		End:      h.state.End,
	}
}

// buildBaseOrSay brings what a task needs into a member's worktree. If git cannot, it leaves that to the agent.
func (h *holder) buildBaseOrSay(ctx context.Context, rec *record, n needs, afresh, othersOpen bool) error {
	b := baseBuilder{holder: h, rec: *rec, needs: n, afresh: afresh, inPlace: othersOpen || !afresh}
	err := b.run(ctx)
	if err == nil {
		*rec = b.rec
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	rec.addNote("Your worktree could not be made ready for this task (%.400q).", err.Error())
	h.leaveToHolder(ctx, rec, n)
	return nil
}
