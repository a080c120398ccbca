package work

// This file has what needs an index. It uses one of its own, and never the checkout's.

import (
	"context"
	"os"
	"path/filepath"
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
