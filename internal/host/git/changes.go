package git

import (
	"context"
	"strings"
)

// This file says what happens to the files between two commits.

// A PathChange is what happens to one path between two trees.
type PathChange struct {
	Path string
	// Status is "A" (added), "D" (deleted), "M" (modified) or "T" (of another type).
	Status string
	// Mode and ID are those that it ends with. They are zeros if it is deleted.
	Mode string
	ID   string
}

// IsFile reports whether the path ends as a regular file.
func (c PathChange) IsFile() bool { return strings.HasPrefix(c.Mode, "100") }

// Changes returns the paths that differ between two commits or trees.
func (r Runner) Changes(ctx context.Context, from, to string) ([]PathChange, error) {
	items, err := r.Items(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", from, to)

	var changes []PathChange
	for i := 0; i+1 < len(items); i += 2 {
		// The fields are the old mode, the new mode, the old id, the new id and the status.
		fields := strings.Fields(items[i])
		changes = append(changes, PathChange{Path: items[i+1], Status: fields[4], Mode: fields[1], ID: fields[3]})
	}
	return changes, err
}

// TryFilters passes the changed files through the filters of a checkout, and writes nothing.
func (r Runner) TryFilters(ctx context.Context, changes []PathChange) error {
	var files []string
	for _, c := range changes {
		if c.IsFile() {
			files = append(files, c.ID+" "+c.Path)
		}
	}
	ctx, cancel := withTimeout(ctx, callerTimeout)
	defer cancel()

	var stderr strings.Builder
	cmd := r.WithStdin(files, "\x00").command(ctx, "cat-file", "--batch", "--filters", "-z")
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return newError(ctx, "cat-file", stderr.String(), err)
	}
	return nil
}
