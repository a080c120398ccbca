package worktree

// This file keeps files out of commits once their filter is gone. All worktrees share git's settings,
// so `git-crypt lock` in the main checkout takes the filter from each, while their secrets stay
// decrypted on disk. Git would store those as they are, and say nothing.

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/proto/errcode"
)

// filtersFile is in a worktree's git folder. It names each filter that the worktree has had, one a line.
const filtersFile = "coord-filters"

func rememberedFilters(gitDir string) []string {
	text, _ := os.ReadFile(filepath.Join(gitDir, filtersFile)) // It is missing until there is a filter.
	return strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' })
}

// remember adds the filters to those that a worktree has had.
func (f filters) remember(gitDir string) error {
	before := rememberedFilters(gitDir)
	names := slices.AppendSeq(slices.Clone(before), maps.Keys(f))
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) == len(before) {
		return nil
	}
	text := []byte(strings.Join(names, "\n") + "\n")
	return renameio.WriteFile(filepath.Join(gitDir, filtersFile), text, 0o600, renameio.WithTempDir(gitDir))
}

// guardLostFilters fails with Refused if a file that has changed since a commit needs a filter that the
// worktree has had, and that git's settings no longer define. Otherwise it returns a runner that fails on
// such a file, in case one changes later.
func guardLostFilters(ctx context.Context, g git.Runner, since string) (git.Runner, error) {
	present := readFilters(ctx, g)
	if err := present.remember(g.GitDir()); err != nil {
		return g, err
	}
	lost := slices.DeleteFunc(rememberedFilters(g.GitDir()), func(name string) bool { return present[name] != "" })
	if len(lost) == 0 {
		return g, nil
	}
	changed, err := changedFiles(ctx, g, since)
	if err != nil {
		return g, err
	}
	paths, err := groupByFilter(ctx, g, changed)
	if err != nil {
		return g, err
	}

	for _, name := range lost {
		if len(paths[name]) > 0 {
			return g, lostFilterError(name, paths[name])
		}
		g = g.WithConfig("filter." + name + ".required=true")
	}
	return g, nil
}

// changedFiles returns the files that are new or may have changed since a commit, in the index or on
// disk. If there is no such commit, it takes HEAD.
func changedFiles(ctx context.Context, g git.Runner, since string) ([]string, error) {
	args := []string{"diff", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=d"}
	if since != "" && g.ResolveCommit(ctx, since) != "" {
		args = append(args, since)
	}
	staged, err := g.Items(ctx, append(args, "--")...)
	if err != nil {
		return nil, err
	}
	hidden, err := hiddenFiles(ctx, g)
	if err != nil {
		return nil, err
	}
	onDisk, err := g.Items(ctx, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
	onDisk = slices.DeleteFunc(onDisk, func(path string) bool { return !isRegular(filepath.Join(g.Dir(), path)) })

	changed := slices.Concat(staged, hidden, onDisk)
	slices.Sort(changed)
	return slices.Compact(changed), err
}

func lostFilterError(name string, paths []string) error {
	return errcode.Refused.Errorf("git's settings no longer have the filter %q, so some files (%s) would be stored "+
		"unfiltered, and a secret unencrypted; set it up again, as with `git-crypt unlock` in the main checkout, "+
		"and if they were staged or committed without it run `git add --renormalize` on each in the worktree",
		name, printableFew(paths))
}
