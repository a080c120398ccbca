package worktree

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// keptRefs holds the refs that keep the commits of removed worktrees from git's garbage collection.
const keptRefs = "refs/coord/kept"

// landedRefs holds the records of package change, which keep the commits of all work that has landed.
const landedRefs = "refs/coord/landed"

// taskRefs holds the refs with which package change keeps the work of each task.
const taskRefs = "refs/coord/tasks"

// keepUnreachable gives a ref to each commit that only the worktree leads to: one made on no
// branch, one that a reset or a rebase left behind, or an automatic stash. If the branch is
// about to be deleted, it does the same for those that only the branch and its reflog lead to.
func (r *removal) keepUnreachable(ctx context.Context, deleteBranch bool) error {
	branchRef := "refs/heads/" + r.tree.Branch
	candidates := append(slices.Clone(r.contents.commits), r.snapshot.last, r.snapshot.conflicts)
	if deleteBranch {
		candidates = append(candidates, branchRef)
		candidates = append(candidates, r.repoGit.Reflog(ctx, branchRef)...)
	}

	// These refs belong to the worktree alone. One that names a tag, a tree or a blob is always kept.
	var otherObjects []string
	if r.gitDir != "" {
		private, err := r.treeGit.Refs(ctx, "refs/worktree", "refs/bisect", "refs/rewritten")
		if err != nil {
			return err
		}
		for _, ref := range private {
			candidates = append(candidates, ref.ID)
			if ref.Type != "commit" {
				otherObjects = append(otherObjects, ref.ID)
			}
		}
	}
	commits, err := r.repoGit.ResolveCommits(ctx, candidates)
	if err != nil {
		return err
	}

	shared, err := r.repoGit.Refs(ctx, "refs/heads", "refs/tags", "refs/remotes", keptRefs, landedRefs, taskRefs)
	if err != nil {
		return err
	}
	var reachable []string
	for _, ref := range shared {
		if !deleteBranch || ref.Name != branchRef {
			reachable = append(reachable, ref.ID)
		}
	}
	unreachable, err := r.repoGit.RevList(ctx, commits, reachable, "--parents")
	if err != nil {
		return err
	}

	r.outcome.untouched = r.gitDir != "" && r.stayedAtBase(ctx, commits)
	return r.createKeptRefs(ctx, append(otherObjects, tipsOf(unreachable)...))
}

// stayedAtBase reports whether the worktree has never had another branch, and its commits
// are all in the history of its base.
func (r *removal) stayedAtBase(ctx context.Context, commits []string) bool {
	added, err := r.treeGit.RevList(ctx, commits, []string{r.tree.Base}, "--max-count=1")
	if err != nil || len(added) > 0 {
		return false
	}
	switches, err := r.treeGit.Run(ctx, "rev-list", "--walk-reflogs", "--grep-reflog=^checkout:", "HEAD", "--")
	return err == nil && switches == ""
}

// tipsOf returns the commits that are not the parent of another. Each line is a commit
// and its parents, as `git rev-list --parents` prints them.
func tipsOf(lines []string) []string {
	var commits []string
	isParent := map[string]bool{}
	for _, line := range lines {
		ids := strings.Fields(line)
		commits = append(commits, ids[0])
		for _, parent := range ids[1:] {
			isParent[parent] = true
		}
	}
	return slices.DeleteFunc(commits, func(id string) bool { return isParent[id] })
}

// createKeptRefs makes a ref below [keptRefs] for each object.
func (r *removal) createKeptRefs(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	slices.Sort(ids)
	prefix := keptRefs + "/" + filepath.Base(r.tree.Path)
	var updates []git.RefUpdate
	for _, id := range slices.Compact(ids) {
		updates = append(updates, git.RefUpdate{Name: prefix + "/" + id, ID: id})
	}

	if err := r.repoGit.UpdateRefs(ctx, "coord: keep work", updates...); err != nil {
		return err
	}
	r.outcome.refPrefix = prefix
	return nil
}
