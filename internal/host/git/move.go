package git

// This file moves a branch together with the checkouts that have it.

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
)

// UpdateRefsAfter is [Runner.UpdateRefs] with a step in the middle. It locks the refs, checks
// their old ids, calls step, and makes the updates only if that succeeds. Nobody else can move
// those refs meanwhile. If this process is killed during step, git unlocks them unchanged.
func (r Runner) UpdateRefsAfter(ctx context.Context, reason string, step func() error, updates ...RefUpdate) error {
	var stderr strings.Builder
	cmd := r.command(ctx, "update-ref", "-m", reason, "-z", "--stdin")
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}

	// A write fails only if git has ended, and Wait then says why.
	_, _ = io.WriteString(stdin, "start\x00")
	for _, u := range updates {
		_, _ = fmt.Fprintf(stdin, "update %s\x00%s\x00%s\x00", u.Name, u.ID, u.OldID)
	}
	_, _ = io.WriteString(stdin, "prepare\x00")

	var stepErr error
	if awaitLine(stdout, "prepare: ok") {
		stepErr = step()
		if stepErr == nil {
			_, _ = io.WriteString(stdin, "commit\x00")
		}
	}
	_ = stdin.Close() // Without a commit, this aborts.

	if err := cmd.Wait(); err != nil && stepErr == nil {
		return newError(ctx, "update-ref", stderr.String(), err)
	}
	return stepErr
}

// awaitLine reads up to a line, and reports whether that came.
func awaitLine(r io.Reader, want string) bool {
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		if lines.Text() == want {
			return true
		}
	}
	return false
}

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
