package work

// This file has what the fleet and the landing queue ask about a member as a whole.

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Close records what a member has done for the tasks that it has not completed, since its worktree
// is about to be removed. Call it after its command has ended, and before its tasks are freed. What
// git cannot record, as in mid-rebase, it leaves for the removal to keep.
func (s *Service) Close(ctx context.Context, member fleet.Member, env proc.Env) error {
	h, err := s.lockMember(ctx, member, env)
	if err != nil {
		return err
	}
	defer h.unlock()
	if _, err := h.setOthersAside(ctx, ""); err != nil {
		return err
	}

	records, err := h.recordsOf(ctx, h.id)
	if err != nil {
		return err
	}
	for _, rec := range records {
		h.runs.stop(h.id, rec.TaskID)
	}
	// The records stay, in case the removal is refused. They must get nothing from a later worktree.
	h.state.Current = ""
	return h.put(ctx)
}

// Unlanded is what a member has that is not on its target.
type Unlanded struct {
	// Tasks are its completed tasks, oldest first.
	Tasks []*coordv1.Task
	// Open are the ids of the tasks that it holds.
	Open []string
	// Rest is the change in its worktree, committed or not, that belongs to no task that has ended.
	// It is nil if that would change nothing on the target.
	Rest *coordv1.Work
}

// Unlanded finds what a member has that is not on its target. It changes nothing in the worktree.
func (s *Service) Unlanded(ctx context.Context, member fleet.Member, env proc.Env) (Unlanded, error) {
	h, err := s.lockMember(ctx, member, env)
	if err != nil {
		return Unlanded{}, err
	}
	defer h.unlock()

	var result Unlanded
	result.Tasks, err = h.ownTasks(ctx, &coordv1.ListTasksRequest{Unlanded: true})
	if err != nil {
		return result, err
	}
	open, err := h.ownTasks(ctx, &coordv1.ListTasksRequest{Status: "open"})
	if err != nil {
		return result, err
	}
	for _, task := range open {
		result.Open = append(result.Open, task.GetId())
	}

	r := h.anyCheckout(ctx)
	tip, err := h.snapshotOrBranchTip(ctx, r)
	if err != nil || tip == "" {
		return result, err
	}
	result.Rest, err = h.findRest(ctx, r, tip)
	return result, err
}

// snapshotOrBranchTip returns a commit with a member's files as they are now. If its worktree is gone,
// that is the tip of its branch, or "".
func (h *holder) snapshotOrBranchTip(ctx context.Context, r repo) (string, error) {
	if !isCheckout(h.member.Path) {
		return r.Git.BranchTip(ctx, h.member.Branch), nil
	}
	return h.snapshot(ctx)
}

// anyCheckout returns a member's repository, also if its worktree is gone.
func (h *holder) anyCheckout(ctx context.Context) repo {
	switch {
	case isCheckout(h.member.Path):
		return h.worktree(ctx)
	case h.member.Repository == h.member.Path:
		return openRepo(ctx, h.env, h.opts.Workspace.Root)
	}
	return openRepo(ctx, h.env, h.member.Repository)
}

// ownTasks returns those of a list that the holder has or has ended, in the order of their ends.
func (h *holder) ownTasks(ctx context.Context, req *coordv1.ListTasksRequest) ([]*coordv1.Task, error) {
	tasks, err := fleet.AllTasks(ctx, h.tasks, req)
	tasks = slices.DeleteFunc(tasks, func(task *coordv1.Task) bool { return task.GetParties().GetHolderId() != h.id })
	slices.Reverse(tasks)
	slices.SortStableFunc(tasks, func(a, b *coordv1.Task) int {
		return cmp.Compare(a.GetCompletedAt(), b.GetCompletedAt())
	})
	return tasks, err
}

// SaveRest commits what is uncommitted in a member's worktree, and returns [Unlanded.Rest] as commits
// that a ref keeps alive.
func (s *Service) SaveRest(ctx context.Context, member fleet.Member, env proc.Env) (*coordv1.Work, error) {
	h, err := s.lockMember(ctx, member, env)
	if err != nil {
		return nil, err
	}
	defer h.unlock()
	if _, err := h.settleOthers(ctx, ""); err != nil {
		return nil, err
	}
	tip, err := h.commitAll(ctx, "Save the work of "+member.Name)
	if err != nil {
		return nil, err
	}

	r := h.worktree(ctx)
	rest, err := h.findRest(ctx, r, tip)
	if err != nil || rest == nil {
		return nil, err
	}
	if err := worktree.CheckSecrets(ctx, r.Git, rest.GetBase(), rest.GetCommit()); err != nil {
		return nil, err
	}
	rest.ContextHash = h.opts.Told(ctx, h.id, member.Path)
	if _, err := h.keepCommit(ctx, r, rest.GetCommit()); err != nil {
		return nil, err
	}
	rest.BuildsOn, err = h.findBuildsOn(ctx, r, rest.GetBase(), "")
	return rest, err
}

// findRest returns the change up to tip that belongs to no task that has ended, or nil.
func (h *holder) findRest(ctx context.Context, r repo, tip string) (*coordv1.Work, error) {
	start := h.state.End
	var foreign []string
	records, err := h.recordsOf(ctx, h.id)
	if err != nil {
		return nil, err
	}
	for _, rec := range records {
		if rec.End == h.state.End && !rec.Interleaved {
			start = rec.Start
			foreign = rec.Foreign
		}
	}

	target, err := r.findTarget(ctx, h.targetBranch(ctx, r.Git.Dir(), h.member.Target))
	if err != nil {
		return nil, err
	}
	rest, err := h.changeSince(ctx, r, start, tip, target, foreign)
	if err != nil || rest.isEmpty() {
		return nil, err
	}
	files, err := r.Files(ctx, rest.Base, rest.Commit)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	if isThere, err := r.isOnTarget(ctx, rest, target); isThere || err != nil {
		return nil, err
	}

	work := h.describe(ctx, r.Git.Dir(), rest, files)
	work.Branch = h.member.Branch
	work.Target = target.Branch
	return work, nil
}

// isOnTarget reports whether a change would change nothing on the target, as after a squash by hand.
func (r repo) isOnTarget(ctx context.Context, own commitRange, target change.Target) (bool, error) {
	if canTell := target.Tip != "" && r.cannotMerge == nil; !canTell {
		return false, nil
	}
	merge, err := r.Apply(ctx, target.Tip, own.Base, own.Commit)
	if err != nil || !merge.Clean {
		return false, err
	}
	return r.hasTree(ctx, target.Tip, merge.Tree), nil
}
