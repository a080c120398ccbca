package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// pathsPerCall keeps a command line within what the system allows.
const pathsPerCall = 200

// saved is where an agent's work ended up. Commit is set if one had to be made.
type saved struct{ branch, commit string }

// save makes the agent's branch lead to all that its worktree holds, in whatever
// state that is: on another branch or none, or in the middle of a merge. It uses
// git's plumbing, which no hook, signing key or missing identity can stop. An
// error means that the worktree may hold more than the branch does.
func (g git) save(ctx context.Context, tree worktree, author string) (saved, error) {
	s := saved{branch: tree.Branch}
	if _, err := os.Lstat(tree.Path); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	email := key(author) + "@coord.invalid"
	g = g.with("GIT_AUTHOR_NAME=agent "+author, "GIT_AUTHOR_EMAIL="+email, "GIT_COMMITTER_NAME=agent "+author, "GIT_COMMITTER_EMAIL="+email)
	trees, nested, err := g.snapshot(ctx, tree.Path)
	if err != nil {
		return s, err
	}
	head, tip := g.commitOf(ctx, tree.Path, "HEAD"), g.commitOf(ctx, tree.Path, "refs/heads/"+tree.Branch)
	last := head
	for _, contents := range trees {
		if last, err = g.commitOnto(ctx, tree.Path, last, contents, "Save the uncommitted work of "+author); err != nil {
			return s, err
		}
	}
	if last != head {
		s.commit = last
	}
	if !g.leadsTo(ctx, tree.Path, last, tip) {
		s.branch, tip = g.branchFor(ctx, tree, tip, last)
		if _, err := g.run(ctx, tree.Path, "update-ref", "refs/heads/"+s.branch, last, tip); err != nil {
			return saved{branch: tree.Branch}, err
		}
	}
	if nested != "" {
		return s, fmt.Errorf("%s is a repository of its own", nested)
	}
	return s, nil
}

// snapshot returns the trees of what is staged and of what is on disk, and the
// path of a repository within, whose files no tree holds. It works on a copy of
// the index, since a git that was ended with the agent may have left that locked.
func (g git) snapshot(ctx context.Context, dir string) (trees []string, nested string, err error) {
	gitDir, err := g.run(ctx, dir, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return nil, "", err
	}
	index := filepath.Join(gitDir, "coord-index")
	defer os.Remove(index)
	// Unlike a copy, a link keeps the time by which git tells what may have changed.
	if err := errors.Join(os.RemoveAll(index), os.RemoveAll(index+".lock"), os.Link(filepath.Join(gitDir, "index"), index)); err != nil {
		return nil, "", err
	}
	g = g.with("GIT_INDEX_FILE=" + index)
	if staged, err := g.run(ctx, dir, "write-tree"); err == nil { // conflicts have no tree, but their files do
		trees = append(trees, staged)
	}
	if err := g.unhide(ctx, dir); err != nil {
		return nil, "", err
	}
	if _, err := g.run(ctx, dir, "add", "--all"); err != nil {
		return nil, "", err
	}
	onDisk, err := g.run(ctx, dir, "write-tree")
	if err != nil {
		return nil, "", err
	}
	files, err := g.run(ctx, dir, "ls-files", "--stage", "-z")
	for entry := range strings.SplitSeq(files, "\x00") {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") && exists(filepath.Join(dir, path, ".git")) {
			nested = path
		}
	}
	return append(trees, onDisk), nested, err
}

// unhide clears the marks that make git overlook changes to a file. Those that are
// not on disk keep theirs, or a sparse checkout would pass for a mass deletion.
func (g git) unhide(ctx context.Context, dir string) error {
	files, err := g.run(ctx, dir, "ls-files", "-v", "-z")
	if err != nil {
		return err
	}
	var hidden []string
	for entry := range strings.SplitSeq(files, "\x00") {
		if tag, path, _ := strings.Cut(entry, " "); slices.Contains([]string{"h", "S", "s"}, tag) && exists(filepath.Join(dir, path)) {
			hidden = append(hidden, path)
		}
	}
	for paths := range slices.Chunk(hidden, pathsPerCall) {
		for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} { // a call heeds only one
			if _, err := g.run(ctx, dir, append([]string{"update-index", flag, "--"}, paths...)...); err != nil {
				return err
			}
		}
	}
	return nil
}

// leadsTo reports whether a commit is in the history of tip.
func (g git) leadsTo(ctx context.Context, dir, commit, tip string) bool {
	_, err := g.run(ctx, dir, "merge-base", "--is-ancestor", commit, tip)
	return err == nil
}

// commitOnto returns a commit of contents after parent, or parent if it has them.
func (g git) commitOnto(ctx context.Context, dir, parent, contents, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, contents}
	if parent != "" {
		if had, err := g.run(ctx, dir, "rev-parse", parent+"^{tree}"); had == contents || err != nil {
			return parent, err
		}
		args = append(args, "-p", parent)
	}
	return g.run(ctx, dir, args...)
}

// branchFor returns the agent's branch and its tip if that can move to a commit
// without losing any, or shifting under another worktree. Otherwise it names a new one.
func (g git) branchFor(ctx context.Context, tree worktree, tip, commit string) (branch, from string) {
	if tip == "" {
		return tree.Branch, ""
	}
	user, err := g.run(ctx, tree.Path, "for-each-ref", "--format=%(worktreepath)", "refs/heads/"+tree.Branch)
	if err == nil && (user == "" || user == tree.Path) && g.leadsTo(ctx, tree.Path, tip, commit) {
		return tree.Branch, tip
	}
	branch = tree.Branch + "-saved"
	return branch + unused(func(suffix string) bool { return g.commitOf(ctx, tree.Path, "refs/heads/"+branch+suffix) != "" }), ""
}
