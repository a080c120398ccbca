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
type saved struct {
	branch, commit string
	ignored        []string // the files and folders that no commit holds
}

// contents is what a worktree holds.
type contents struct {
	trees   []string // of what is staged, and of what is on disk
	ignored []string // the paths that are in neither
	nested  string   // the path of a repository within, whose files no tree holds
}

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
	held, err := g.snapshot(ctx, tree.Path)
	if err != nil {
		return s, err
	}
	head, tip := g.commitOf(ctx, tree.Path, "HEAD"), g.commitOf(ctx, tree.Path, "refs/heads/"+tree.Branch)
	last := head
	for _, root := range held.trees {
		if last, err = g.commitOnto(ctx, tree.Path, last, root, "Save the uncommitted work of "+author); err != nil {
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
	if held.nested != "" {
		return s, fmt.Errorf("%s is a repository of its own", held.nested)
	}
	s.ignored = held.ignored
	return s, nil
}

// snapshot works on a copy of the index, since a git that was ended with the agent
// may have left that locked.
func (g git) snapshot(ctx context.Context, dir string) (held contents, err error) {
	gitDir, err := g.run(ctx, dir, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return held, err
	}
	index := filepath.Join(gitDir, "coord-index")
	defer os.Remove(index)
	// Unlike a copy, a link keeps the time by which git tells what may have changed.
	if err := errors.Join(os.RemoveAll(index), os.RemoveAll(index+".lock"), os.Link(filepath.Join(gitDir, "index"), index)); err != nil {
		return held, err
	}
	// In a sparse checkout, add would refuse the files outside the patterns.
	g = g.with("GIT_INDEX_FILE=" + index).set("core.sparseCheckout=false")
	if staged, err := g.run(ctx, dir, "write-tree"); err == nil { // conflicts have no tree, but their files do
		held.trees = append(held.trees, staged)
	}
	if err := g.unhide(ctx, dir); err != nil {
		return held, err
	}
	if _, err := g.run(ctx, dir, "add", "--all"); err != nil {
		return held, err
	}
	onDisk, err := g.run(ctx, dir, "write-tree")
	if err != nil {
		return held, err
	}
	held.trees = append(held.trees, onDisk)
	if held.ignored, err = g.list(ctx, dir, "--others", "--directory", "--no-empty-directory"); err != nil {
		return held, err
	}
	entries, err := g.list(ctx, dir, "--stage")
	for _, entry := range entries {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") && exists(filepath.Join(dir, path, ".git")) {
			held.nested = path
		}
	}
	if err == nil && held.nested == "" {
		held.nested, err = g.worktreeInside(ctx, dir)
	}
	return held, err
}

// worktreeInside finds one even in an ignored folder. Unlike a clone, it cannot be
// set aside: git would lose track of it, and prune its index and commits.
func (g git) worktreeInside(ctx context.Context, dir string) (path string, _ error) {
	top, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	list, err := g.run(ctx, dir, "worktree", "list", "--porcelain")
	for line := range strings.SplitSeq(list, "\n") {
		if path, inside := strings.CutPrefix(line, "worktree "+top+"/"); inside && exists(filepath.Join(top, path)) {
			return path, nil
		}
	}
	return "", err
}

// list returns the entries that ls-files prints.
func (g git) list(ctx context.Context, dir string, flags ...string) ([]string, error) {
	out, err := g.run(ctx, dir, append([]string{"ls-files", "-z"}, flags...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// unhide clears the marks that make git overlook changes to a file. Those that are
// not on disk keep theirs, or a sparse checkout would pass for a mass deletion.
func (g git) unhide(ctx context.Context, dir string) error {
	entries, err := g.list(ctx, dir, "-v")
	if err != nil {
		return err
	}
	var hidden []string
	for _, entry := range entries {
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

// commitOnto returns a commit of the tree root after parent, or parent if it has that.
func (g git) commitOnto(ctx context.Context, dir, parent, root, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, root}
	if parent != "" {
		if had, err := g.run(ctx, dir, "rev-parse", parent+"^{tree}"); had == root || err != nil {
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
