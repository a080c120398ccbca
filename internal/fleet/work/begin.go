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
	if rec != nil && h.line.Current == rec.TaskID && len(n.seenTo) == 0 {
		return rec.Note, nil
	}
	othersOpen, err := h.setOthersAside(ctx, task.GetId())
	if err != nil {
		return "", err
	}

	afresh := false
	if rec == nil {
		rec = h.newWorktreeRecord(ctx, task.GetId())
		afresh = h.chooseStart(ctx, rec, task, &n)
	}
	if afresh || !n.isEmpty() {
		if err := h.bringOrSay(ctx, rec, n, afresh, othersOpen); err != nil {
			return "", err
		}
	}
	rec.DependsOn = append(rec.DependsOn, n.seenTo...)
	h.line.Current = rec.TaskID
	return rec.Note, h.put(ctx, rec)
}

// chooseStart reports whether a new task starts afresh, and not from the agent's earlier work.
func (h *holder) chooseStart(ctx context.Context, rec *record, task *coordv1.Task, n *needs) (afresh bool) {
	abandoned := h.line.Abandoned
	h.line.Abandoned = ""
	switch {
	case n.carried == task && task.GetWork().GetCommit() == h.line.End && h.hasCommit(ctx, h.line.End):
		// The agent takes up its own work again, which is still the last thing in its worktree.
		rec.Carried = spanOf(task.GetWork())
		rec.Saved = rec.Carried
		rec.Start = rec.Carried.Base
		n.carried = nil
	case n.carried != nil || task.GetParties().GetTargetId() == "":
		return true
	case abandoned != "" && h.hasCommit(ctx, h.line.End):
		rec.addNote("Your worktree has changes from task %.8s, which you did not complete. "+
			"They do not land with this task, so do not rely on them.", abandoned)
	}
	return false
}

// hasCommit reports whether a commit is in the history of a member's worktree. The end of its line
// is not if the agent has been deleted and created again.
func (h *holder) hasCommit(ctx context.Context, commit string) bool {
	return h.worktree(ctx).Git.IsAncestor(ctx, commit, "HEAD")
}

// newWorktreeRecord returns the record of a task that goes on from the end of a member's line.
func (h *holder) newWorktreeRecord(ctx context.Context, taskID string) *record {
	return &record{
		HolderID: h.id,
		TaskID:   taskID,
		Checkout: h.member.Path,
		Target:   h.targetBranch(ctx, h.member.Path, h.member.Target),
		Start:    h.line.End,
		End:      h.line.End,
	}
}

// bringOrSay brings what a task needs into a member's worktree. If git cannot, it leaves that to the agent.
func (h *holder) bringOrSay(ctx context.Context, rec *record, n needs, afresh, othersOpen bool) error {
	b := bringing{holder: h, rec: *rec, needs: n, afresh: afresh, inPlace: othersOpen || !afresh}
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
