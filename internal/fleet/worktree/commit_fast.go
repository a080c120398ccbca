package worktree

// This file commits an ordinary worktree in little more than the time of `git add` and `git commit`.

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/host/git"
)

// commitFast commits an ordinary worktree. It runs a plain `git add --all` at once, and looks meanwhile
// for what would make that wrong. It reports false if it finds any, or if anything fails.
func (c *committer) commitFast(ctx context.Context) (_ Commit, ok bool) {
	var staged, onDisk string
	var hidden []string
	var group errgroup.Group
	group.Go(func() (err error) {
		onDisk, err = c.writeTreeOfDisk(ctx)
		return err
	})
	group.Go(func() (err error) {
		hidden, err = hiddenFiles(ctx, c.git)
		return err
	})
	group.Go(func() (err error) {
		if err := c.readHead(ctx); err != nil {
			return err
		}
		staged, err = c.writeTreeOfIndex(ctx)
		return err
	})
	if group.Wait() != nil || len(hidden) > 0 {
		return Commit{}, false
	}

	parent, err := c.commitStaged(ctx, staged)
	if err != nil || onDisk == staged {
		return Commit{ID: parent}, err == nil
	}
	return c.commitIfOrdinary(ctx, parent, onDisk)
}

func (c *committer) writeTreeOfDisk(ctx context.Context) (string, error) {
	g, err := c.copyIndex(nextIndex)
	if err != nil {
		return "", err
	}
	if _, err := g.Run(ctx, "add", "--all"); err != nil {
		return "", err
	}
	return g.Run(ctx, "write-tree")
}

func (c *committer) writeTreeOfIndex(ctx context.Context) (string, error) {
	g, err := c.copyIndex("staged")
	if err != nil {
		return "", err
	}
	return g.Run(ctx, "write-tree")
}

// commitIfOrdinary commits the tree of a plain add. It reports false if that has a change which
// [stageAll] might leave out.
func (c *committer) commitIfOrdinary(ctx context.Context, parent, tree string) (_ Commit, ok bool) {
	commit := Commit{Parent: parent}
	var changes []git.Change
	var group errgroup.Group
	group.Go(func() (err error) {
		commit.ID, err = c.git.CommitTree(ctx, tree, c.opts.Message, parent)
		return err
	})
	group.Go(func() (err error) {
		changes, err = c.git.DiffTrees(ctx, parent, tree)
		return err
	})
	if group.Wait() != nil {
		return Commit{}, false
	}

	for _, change := range changes {
		commit.Files = append(commit.Files, change.Path)
	}
	hasRepository := slices.ContainsFunc(changes, git.Change.IsSubmodule)
	return commit, !hasRepository && len(Copied(c.git.Dir(), commit.Files)) == 0
}
