package worktree

// This file finds secrets that an agent has committed itself, and that coord's own commits leave out.

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/proto/errcode"
)

// CheckSecrets fails with Refused if a change, which was made in the worktree that g runs in, adds a
// copy from .worktreeinclude, or has a file that was committed while its filter was gone.
func CheckSecrets(ctx context.Context, g git.Runner, base, commit string) error {
	changes, err := g.DiffTrees(ctx, base, commit)
	if err != nil {
		return err
	}
	var added []string
	for _, change := range changes {
		if change.IsAdded() {
			added = append(added, change.Path)
		}
	}
	if copied := Copied(g.Dir(), added); len(copied) > 0 {
		return errcode.Refused.Errorf("the work adds files that %s lists (%s), which may be secrets; "+
			"run `git rm --cached` on each in %s, and try again", includeFile, printableFew(copied), g.Dir())
	}

	unfiltered, err := findUnfiltered(ctx, g, changes)
	if len(unfiltered) > 0 {
		return errcode.Refused.Errorf("the work has files that were committed without their filter (%s), so a secret "+
			"would be unencrypted; run `git add --renormalize` on each in %s, and try again", printableFew(unfiltered), g.Dir())
	}
	return err
}

// findUnfiltered returns the files that are stored just as they are on disk, though their filter would change them.
func findUnfiltered(ctx context.Context, g git.Runner, changes []git.Change) ([]string, error) {
	present := readFilters(ctx, g)
	if len(present) == 0 {
		return nil, nil
	}
	stored := map[string]string{}
	var paths []string
	for _, change := range changes {
		if isRegular(filepath.Join(g.Dir(), change.Path)) {
			stored[change.Path] = change.NewID
			paths = append(paths, change.Path)
		}
	}
	groups, err := groupByFilter(ctx, g, paths)
	if err != nil {
		return nil, err
	}

	var filtered []string
	for name := range present {
		filtered = append(filtered, groups[name]...)
	}
	slices.Sort(filtered)
	asOnDisk, _, err := splitByHash(ctx, g, filtered, stored, "--no-filters")
	if err != nil {
		return nil, err
	}
	_, unfiltered, err := splitByHash(ctx, g, asOnDisk, stored)
	return unfiltered, err
}

// splitByHash sorts files by whether git hash-object, with flags, gives the id that ids has for them.
func splitByHash(
	ctx context.Context, g git.Runner, paths []string, ids map[string]string, flags ...string,
) (same, different []string, _ error) {
	for chunk := range slices.Chunk(paths, git.PathsPerCommand) {
		hashes, err := g.Lines(ctx, slices.Concat([]string{"hash-object"}, flags, []string{"--"}, chunk)...)
		if err != nil {
			return nil, nil, err
		}
		for i, path := range chunk {
			if hashes[i] == ids[path] {
				same = append(same, path)
			} else {
				different = append(different, path)
			}
		}
	}
	return same, different, nil
}

// printableFew is [firstFew] for an error, which has to be UTF-8.
func printableFew(paths []string) string { return strings.ToValidUTF8(firstFew(paths), "?") }
