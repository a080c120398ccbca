package work

// This file finds the changes in a task's history that are not its own, and that coord did not put there.

import (
	"context"
	"slices"
	"strconv"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// maxReflogEntries is how far back a reflog is read.
	maxReflogEntries = 1000
	// maxTargetTips is how many of the target's tips are remembered for a worktree.
	maxTargetTips = 20
	// newCommitPattern matches an entry in the reflog of HEAD that records a new commit, and not a mere move.
	newCommitPattern = `^(commit|cherry-pick|revert|am|rebase.*\((pick|reword|squash|fixup|continue)\))`
)

// changeSince is [repo.ownChange] for work that began at start. It also leaves out what the holder
// has taken over with git: the work of other tasks, commits that the target has since dropped, and
// its own earlier commits that it has rewritten.
func (h *holder) changeSince(
	ctx context.Context, r repo, start, tip string, target change.Target, foreign []string,
) (commitRange, error) {
	foreign = slices.Concat([]string{start, h.member.Base}, foreign, h.state.TargetTips)
	own, err := r.ownChange(ctx, tip, target, foreign...)
	if err != nil || own.isEmpty() {
		return own, err
	}

	merged, err := h.findMerged(ctx, r, own, target)
	if err == nil && len(merged) > 0 {
		own, err = r.ownChange(ctx, tip, target, slices.Concat(foreign, merged)...)
	}
	if err != nil || own.isEmpty() || !r.hasRewritten(ctx, start, own) {
		return own, err
	}
	base, err := r.mergeAll(ctx, []string{own.Base, start})
	if err != nil {
		return commitRange{}, err
	}
	return r.onTopOf(ctx, base, tip)
}

// findMerged returns the commits of a change that are another task's work, or were once the target's tip.
// A commit that was made in this checkout stays the holder's own.
func (h *holder) findMerged(ctx context.Context, r repo, own commitRange, target change.Target) ([]string, error) {
	unlanded, err := fleet.AllTasks(ctx, h.tasks, &coordv1.ListTasksRequest{Unlanded: true})
	if err != nil {
		return nil, err
	}
	others := r.formerTips(ctx, target)
	branch := readHead(ctx, h.env, r.Git.Dir()).branch
	for _, task := range unlanded {
		// Work that was sent back is part of its follow-up. On one branch, the order of the claims decides.
		if task.GetFollowUp() == "" && task.GetWork().GetBranch() != branch {
			others = append(others, task.GetWork().GetCommit())
		}
	}
	if len(others) == 0 {
		return nil, nil
	}

	commits, err := r.Git.RevList(ctx, []string{own.Commit}, []string{own.Base})
	commits = slices.DeleteFunc(commits, func(id string) bool { return !slices.Contains(others, id) })
	if len(commits) == 0 {
		return nil, err
	}
	madeHere := r.readReflog(ctx, "HEAD", "--extended-regexp", "--grep-reflog="+newCommitPattern)
	return slices.DeleteFunc(commits, func(id string) bool { return slices.Contains(madeHere, id) }), nil
}

// formerTips returns the commits that the target has been at before its present one.
func (r repo) formerTips(ctx context.Context, target change.Target) []string {
	if target.Tip == "" {
		return nil
	}
	return slices.DeleteFunc(r.readReflog(ctx, target.Ref()), func(id string) bool { return id == target.Tip })
}

// readReflog returns the commits of a ref's latest entries. It is empty where git keeps no reflog.
func (r repo) readReflog(ctx context.Context, ref string, flags ...string) []string {
	walk := []string{"rev-list", "--walk-reflogs", "--max-count=" + strconv.Itoa(maxReflogEntries)}
	commits, _ := r.Git.Lines(ctx, slices.Concat(walk, flags, []string{ref, "--"})...)
	return commits
}

// addTargetTip notes that coord has merged a tip of the target. The target may drop that commit later,
// and a bare repository has no reflog that would tell.
func (w *worktreeState) addTargetTip(tip string) {
	if !slices.Contains(w.TargetTips, tip) {
		w.TargetTips = append(w.TargetTips, tip)
	}
	w.TargetTips = w.TargetTips[max(0, len(w.TargetTips)-maxTargetTips):]
}

// hasRewritten reports whether a change has the changes of start but not its commits, as after an
// amend or a rebase. It reports false if that cannot be told, as when they have been edited again.
func (r repo) hasRewritten(ctx context.Context, start string, own commitRange) bool {
	if start == "" || start == own.Base || r.cannotMerge != nil || r.Git.IsAncestor(ctx, start, own.Commit) {
		return false
	}
	inBase, err := r.Git.MergeTree(ctx, own.Base, start)
	if err != nil || !inBase.Clean || r.hasTree(ctx, own.Base, inBase.Tree) {
		return false
	}
	inCommit, err := r.Git.MergeTree(ctx, own.Commit, start)
	return err == nil && inCommit.Clean && r.hasTree(ctx, own.Commit, inCommit.Tree)
}

func (r repo) hasTree(ctx context.Context, commit, tree string) bool {
	actual, _ := r.treeOf(ctx, commit) // On failure it is empty, and so differs.
	return actual == tree
}
