package work

// This file has what needs an index. It uses one of its own, and never the checkout's.

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

// inScratchFolder calls fn with the path of a file that does not exist, and is removed afterwards.
func inScratchFolder(fn func(path string) error) error {
	dir, err := os.MkdirTemp("", "coord-work")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return fn(filepath.Join(dir, "file"))
}

// snapshot returns a commit on top of tip, the checkout's HEAD, with its files as they are now.
// It returns tip itself if nothing is uncommitted. Like a save, it leaves new repositories out.
func (r repo) snapshot(ctx context.Context, tip string) (commit string, err error) {
	if tip == "" {
		return "", errcode.Refused.Errorf("there is no worktree with a commit at %s", r.Git.Dir())
	}
	behind, err := r.submodulesLeftBehind(ctx)
	if err != nil {
		return "", err
	}
	var tree string
	err = inScratchFolder(func(index string) error {
		if err := copyIndex(filepath.Join(workspace.GitDirOf(r.Git.Dir()), "index"), index); err != nil {
			return err
		}
		g := r.Git.WithIndex(index).WithConfig("core.sparseCheckout=false", "core.splitIndex=false")
		if err := stageFiles(ctx, g); err != nil {
			return err
		}
		tree, err = restoreEntries(ctx, g, behind)
		return err
	})
	if err != nil {
		return "", err
	}

	tipTree, err := r.treeOf(ctx, tip)
	if err != nil || tree == tipTree {
		return tip, err
	}
	return r.Git.CommitTree(ctx, tree, "Show uncommitted work", tip)
}

// stageFiles stages all files that are not in a new repository.
func stageFiles(ctx context.Context, g git.Runner) error {
	untracked, err := g.Items(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	pathspecs := []string{"."}
	for _, path := range untracked {
		if strings.HasSuffix(path, "/") { // Git lists a repository as a folder.
			pathspecs = append(pathspecs, ":(exclude,literal)"+path)
		}
	}
	_, err = g.WithStdin(pathspecs, "\x00").Run(ctx, "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}

// copyIndex keeps the time of the file, by which git knows the entries that it has to look at again.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from) //nolint:gosec // It is the index of an agent's worktree.
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, content, 0o600); err != nil { //nolint:gosec // It is in a scratch folder.
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

func (r repo) treeOf(ctx context.Context, commit string) (string, error) {
	return r.Git.Run(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// replacePaths returns a tree in which some paths are as they are in the commit from.
func (r repo) replacePaths(ctx context.Context, tree, from string, paths []string) (replaced string, err error) {
	if len(paths) == 0 {
		return tree, nil
	}
	err = inScratchFolder(func(index string) error {
		g := r.Git.WithIndex(index).WithEnv("GIT_LITERAL_PATHSPECS=1").WithConfig("core.sparseCheckout=false")
		if _, err := g.Run(ctx, "read-tree", tree); err != nil {
			return err
		}
		_, err := g.WithStdin(paths, "\x00").Run(ctx, "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", from)
		if err != nil {
			return err
		}
		replaced, err = g.Run(ctx, "write-tree")
		return err
	})
	return replaced, err
}
