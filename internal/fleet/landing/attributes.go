package landing

// This file makes a merge follow the .gitattributes of the target. Git would follow those of the
// checkout that it runs in, and leave each file as the filters of its author's checkout stored it.

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/git"
)

const attributesFile = ".gitattributes"

// inEmptyCheckout calls fn with the repository as seen from a temporary checkout. That has a tree in
// its index, and no files.
func (a *attempt) inEmptyCheckout(ctx context.Context, tree string, fn func(change.Repo) error) error {
	dir, err := os.MkdirTemp(a.opts.Workspace.Dir(), "merge-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	files := filepath.Join(dir, "files")
	if err := os.Mkdir(files, 0o700); err != nil {
		return err
	}

	g := a.repo.Git.At(commonDirOf(a.Repository), files).
		WithIndex(filepath.Join(dir, "index")).
		WithConfig("core.sparseCheckout=false", "core.splitIndex=false")
	if _, err := g.Run(ctx, "read-tree", tree); err != nil {
		return err
	}
	return fn(change.Repo{Git: g})
}

// applyWithTargetAttributes applies the work to the target under the target's own rules for merging.
func (a *attempt) applyWithTargetAttributes(ctx context.Context) (git.Merge, error) {
	var merge git.Merge
	err := a.inEmptyCheckout(ctx, a.target.Tip, func(repo change.Repo) error {
		files, err := repo.Git.Items(ctx, "ls-files", "-z", "--", ":(glob)**/"+attributesFile)
		if err != nil {
			return err
		}
		if err := checkOutFiles(ctx, repo.Git, files); err != nil {
			return err
		}
		merge, err = repo.Apply(ctx, a.target.Tip, a.work.GetBase(), a.work.GetCommit())
		return err
	})
	return merge, err
}

// renormalize stores the work's files anew if the target has gained a filter since the work began.
// Without that, a file which the target wants encrypted would land as plain text.
func (a *attempt) renormalize(ctx context.Context, m mergeResult, config git.Config) (mergeResult, error) {
	if a.work.GetBase() == a.target.Tip || !hasCleanFilter(config) {
		return m, nil
	}
	files, err := a.filesUnderNewAttributes(ctx, m)
	if err != nil || len(files) == 0 {
		return m, err
	}

	err = a.inEmptyCheckout(ctx, a.work.GetCommit(), func(repo change.Repo) error {
		if err := checkOutFiles(ctx, repo.Git, files); err != nil {
			return err
		}
		// This index knows no file's time, so git reads and filters each one that it is given.
		if _, err := repo.Git.Run(ctx, "read-tree", m.Tree); err != nil {
			return err
		}
		if _, err := repo.Git.WithStdin(files, "\x00").Run(ctx, "update-index", "-z", "--stdin"); err != nil {
			return err
		}
		m.Tree, err = repo.Git.Run(ctx, "write-tree")
		return err
	})
	if err != nil {
		return m, err
	}
	m.changes, err = a.repo.Git.Changes(ctx, a.target.Tip, m.Tree)
	return m, err
}

// filesUnderNewAttributes returns the files that a merge takes from the work as they are, if it takes
// any attributes from the target.
func (a *attempt) filesUnderNewAttributes(ctx context.Context, m mergeResult) ([]string, error) {
	fromTarget, err := a.repo.Files(ctx, a.work.GetCommit(), m.Tree)
	isAttributes := func(file string) bool { return path.Base(file) == attributesFile }
	if err != nil || !slices.ContainsFunc(fromTarget, isAttributes) {
		return nil, err
	}

	slices.Sort(fromTarget)
	var files []string
	for _, c := range m.changes {
		if _, isMerged := slices.BinarySearch(fromTarget, c.Path); c.IsFile() && !isMerged {
			files = append(files, c.Path)
		}
	}
	return files, nil
}

func checkOutFiles(ctx context.Context, g git.Runner, files []string) error {
	_, err := g.WithStdin(files, "\x00").Run(ctx, "checkout-index", "-z", "--stdin")
	return err
}

func hasCleanFilter(config git.Config) bool {
	for name := range config {
		if strings.HasPrefix(name, "filter.") && (strings.HasSuffix(name, ".clean") || strings.HasSuffix(name, ".process")) {
			return true
		}
	}
	return false
}
