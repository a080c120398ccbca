package git

import (
	"context"
	"slices"
	"strings"
)

// The modes that git gives to a submodule, and to a path that a tree lacks.
const (
	submoduleMode = "160000"
	absentMode    = "000000"
)

// A Change is a path that differs between two trees.
type Change struct {
	Path string
	// The modes are in octal, as git prints them.
	OldMode string
	NewMode string
	// NewID is the object that the second tree has.
	NewID string
}

// IsAdded reports whether the first tree lacks the path.
func (c Change) IsAdded() bool { return c.OldMode == absentMode }

// IsSubmodule reports whether the second tree has a commit of another repository at the path.
func (c Change) IsSubmodule() bool { return c.NewMode == submoduleMode }

// DiffTrees returns what differs between two commits or trees. A rename is a deletion and an addition.
func (r Runner) DiffTrees(ctx context.Context, from, to string) ([]Change, error) {
	// Git would read the whole index first, which costs more than a small diff. It takes an empty name for none.
	items, err := r.WithIndex("").Items(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to)

	var changes []Change
	for pair := range slices.Chunk(items, 2) {
		// The first item has the two modes, the two ids and the status.
		fields := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		changes = append(changes, Change{Path: pair[1], OldMode: fields[0], NewMode: fields[1], NewID: fields[3]})
	}
	return changes, err
}
