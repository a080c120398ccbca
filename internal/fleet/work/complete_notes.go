package work

// This file tells whoever completes a task what they may not expect of the work that was recorded.
// Each function returns sentences, or "" if there is nothing to say or git cannot tell.

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (c *completeCall) noteSaved(ctx context.Context, result saved) string {
	if result.onlyEdits || !isCheckout(c.rec.Checkout) {
		return ""
	}
	var notes []string
	if len(result.nested) > 0 {
		notes = append(notes, "Repositories inside the worktree are left out: "+listPaths(result.nested)+".")
	}

	r := openRepo(ctx, c.env, c.rec.Checkout)
	if result.work != nil {
		notes = append(notes, r.noteOtherBranches(ctx, result.work))
	} else {
		notes = append(notes, c.noteNoCommits(ctx), r.noteStash(ctx, c.rec.Start))
	}
	return joinSentences(notes...)
}

// noteNoCommits names the checkout that was read, where there may be commits in another one or from
// before the claim.
func (c *completeCall) noteNoCommits(ctx context.Context) string {
	checkout := c.rec.Checkout
	if c.isMember() || (!hasWorktrees(checkout) && readHead(ctx, c.env, checkout).branch == c.rec.Target) {
		return ""
	}
	return fmt.Sprintf("It has no work, since nothing was committed in %q after the claim.", checkout)
}

// noteStash names the latest stash if that was made on top of start.
func (r repo) noteStash(ctx context.Context, start string) string {
	if start == "" || readRefFile(workspace.SharedGitDir(r.Git.Dir()), "refs/stash") == "" {
		return ""
	}
	if r.Git.ResolveCommit(ctx, "refs/stash^") != start {
		return ""
	}
	return "What is stashed is left out; see `git stash list`."
}

// noteOtherBranches names the branches, other than its own, whose last commit a piece of work takes in.
// Git cannot tell whether the holder meant that, or had only switched to one.
func (r repo) noteOtherBranches(ctx context.Context, work *coordv1.Work) string {
	branches, _ := r.Git.Lines(ctx, "for-each-ref", "--format=%(refname:lstrip=2)",
		"--merged="+work.GetCommit(), "--no-merged="+work.GetBase(), "refs/heads")
	branches = slices.DeleteFunc(branches, func(name string) bool { return name == work.GetBranch() })
	if len(branches) == 0 {
		return ""
	}
	return fmt.Sprintf("Its work takes in the commits of another branch (%s), which land with it.", listPaths(branches))
}

func (r repo) noteLeftOut(ctx context.Context) string {
	paths, _ := r.uncommitted(ctx)
	if len(paths) == 0 {
		return ""
	}
	return fmt.Sprintf("Only commits count as its work, so these uncommitted files are left out: %s.", listPaths(paths))
}
