package landing

// This file brings along the checkouts that have the target, and never touches the person's work in them.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// A checkout is a working tree of the repository.
type checkout struct{ git git.Runner }

// inspectCheckouts returns the checkouts that have the target. If one of them cannot follow it to
// a candidate now, obstacle says why, and what to do. It takes no lock.
func (a *attempt) inspectCheckouts(
	ctx context.Context, c *candidate, changes []git.PathChange,
) (checkouts []checkout, obstacle string, _ error) {
	commonDir := commonDirOf(a.Repository)
	found := map[string]bool{}
	for _, dir := range a.opts.Workspace.Checkouts() {
		gitDir := workspace.GitDirOf(dir)
		if gitDir == "" || workspace.CommonDir(gitDir) != commonDir {
			continue
		}
		if gitDir != commonDir {
			found[filepath.Base(gitDir)] = true
		}
		co := checkout{a.repo.AsUser.At(gitDir, dir)}
		hasTarget := co.headRef(ctx) == a.target.Ref()
		if operation := co.operationOn(a.Onto, hasTarget); operation != "" {
			return nil, fmt.Sprintf("%s is in the middle of a %s on %s; finish or abort that", dir, operation, a.Onto), nil
		}
		if !hasTarget {
			continue
		}
		obstacle, err := co.obstacle(ctx, c, changes)
		if err != nil || obstacle != "" {
			return nil, obstacle, err
		}
		checkouts = append(checkouts, co)
	}
	return checkouts, a.missingWorktree(ctx, commonDir, found), nil
}

// missingWorktree says what to do if the target is checked out in a worktree that is not among those
// found, which go by the name of their git folder. Its files could not follow the branch.
func (a *attempt) missingWorktree(ctx context.Context, commonDir string, found map[string]bool) string {
	entries, _ := os.ReadDir(filepath.Join(commonDir, "worktrees")) // It is absent until the first worktree.
	for _, entry := range entries {
		gitDir := filepath.Join(commonDir, "worktrees", entry.Name())
		co := checkout{a.repo.Git.At(gitDir, commonDir)}
		if !found[entry.Name()] && co.headRef(ctx) == a.target.Ref() {
			return fmt.Sprintf("%s is checked out in the worktree %q, which is not where git left it; "+
				"run `git worktree repair` in it, or `git worktree prune` if it is gone", a.Onto, entry.Name())
		}
	}
	return ""
}

// commonDirOf returns the git folder that all checkouts of a repository share.
func commonDirOf(repository string) string {
	return workspace.CommonDir(cmp.Or(workspace.GitDirOf(repository), repository))
}

// headRef returns the full name of the checkout's branch, or "". It spares a run of git where it can.
func (co checkout) headRef(ctx context.Context) string {
	const keptInReftable = "refs/heads/.invalid"
	ref, err := readSymbolicRef(filepath.Join(co.git.GitDir(), "HEAD"))
	if err != nil || ref == keptInReftable {
		ref, _ = co.git.Run(ctx, "symbolic-ref", "--quiet", "HEAD") // It fails on no branch.
	}
	return ref
}

// readSymbolicRef returns the ref that the file of another stands for, or "" if that holds an id.
func readSymbolicRef(file string) (string, error) {
	text, err := os.ReadFile(file)
	ref, isSymbolic := strings.CutPrefix(strings.TrimSpace(string(text)), "ref: ")
	if !isSymbolic {
		return "", err
	}
	return ref, nil
}

// operationOn names what git has begun in the checkout and not finished, if that counts on a branch
// staying where it is. A rebase or a bisection does so though HEAD is detached.
func (co checkout) operationOn(branch string, checkedOut bool) string {
	names := func(file, name string) bool {
		text, _ := os.ReadFile(filepath.Join(co.git.GitDir(), file)) // Most often there is none.
		return slices.Contains(strings.Split(string(text), "\n"), name)
	}
	has := func(file string) bool {
		_, err := os.Lstat(filepath.Join(co.git.GitDir(), file))
		return checkedOut && err == nil
	}

	ref := "refs/heads/" + branch
	switch {
	case names("rebase-merge/head-name", ref), names("rebase-merge/update-refs", ref), names("rebase-apply/head-name", ref):
		return "rebase"
	case names("BISECT_START", branch):
		return "bisection"
	case has("MERGE_HEAD"):
		return "merge"
	case has("REVERT_HEAD"):
		return "revert"
	case has("CHERRY_PICK_HEAD"), has("sequencer"):
		return "cherry-pick"
	case has("rebase-apply"):
		return "`git am`"
	}
	return ""
}

// obstacle says what keeps the checkout's files from changing, if anything does.
func (co checkout) obstacle(ctx context.Context, c *candidate, changes []git.PathChange) (string, error) {
	files, err := co.filesInTheWay(ctx, changes)
	if err != nil {
		return "", err
	}
	if len(files) > 0 {
		return fmt.Sprintf("it would overwrite uncommitted files in %s: %s; "+
			"move them, or commit or stash those that git does not ignore", co.git.Dir(), nameFiles(files)), nil
	}

	if c.Filtered {
		if failure, failed := errors.AsType[*git.Error](co.git.TryFilters(ctx, changes)); failed {
			return fmt.Sprintf("a filter fails in %s (%s); mend that", co.git.Dir(), failure.FirstLine()), nil
		}
	}
	return "", nil
}
