package forecast

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/git"
)

// maxCommits is how many of a checkout's latest commits are searched for changes that were undone.
const maxCommits = 200

// A side is a snapshot that has been merged with the target.
type side struct {
	checkout string
	snapshot *snapshot
	err      error

	// conflicts are those with the target.
	conflicts []string
	// commit is the merge. It has markers in the files that conflict.
	commit string
	// effects says what the side does to the target at each path, of a file or of a folder.
	effects map[string]effect
}

// An effect is what a side does to a path: one of the constants, or else git's line
// with the modes and ids of the file before and after.
type effect string

const (
	// removes includes moving away, and turning a file into a folder or the reverse.
	removes effect = "removes"
	// changesFolder is for a folder that is there afterwards.
	changesFolder effect = "changes folder"
	// restores is for a file that was changed and then changed back. That clashes with a side
	// which builds on the first change.
	restores effect = "restores"
)

// merge merges the snapshot with a view of the target.
func (s *side) merge(ctx context.Context, repo change.Repo, view string) error {
	tree, conflicts, err := mergeCommits(ctx, repo.Git, view, s.snapshot.commit)
	if err != nil {
		return err
	}
	s.conflicts = conflicts
	s.effects, err = readEffects(ctx, repo.Git, view, tree)
	if err != nil {
		return err
	}

	touched, err := touchedFiles(ctx, repo.Git, view, s.snapshot.parents)
	if err != nil {
		return err
	}
	for _, path := range touched {
		if s.effects[path] == "" {
			s.effects[path] = restores
		}
	}
	s.commit, err = repo.Git.CommitTree(ctx, tree, "Merge with the target", view, s.snapshot.commit)
	return err
}

// mergeCommits returns the tree of a merge, and its conflicts as [Conflict.Paths] has them.
func mergeCommits(ctx context.Context, g git.Runner, ours, theirs string) (tree string, conflicts []string, _ error) {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	merge, err := g.MergeTree(ctx, ours, theirs)
	if err != nil || merge.Clean {
		return merge.Tree, nil, err
	}
	if len(merge.Conflicts) == 0 {
		return merge.Tree, []string{"."}, nil
	}
	for _, path := range merge.Conflicts {
		// Git moves a file that is in a folder's way to such a name.
		path = strings.TrimSuffix(path, "~"+ours)
		path = strings.TrimSuffix(path, "~"+theirs)
		conflicts = append(conflicts, path)
	}
	slices.Sort(conflicts)
	return merge.Tree, slices.Compact(conflicts), nil
}

// readEffects returns the differences between two trees.
func readEffects(ctx context.Context, g git.Runner, from, to string) (map[string]effect, error) {
	items, err := g.Items(ctx, "diff-tree", "-r", "-t", "-z", "--no-renames", "--ignore-submodules=none", from, to)
	if err != nil {
		return nil, err
	}
	effects := map[string]effect{}
	for item := range slices.Chunk(items, 2) {
		mode := strings.Fields(item[0])[1] // The fields are both modes, both ids and a letter.
		path := item[1]
		switch {
		case mode == modeNothing || effects[path] == removes:
			effects[path] = removes
		case mode == modeFolder:
			effects[path] = changesFolder
		default:
			effects[path] = effect(item[0])
		}
	}
	return effects, nil
}

// touchedFiles returns the files that were changed by the commits which tips have and view lacks.
func touchedFiles(ctx context.Context, g git.Runner, view string, tips []string) ([]string, error) {
	commits, err := g.RevList(ctx, tips, []string{view}, "--no-merges", "--max-count="+strconv.Itoa(maxCommits))
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	g = g.WithStdin(commits, "\n")
	return g.Items(ctx, "diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--no-renames", "--name-only")
}
