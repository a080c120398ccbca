package worktree

// This file commits the files of a worktree that stays in use.

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

// CommitOptions says which worktree to commit, and how. Since and Refs can be left out.
type CommitOptions struct {
	// Env is the caller's environment, so that git has the caller's settings and filters.
	Env proc.Env
	// Dir is the top of the worktree.
	Dir string
	// Agent is the name of the author.
	Agent   string
	Message string
	// Since is the commit at which the worktree was last saved. What the agent has committed after
	// that is searched too for files whose filter is gone.
	Since string
	// Refs returns other refs to update in the same step as HEAD. It is not called if HEAD stays.
	Refs func(commit string) []git.RefUpdate
}

// A Commit is the result of [CommitAll].
type Commit struct {
	// ID is the commit that holds all of the worktree's files.
	ID string
	// Files are the paths in which it differs from Parent. Both are empty unless it is new, and they
	// were found on the way.
	Parent string
	Files  []string
	// Nested are the repositories inside the worktree, which it leaves out.
	Nested []string
}

// CommitAll commits what is uncommitted in a worktree, as a removal does. HEAD and the index end up
// at the result. Only a branch of the fleet moves: on any other, which could be a target, HEAD is
// detached instead.
//
// It concludes a merge whose conflicts are resolved on disk. It changes nothing and fails with Refused
// during a rebase or the like, while conflict markers are left, and if a changed file's filter is gone.
func CommitAll(ctx context.Context, opts CommitOptions) (Commit, error) {
	c, err := newCommitter(ctx, opts)
	if err != nil {
		return Commit{}, err
	}
	defer c.close()
	if err := checkNoSequence(c.git.GitDir()); err != nil {
		return Commit{}, err
	}

	commit, ok := c.commitFast(ctx)
	if !ok {
		commit, err = c.commitSlow(ctx)
	}
	if err != nil || commit.ID == c.head.commit {
		return commit, err
	}
	return commit, c.moveHead(ctx, commit.ID)
}

// Snapshot returns a commit on top of a worktree's HEAD with the files that [CommitAll] would commit,
// or HEAD itself if there are none. It changes no ref and no index, and so works in mid-rebase too.
func Snapshot(ctx context.Context, opts CommitOptions) (string, error) {
	c, err := newCommitter(ctx, opts)
	if err != nil {
		return "", err
	}
	defer c.close()
	if err := c.readHead(ctx); err != nil {
		return "", err
	}

	g, err := c.copyIndex(nextIndex)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // With no index, git reads all files afresh.
		return "", err
	}
	g = g.WithConfig("core.splitIndex=false")
	if _, err := stageAll(ctx, g); err != nil {
		return "", err
	}
	return commitIndex(ctx, g, c.head.commit, opts.Message)
}

// asAgent returns a runner whose commits are in an agent's name, and not in the user's.
func asAgent(g git.Runner, agent string) git.Runner {
	return g.WithIdentity("agent "+agent, strings.ToLower(agent)+"@coord.invalid")
}

// nextIndex names the copy of the index that is going to replace it.
const nextIndex = "index"

// A committer works on copies of the index until its last step. So a failure changes nothing, and a
// lock that a killed git left does not stop it.
type committer struct {
	opts    CommitOptions
	git     git.Runner
	scratch string // a folder that no other call uses
	head    head
}

// A head is where a worktree stands.
type head struct {
	commit  string
	tree    string
	ref     string   // the full name of its branch, or "HEAD"
	merging []string // the commits of a merge that is under way
}

func newCommitter(ctx context.Context, opts CommitOptions) (*committer, error) {
	gitDir := workspace.GitDirOf(opts.Dir)
	if gitDir == "" {
		return nil, errcode.Refused.Errorf(
			"there is no worktree at %s; run `git worktree repair` there if its repository has moved", opts.Dir)
	}
	g := asAgent(git.ForCaller(opts.Env, opts.Dir), opts.Agent).At(gitDir, opts.Dir)
	// A sparse checkout's add would refuse the files outside its patterns.
	g = g.WithConfig("core.sparseCheckout=false")
	g, err := guardLostFilters(ctx, g, opts.Since)
	if err != nil {
		return nil, err
	}

	if err := os.MkdirAll(scratchPath(g, ""), 0o700); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(scratchPath(g, ""), "commit")
	return &committer{opts: opts, git: g, scratch: scratch}, err
}

func (c *committer) close() {
	_ = os.RemoveAll(c.scratch) // It holds only copies.
}

func (c *committer) readHead(ctx context.Context) error {
	lines, err := c.git.Lines(ctx, "rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--")
	if err != nil {
		return errcode.Refused.Errorf("the worktree at %s is on no commit; switch back to its branch: %w", c.git.Dir(), err)
	}
	c.head = head{commit: lines[0], tree: lines[1], ref: lines[2], merging: mergeHeads(c.git.GitDir())}
	return nil
}

// copyIndex returns a runner with a fresh copy of the index. See the function [copyIndex] for
// why that is a hard link.
func (c *committer) copyIndex(name string) (git.Runner, error) {
	path := filepath.Join(c.scratch, name)
	if err := os.RemoveAll(path); err != nil {
		return git.Runner{}, err
	}
	return c.git.WithIndex(path), os.Link(filepath.Join(c.git.GitDir(), "index"), path)
}

// commitStaged gives the tree of the index a commit of its own, since the files may have changed
// again. It returns HEAD if that would record nothing.
func (c *committer) commitStaged(ctx context.Context, tree string) (string, error) {
	if tree == c.head.tree && len(c.head.merging) == 0 {
		return c.head.commit, nil
	}
	return c.git.CommitTree(ctx, tree, c.opts.Message, append([]string{c.head.commit}, c.head.merging...)...)
}

// commitSlow commits any worktree, one step after the other.
func (c *committer) commitSlow(ctx context.Context) (Commit, error) {
	if err := c.readHead(ctx); err != nil {
		return Commit{}, err
	}
	g, err := c.copyIndex(nextIndex)
	if err != nil {
		return Commit{}, err
	}
	if err := stageResolved(ctx, g); err != nil {
		return Commit{}, err
	}
	staged, err := g.Run(ctx, "write-tree")
	if err != nil {
		return Commit{}, err
	}
	parent, err := c.commitStaged(ctx, staged)
	if err != nil {
		return Commit{}, err
	}

	nested, err := stageAll(ctx, g)
	if err != nil {
		return Commit{}, err
	}
	id, err := commitIndex(ctx, g, parent, c.opts.Message)
	return Commit{ID: id, Nested: nested}, err
}

// moveHead makes a new commit the worktree's own. If it is killed between two of its
// steps, the next call ends with the same files.
func (c *committer) moveHead(ctx context.Context, commit string) error {
	ctx = context.WithoutCancel(ctx) // A git that is killed leaves a lock.

	updates := []git.RefUpdate{{Name: "HEAD", ID: commit, OldID: c.head.commit, NoDeref: !IsFleetBranch(c.head.ref)}}
	if c.opts.Refs != nil {
		updates = append(updates, c.opts.Refs(commit)...)
	}
	if err := c.git.UpdateRefs(ctx, "commit: saved by coord", updates...); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(c.scratch, nextIndex), filepath.Join(c.git.GitDir(), "index")); err != nil {
		return err
	}
	return forgetMerge(ctx, c.git)
}
