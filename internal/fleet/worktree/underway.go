package worktree

// This file deals with an operation that git has begun in a worktree, and not finished.

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/proto/errcode"
)

// checkNoSequence fails during an operation of several steps, which a new commit would disturb.
func checkNoSequence(gitDir string) error {
	sequences := []struct{ file, name, wayOut string }{
		{"rebase-apply/applying", "`git am`", "`git am --continue` or `--abort`"},
		{"rebase-apply", "a rebase", "`git rebase --continue` or `--abort`"},
		{"rebase-merge", "a rebase", "`git rebase --continue` or `--abort`"},
		{"sequencer", "a series of cherry-picks or reverts", "that command's `--continue` or `--abort`"},
		{"BISECT_LOG", "a bisection", "`git bisect reset`"},
	}
	for _, s := range sequences {
		if exists(filepath.Join(gitDir, s.file)) {
			return errcode.Refused.Errorf("the worktree is in the middle of %s; end that with %s", s.name, s.wayOut)
		}
	}
	return nil
}

// mergeHeads returns the commits that are being merged into HEAD.
func mergeHeads(gitDir string) []string {
	text, _ := os.ReadFile(filepath.Join(gitDir, "MERGE_HEAD")) // It exists only during a merge.
	return strings.Fields(string(text))
}

// stageResolved stages the files that the index has conflicts for, unless one still has its markers.
func stageResolved(ctx context.Context, g git.Runner) error {
	entries, err := g.Index(ctx)
	if err != nil {
		return err
	}
	var paths []string
	for _, e := range entries {
		if e.IsUnmerged() {
			paths = append(paths, e.Path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	paths = slices.Compact(paths)

	unresolved := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !hasConflictMarkers(filepath.Join(g.Dir(), path))
	})
	if len(unresolved) > 0 {
		return errcode.Refused.Errorf("the worktree has conflicts that are not resolved, in %s; edit out their markers",
			printableFew(unresolved))
	}
	_, err = g.WithStdin(paths, "\x00").Run(ctx, "update-index", "--add", "--remove", "-z", "--stdin")
	return err
}

func hasConflictMarkers(file string) bool {
	if !isRegular(file) {
		return false
	}
	text, _ := os.ReadFile(file) // If it cannot be read, git cannot stage it either, and says so.
	opens := bytes.HasPrefix(text, []byte("<<<<<<<")) || bytes.Contains(text, []byte("\n<<<<<<<"))
	return opens && bytes.Contains(text, []byte("\n>>>>>>>"))
}

// forgetMerge tells git that a merge, a cherry-pick or a revert is over, if one was under way.
// A merge's automatic stash goes to the list of stashes.
func forgetMerge(ctx context.Context, g git.Runner) error {
	operations := []struct{ file, command string }{
		{"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"},
	}
	for _, op := range operations {
		if exists(filepath.Join(g.GitDir(), op.file)) {
			_, err := g.Run(ctx, op.command, "--quit")
			return err
		}
	}
	return nil
}
