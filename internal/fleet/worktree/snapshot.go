package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentcoord/coord/internal/host/git"
)

// scratchDir is the folder for temporary files, inside a git folder. What a killed
// removal leaves there, the next one clears.
const scratchDir = "coord-scratch"

func scratchPath(g git.Runner, name string) string {
	return filepath.Join(g.GitDir(), scratchDir, name)
}

// A snapshot is what a worktree holds, as commits that no ref leads to yet.
type snapshot struct {
	// head is the commit that is checked out.
	head string
	// last is the newest of up to three commits in a row: head, one of what is staged,
	// and one of what is on disk.
	last string
	// conflicts is a commit of the index if that has conflicts, and so cannot be in that row.
	conflicts string
	// nested are the untracked repositories inside the worktree, which are left out.
	nested []string
	// git runs with a scratch index that matches last.
	git git.Runner
}

// hasChanges reports whether anything was uncommitted.
func (s snapshot) hasChanges() bool { return s.last != s.head }

// takeSnapshot commits a worktree in whatever state it is: on another branch or none, or
// in the middle of a merge. It uses git's plumbing, which no hook, signing key or missing
// identity can stop. It works on a copy of the index, since a git that was killed may have
// left the real one locked.
func takeSnapshot(ctx context.Context, g git.Runner, onDisk bool, message string) (snapshot, error) {
	index, err := copyIndex(g)
	if errors.Is(err, fs.ErrNotExist) {
		// Its checkout was cut short. The files that it lacks are not a change, and those that it has are kept.
		head := g.ResolveCommit(ctx, "HEAD")
		return snapshot{git: g.WithIndex(index), head: head, last: head}, nil
	}
	if err != nil {
		return snapshot{}, err
	}
	// In a sparse checkout, add would refuse the files outside the patterns.
	g = g.WithIndex(index).WithConfig("core.sparseCheckout=false")
	s := snapshot{git: g, head: g.ResolveCommit(ctx, "HEAD")}
	if onDisk {
		g, err = guardLostFilters(ctx, g, s.head)
		if err != nil {
			return s, err
		}
	}

	staged, err := g.Index(ctx)
	if err != nil {
		return s, err
	}
	if slices.ContainsFunc(staged, git.IndexEntry.IsUnmerged) {
		s.last = s.head
		s.conflicts, err = commitConflicts(ctx, g, staged)
	} else {
		s.last, err = commitIndex(ctx, g, s.head, message)
	}
	if err != nil || !onDisk {
		return s, err
	}

	s.nested, err = stageAll(ctx, g)
	if err != nil {
		return s, err
	}
	s.last, err = commitIndex(ctx, g, s.last, message)
	return s, err
}

// copyIndex empties the scratch folder, and returns the path of a copy of the index in it.
//
// The copy is a hard link, which keeps the modification time by which git tells what may
// have changed. That is safe because git replaces an index and never writes into one.
func copyIndex(g git.Runner) (string, error) {
	scratch := scratchPath(g, "")
	if err := os.RemoveAll(scratch); err != nil {
		return "", err
	}
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return "", err
	}
	index := scratchPath(g, "index")
	return index, os.Link(filepath.Join(g.GitDir(), "index"), index)
}

// commitConflicts commits an index that has conflicts, with a folder for each stage.
func commitConflicts(ctx context.Context, g git.Runner, entries []git.IndexEntry) (string, error) {
	folders := map[string]string{"0": "staged", "1": "base", "2": "ours", "3": "theirs"}
	var lines []string
	for _, e := range entries {
		lines = append(lines, e.Mode+" "+e.ID+"\t"+folders[e.Stage]+"/"+e.Path)
	}

	g = g.WithIndex(scratchPath(g, "stages"))
	if _, err := g.WithStdin(lines, "\x00").Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return commitIndex(ctx, g, "", "Save an index with conflicts")
}

// commitIndex returns a new commit of the index on top of parent, which may be "". If parent
// has the same files, it returns parent.
func commitIndex(ctx context.Context, g git.Runner, parent, message string) (string, error) {
	tree, err := g.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	if parent != "" {
		parentTree, err := g.Run(ctx, "rev-parse", parent+"^{tree}")
		if err != nil || parentTree == tree {
			return parent, err
		}
	}
	return g.CommitTree(ctx, tree, message, parent)
}

// putOnBranch makes the worktree's branch lead to the snapshot, or else a new branch,
// and returns the one that does.
func (s snapshot) putOnBranch(ctx context.Context, g git.Runner, tree Tree) (string, error) {
	tip := g.BranchTip(ctx, tree.Branch)
	if g.IsAncestor(ctx, s.last, tip) {
		return tree.Branch, g.SyncObjects(ctx, tip, tree.Base)
	}
	branch, oldTip := chooseBranch(ctx, g, tree, tip, s.last)
	update := git.RefUpdate{Name: "refs/heads/" + branch, ID: s.last, OldID: oldTip, Since: tree.Base}
	if err := g.UpdateRefs(ctx, "coord: save work", update); err != nil {
		return "", err
	}

	// If the worktree stays and its HEAD has moved, its old index would stage the reverse of what was saved.
	if s.hasChanges() && s.conflicts == "" && g.ResolveCommit(ctx, "HEAD") == s.last {
		return branch, replaceIndex(g)
	}
	return branch, nil
}

// replaceIndex makes the scratch index the real one, and leaves it in the scratch folder too.
func replaceIndex(g git.Runner) error {
	next := scratchPath(g, "next")
	if err := os.Link(scratchPath(g, "index"), next); err != nil {
		return err
	}
	return os.Rename(next, filepath.Join(g.GitDir(), "index"))
}

// chooseBranch returns the worktree's branch and its tip, if that branch can be fast-forwarded
// to commit and is not checked out in another worktree. Otherwise it returns an unused name.
func chooseBranch(ctx context.Context, g git.Runner, tree Tree, tip, commit string) (branch, oldTip string) {
	if tip == "" {
		return tree.Branch, ""
	}
	checkout, err := g.CheckoutOf(ctx, tree.Branch)
	isOurs := err == nil && (checkout == "" || checkout == tree.Path)
	if isOurs && g.IsAncestor(ctx, tip, commit) {
		return tree.Branch, tip
	}

	isTaken := func(name string) bool { return g.BranchTip(ctx, name) != "" }
	return unusedName(tree.Branch+"-saved", isTaken), ""
}
