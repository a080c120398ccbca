package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// checkSubmodules fails unless each submodule in the git folder of g, checked out or not, got
// all its commits from elsewhere. Git gives every worktree its own clones of the submodules,
// which are deleted with it. It returns the files to keep from their git folders.
func checkSubmodules(ctx context.Context, g git.Runner) (filesToKeep []string, _ error) {
	modulesDir := filepath.Join(g.GitDir(), "modules")
	if !exists(modulesDir) {
		return nil, nil
	}

	err := walk(modulesDir, func(name string, d fs.DirEntry) error {
		path := filepath.Join(modulesDir, name)
		if d.Type().IsRegular() {
			filesToKeep = append(filesToKeep, path)
		}
		// A submodule's name can have slashes, so not every folder here is a git folder.
		if !d.IsDir() || !exists(filepath.Join(path, "HEAD")) {
			return nil
		}

		files, err := checkSubmodule(ctx, g.At(path, path), name)
		if err != nil {
			return err
		}
		filesToKeep = append(filesToKeep, files...)
		return fs.SkipDir
	})
	return filesToKeep, err
}

// checkSubmodule is [checkSubmodules] for the one submodule that g runs in, and those inside it.
func checkSubmodule(ctx context.Context, g git.Runner, name string) (filesToKeep []string, _ error) {
	if worktrees, _ := os.ReadDir(filepath.Join(g.GitDir(), "worktrees")); len(worktrees) > 0 {
		return nil, fmt.Errorf("the submodule %s has a worktree of its own", name)
	}
	contents, err := readGitDir(ctx, g)
	if err != nil {
		return nil, err
	}
	if err := checkPushed(ctx, g, name, contents.commits); err != nil {
		return nil, err
	}

	staged, err := g.Run(ctx, "diff-index", "--cached", "--name-only", "--diff-filter=d", "HEAD", "--")
	if err != nil {
		return nil, err
	}
	if staged != "" {
		return nil, uncommittedError(name)
	}

	inner, err := checkSubmodules(ctx, g)
	return append(inner, contents.filesToKeep...), err
}

// checkPushed fails if commits, or a submodule's refs, lead to an object that is not known to
// be in another repository.
func checkPushed(ctx context.Context, g git.Runner, name string, commits []string) error {
	refs, err := g.Refs(ctx)
	if err != nil {
		return err
	}
	local := slices.Clone(commits)
	remote := slices.Concat(lastFetched(g.GitDir()), clonedTags(g.GitDir()), copiedIDs(g.GitDir()))
	for _, ref := range refs {
		local = append(local, ref.ID)
		if isBelow(ref.Name, "refs/remotes") {
			remote = append(remote, ref.ID)
		}
	}

	unpushed, err := g.RevList(ctx, local, remote, "--objects", "--max-count=1")
	if err != nil {
		return err
	}
	if len(unpushed) > 0 {
		return fmt.Errorf("the submodule %s has %.12s, which its remote is not known to have", name, unpushed[0])
	}
	return nil
}

func uncommittedError(submodule string) error {
	return fmt.Errorf("the submodule %s has changes that are not committed", submodule)
}

// lastFetched returns what the last fetch brought from another repository. That is how
// a submodule gets a commit that is on none of its remote's branches.
func lastFetched(gitDir string) (ids []string) {
	text, _ := os.ReadFile(filepath.Join(gitDir, "FETCH_HEAD")) // It is absent until the first fetch.
	for line := range strings.Lines(string(text)) {
		// The last word is the source, and "." is this repository.
		if words := strings.Fields(line); len(words) > 1 && words[len(words)-1] != "." {
			ids = append(ids, words[0])
		}
	}
	return ids
}

// clonedTags returns the tags that came with the clone. Git does not note where a tag
// is from, but a clone packs the refs that it brings and no others. Once a local branch
// is among them, they have been packed again, and prove nothing.
func clonedTags(gitDir string) (ids []string) {
	text, _ := os.ReadFile(filepath.Join(gitDir, "packed-refs")) // Without it, no tag counts as cloned.
	for line := range strings.Lines(string(text)) {
		id, name, _ := strings.Cut(line, " ")
		switch {
		case isBelow(name, "refs/heads"):
			return nil
		case isBelow(name, "refs/tags"):
			ids = append(ids, id)
		}
	}
	return ids
}
