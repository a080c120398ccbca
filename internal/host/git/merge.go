package git

// This file makes trees and commits without an index or a checkout.

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// A Merge is the result of a three-way merge.
type Merge struct {
	// Tree has conflict markers in the files that clash.
	Tree string
	// Clean is false if anything clashes. Some clashes, such as that of two renamed folders, name no path.
	Clean bool
	// Conflicts are the paths that clash, sorted.
	Conflicts []string
}

// MergeTree merges two commits as git merge would, and touches no index, file or ref.
// The markers of a conflict are labelled with ours and theirs.
func (r Runner) MergeTree(ctx context.Context, ours, theirs string) (Merge, error) {
	out, err := r.Output(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	items := strings.FieldsFunc(string(out), func(c rune) bool { return c == 0 })

	// Git exits with 1 for a bad revision too, but prints a tree only for a conflict.
	failure, _ := errors.AsType[*Error](err)
	switch {
	case err == nil:
		return Merge{Tree: items[0], Clean: true}, nil
	case failure != nil && failure.ExitCode == 1 && len(items) > 0:
		return Merge{Tree: items[0], Conflicts: sortedSet(items[1:])}, nil
	}
	return Merge{}, err
}

// CommitTree returns a new commit that is not signed, and that no ref leads to. Tree can be any
// name of one, such as COMMIT^{tree}. Parents that are empty or repeated are left out.
func (r Runner) CommitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	for i, parent := range parents {
		if parent != "" && !slices.Contains(parents[:i], parent) {
			args = append(args, "-p", parent)
		}
	}
	return r.Run(ctx, args...)
}

// A RefUpdate points a ref at an object.
type RefUpdate struct {
	// Name is in full, such as "refs/heads/main".
	Name string
	ID   string
	// OldID, unless it is empty, makes the update fail if the ref points elsewhere.
	OldID string
	// NoDeref replaces a symbolic ref, such as HEAD, and leaves the ref that it names.
	NoDeref bool
	// Since, unless it is empty, is the commit that the work in ID began from. Without it, only
	// what ID adds to OldID, or else to the branches, is sure to be on disk afterwards.
	Since string
}

// UpdateRefs makes all the updates or none, and gives reason to their reflogs. A kill can still
// fall between two of them. It returns once the refs and their new objects are on disk.
func (r Runner) UpdateRefs(ctx context.Context, reason string, updates ...RefUpdate) error {
	in, err := r.syncObjectsOf(ctx, updates)
	if err != nil {
		return err
	}

	var fields []string
	for _, u := range updates {
		if u.NoDeref {
			fields = append(fields, "option no-deref")
		}
		fields = append(fields, "update "+u.Name, u.ID, u.OldID)
	}
	r = r.WithConfig(syncedByGit).WithStdin(fields, "\x00")
	if _, err := r.Run(ctx, "update-ref", "-m", reason, "-z", "--stdin"); err != nil {
		return err
	}
	return in.syncRefs(updates)
}
