package work

// This file is about a submodule that could not follow a merge, since its repository lacks the
// commit that came in. Git takes that for a change back to the older commit, which nobody has made.

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

func hasSubmodules(checkout string) bool {
	_, err := os.Lstat(filepath.Join(checkout, ".gitmodules"))
	return err == nil
}

// submodulesLeftBehind returns the index's entries for the submodules that lack their commit.
func (r repo) submodulesLeftBehind(ctx context.Context) ([]git.IndexEntry, error) {
	if !hasSubmodules(r.Git.Dir()) {
		return nil, nil
	}
	items, err := r.Git.Items(ctx,
		"diff-files", "-z", "--raw", "--no-renames", "--diff-filter=M", "--ignore-submodules=dirty")
	if err != nil {
		return nil, err
	}

	var behind []git.IndexEntry
	for pair := range slices.Chunk(items, 2) {
		// These are the two modes, the two ids and the status.
		fields := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		entry := git.IndexEntry{Mode: fields[0], ID: fields[2], Path: pair[1]}
		dir := filepath.Join(r.Git.Dir(), entry.Path)
		if !entry.IsSubmodule() || !isCheckout(dir) {
			continue
		}
		if r.Git.At(workspace.GitDirOf(dir), dir).ResolveCommit(ctx, entry.ID) == "" {
			behind = append(behind, entry)
		}
	}
	return behind, nil
}

// restoreEntries puts entries back into g's index, and returns its tree.
func restoreEntries(ctx context.Context, g git.Runner, entries []git.IndexEntry) (string, error) {
	for _, entry := range entries {
		if _, err := g.Run(ctx, "update-index", "--cacheinfo", entry.Mode+","+entry.ID+","+entry.Path); err != nil {
			return "", err
		}
	}
	return g.Run(ctx, "write-tree")
}

// amendSubmodules takes submodules that were left behind out of tip, the commit that has just saved
// a worktree's files. It returns the commit that HEAD is then at.
func (r repo) amendSubmodules(ctx context.Context, tip, message string, behind []git.IndexEntry) (string, error) {
	tree, err := restoreEntries(ctx, r.Git, behind)
	if err != nil {
		return "", err
	}
	if saved, err := r.treeOf(ctx, tip); err != nil || saved == tree {
		return tip, err // Git was set to pass over them, so tip may be the agent's own commit.
	}
	parents, err := r.Git.Lines(ctx, "rev-parse", tip+"^@")
	if err != nil {
		return "", err
	}
	parentTree, err := r.treeOf(ctx, tip+"^")
	if err != nil {
		return "", err
	}

	amended := parents[0]
	if tree != parentTree || len(parents) > 1 {
		amended, err = r.Git.CommitTree(ctx, tree, message, parents...)
		if err != nil {
			return "", err
		}
	}
	move := git.RefUpdate{Name: "HEAD", ID: amended, OldID: tip}
	return amended, r.Git.UpdateRefs(ctx, "commit (amend): saved by coord", move)
}
