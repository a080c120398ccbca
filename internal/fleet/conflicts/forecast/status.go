package forecast

import (
	"context"
	"errors"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// An entry is what a tree or an index has at a path. The zero value stands for nothing.
type entry struct {
	mode string // in octal, as git prints it
	id   string
}

const (
	modeNothing   = "000000"
	modeFolder    = "040000"
	modeSubmodule = "160000"
)

func newEntry(mode, id string) entry {
	if mode == modeNothing {
		return entry{}
	}
	return entry{mode: mode, id: id}
}

// A status is how a checkout differs from its HEAD.
type status struct {
	head  string
	files map[string]fileStatus
}

// A fileStatus is how one file differs.
type fileStatus struct {
	// indexed is what the checkout's index has, or nothing if the file is deleted or not tracked.
	indexed entry
	// unstaged says that there is a file whose content only the disk has.
	unstaged bool
}

// readStatus returns the status of some paths or, with none, of the whole checkout.
func readStatus(ctx context.Context, g git.Runner, paths []string) (status, error) {
	args := []string{
		"status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--untracked-files=all", "--ignore-submodules=dirty", "--",
	}
	items, err := g.Items(ctx, append(args, paths...)...)
	if err != nil {
		return status{}, err
	}
	s := status{files: map[string]fileStatus{}}
	for _, item := range items {
		s.add(item)
	}
	if s.head == "(initial)" {
		return status{}, errors.New("its branch has no commit yet")
	}
	return s, nil
}

// add takes one item of git status --porcelain=v2. Untracked files come last, so one that was
// only removed from the index ends up as present.
func (s *status) add(item string) {
	kind, rest, _ := strings.Cut(item, " ")
	switch kind {
	case "#":
		if head, ok := strings.CutPrefix(rest, "branch.oid "); ok {
			s.head = head
		}
	case "1":
		// The fields are XY, submodule, the modes in HEAD, the index and on disk, the ids in HEAD
		// and the index, and the path.
		fields := strings.SplitN(rest, " ", 8)
		isStaged := strings.HasSuffix(fields[0], ".")
		indexed := newEntry(fields[3], fields[6])
		switch {
		case isStaged:
			s.files[fields[7]] = fileStatus{indexed: indexed}
		case fields[4] == modeNothing:
			s.files[fields[7]] = fileStatus{}
		default:
			s.files[fields[7]] = fileStatus{indexed: indexed, unstaged: true}
		}
	case "u":
		// The fields are XY, submodule, the modes of three stages and on disk, three ids, and the path.
		fields := strings.SplitN(rest, " ", 10)
		s.files[fields[9]] = fileStatus{unstaged: fields[5] != modeNothing}
	case "?":
		// A folder is another repository, which a commit of the work leaves out too.
		if !strings.HasSuffix(rest, "/") {
			s.files[rest] = fileStatus{unstaged: true}
		}
	}
}
