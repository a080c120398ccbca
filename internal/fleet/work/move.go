package work

// This file checks a commit out in a member's worktree, wholly or not at all.
//
// Git changes the files first and the branch last. If it stops in between, as when it is killed or the
// branch is locked, the difference would pass for the agent's own edits. That is mostly the reverse of
// its last task, which its next one would then take off the target.

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentcoord/coord/internal/host/git"
)

// checkOut puts a member's files and branch at a commit. If git fails, it puts back what that has changed.
func (h *holder) checkOut(ctx context.Context, r repo, commit string) error {
	changes, err := r.Git.DiffTrees(ctx, "HEAD", commit)
	if err != nil {
		return err
	}
	before := make([]fs.FileInfo, len(changes))
	for i, c := range changes {
		before[i] = r.stat(c.Path)
	}

	_, err = r.Git.Run(ctx, "checkout", "--quiet", "--no-overwrite-ignore", "--no-recurse-submodules",
		"-B", h.member.Branch, commit, "--")
	if err == nil || readHead(ctx, h.env, h.member.Path) == (head{commit: commit, branch: h.member.Branch}) {
		return nil
	}

	var touched []git.Change
	for i, c := range changes {
		if !isUnchanged(before[i], r.stat(c.Path)) {
			touched = append(touched, c)
		}
	}
	if len(touched) == 0 {
		return err
	}
	r.unstage(ctx, changes)
	if undoErr := r.putBack(ctx, touched); undoErr != nil {
		return fmt.Errorf("git has left changes that are not the agent's, so undo those that `git status` shows: %w", undoErr)
	}
	return err
}

// stat returns nil if a checkout has nothing at a path.
func (r repo) stat(path string) fs.FileInfo {
	info, _ := os.Lstat(filepath.Join(r.Git.Dir(), path))
	return info
}

// isUnchanged compares two results of [repo.stat].
func isUnchanged(before, after fs.FileInfo) bool {
	if before == nil || after == nil {
		return before == after
	}
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

// unstage gives some paths of the index the versions that HEAD has.
func (r repo) unstage(ctx context.Context, changes []git.Change) {
	var paths []string
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	// This fails if a killed git has left the index locked, and that git has then not changed it.
	_, _ = r.Git.WithEnv("GIT_LITERAL_PATHSPECS=1").WithStdin(paths, "\x00").
		Run(ctx, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD")
}

// putBack takes back changes to the files of HEAD. It uses an index of its own, so no lock stops it.
func (r repo) putBack(ctx context.Context, changes []git.Change) error {
	var tracked []string
	for _, c := range changes {
		if !c.IsAdded() {
			tracked = append(tracked, c.Path)
			continue
		}
		if info := r.stat(c.Path); info == nil || info.IsDir() {
			continue
		}
		if err := os.Remove(filepath.Join(r.Git.Dir(), c.Path)); err != nil {
			return err
		}
	}

	scratch, err := os.MkdirTemp("", "coord-index")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	g := r.Git.WithIndex(filepath.Join(scratch, "index")).WithConfig("core.splitIndex=false", "core.sparseCheckout=false")
	if _, err := g.Run(ctx, "read-tree", "HEAD"); err != nil {
		return err
	}
	_, err = g.WithStdin(tracked, "\x00").Run(ctx, "checkout-index", "--force", "-z", "--stdin")
	return err
}
