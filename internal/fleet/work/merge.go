package work

// This file merges commits without a checkout, and then moves a member's worktree to the result.

import (
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

// mergeTarget merges the target into tip, and counts what has landed as merged. The commit is
// the target's own tip if nothing of tip is left to land, and has conflict markers if the merge
// is not clean.
func (r repo) mergeTarget(ctx context.Context, tip string, target change.Target) (string, git.Merge, error) {
	clean := git.Merge{Clean: true}
	if r.Git.IsAncestor(ctx, target.Tip, tip) {
		return tip, clean, nil
	}
	if r.Git.IsAncestor(ctx, tip, target.Tip) {
		return target.Tip, clean, nil
	}

	view, err := r.View(ctx, target)
	if err != nil {
		return "", clean, err
	}
	merge, err := r.Git.MergeTree(ctx, tip, view)
	if err != nil {
		return "", clean, err
	}
	targetTree, err := r.treeOf(ctx, target.Tip)
	if err != nil || (merge.Clean && merge.Tree == targetTree) {
		return target.Tip, merge, err
	}

	parents, err := r.parentsOfMerge(ctx, tip, target)
	if err != nil {
		return "", merge, err
	}
	commit, err := r.Git.CommitTree(ctx, merge.Tree, "Merge "+target.Branch, parents...)
	return commit, merge, err
}

// parentsOfMerge names the record of landings only if tip has work that has landed. Without it,
// that work and its landing would later count as two changes to the same lines.
func (r repo) parentsOfMerge(ctx context.Context, tip string, target change.Target) ([]string, error) {
	parents := []string{tip, target.Tip}
	if target.Landed == "" {
		return parents, nil
	}
	bases, err := r.mergeBases(ctx, tip, target.Tip, target.Landed)
	if slices.ContainsFunc(bases, func(base string) bool { return !r.Git.IsAncestor(ctx, base, target.Tip) }) {
		parents = append(parents, target.Landed)
	}
	return parents, err
}

// mergeCommit merges other into tip. Landed, unless it is empty, is the record of landings of a
// target that tip has merged.
func (r repo) mergeCommit(ctx context.Context, tip, landed, other, message string) (string, git.Merge, error) {
	clean := git.Merge{Clean: true}
	if r.Git.IsAncestor(ctx, other, tip) {
		return tip, clean, nil
	}
	if r.Git.IsAncestor(ctx, tip, other) {
		return other, clean, nil
	}

	view, err := r.View(ctx, change.Target{Tip: tip, Landed: landed})
	if err != nil {
		return "", clean, err
	}
	merge, err := r.Git.MergeTree(ctx, view, other)
	if err != nil {
		return "", clean, err
	}
	commit, err := r.Git.CommitTree(ctx, merge.Tree, message, tip, other, landed)
	return commit, merge, err
}

// moveWorktree puts a member's worktree and its branch at a commit. Uncommitted and ignored files
// stay as they are; if one is in the way, it fails and changes nothing. It returns a sentence for
// each thing that it could not do about submodules.
func (h *holder) moveWorktree(ctx context.Context, r repo, commit string) (warnings []string, _ error) {
	ctx = context.WithoutCancel(ctx) // A git that is killed leaves a lock, and half the files.
	if err := h.keepOwnBranch(ctx, r, commit); err != nil {
		return nil, err
	}
	if err := r.Git.SyncObjects(ctx, commit, "HEAD"); err != nil {
		return nil, err
	}
	if err := h.checkOut(ctx, r, commit); err != nil {
		return nil, errcode.Refused.Errorf("the worktree of %s cannot be moved: %w", h.member.Name, err)
	}

	if worktree.HasSubmodules(h.member.Path) {
		warnings = worktree.Prepare(ctx, envForGit(h.env), workspace.MainCheckout(h.member.Path), h.member.Path)
	}
	return warnings, nil
}

// keepOwnBranch is for an agent that has left its branch, which is about to be set to commit.
// It keeps alive what is on that branch alone.
func (h *holder) keepOwnBranch(ctx context.Context, r repo, commit string) error {
	if readHead(ctx, h.env, h.member.Path).branch == h.member.Branch {
		return nil
	}
	tip := r.Git.BranchTip(ctx, h.member.Branch)
	if tip == "" || r.Git.IsAncestor(ctx, tip, commit) {
		return nil
	}
	_, err := h.keepCommit(ctx, r, tip)
	return err
}

// keepCommit gives a commit of a member a ref that keeps it alive, and returns the ref's name.
func (h *holder) keepCommit(ctx context.Context, r repo, commit string) (string, error) {
	name := change.SavedRef(h.member.Branch, commit)
	return name, r.Git.UpdateRefs(ctx, "coord: keep work", git.RefUpdate{Name: name, ID: commit})
}
