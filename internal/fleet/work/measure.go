package work

// This file finds a task's own change in a history that also has the changes of others.

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/proto/errcode"
)

// joinSubject marks a commit that only stands for its first parent's task, and is on no branch.
const joinSubject = "Gather the work of a task"

// ownChange returns what the history of tip adds to the target and to the foreign commits. It is
// empty if there is nothing to compare with.
func (r repo) ownChange(ctx context.Context, tip string, target change.Target, foreign ...string) (commitRange, error) {
	others := slices.Concat(foreign, []string{target.Tip, target.Landed})
	others = slices.DeleteFunc(others, func(id string) bool { return id == "" })
	if len(others) == 0 || slices.Contains(others, tip) {
		return commitRange{Base: tip, Commit: tip}, nil
	}

	bases, err := r.mergeBases(ctx, tip, others...)
	switch {
	case err != nil:
		return commitRange{}, err
	case len(bases) == 0:
		return commitRange{}, errcode.Refused.Errorf("the commits in %s share no history with those that the work began at; "+
			"go back to that branch or, in a shallow clone, fetch more", r.Git.Dir())
	case len(bases) == 1:
		return commitRange{Base: bases[0], Commit: tip}, nil
	}

	base, err := r.mergeAll(ctx, bases)
	if err != nil {
		return commitRange{}, err
	}
	return r.onTopOf(ctx, base, tip)
}

// mergeBases returns the latest commits that tip shares with any of the others. It passes over
// those of the others that git has since pruned.
func (r repo) mergeBases(ctx context.Context, tip string, others ...string) ([]string, error) {
	bases, err := r.Git.Lines(ctx, slices.Concat([]string{"merge-base", "--all", tip}, others)...)
	failure, _ := errors.AsType[*git.Error](err)
	switch {
	case err == nil:
		return bases, nil
	case failure != nil && failure.ExitCode == 1:
		return nil, nil
	}

	left, resolveErr := r.Git.ResolveCommits(ctx, others)
	if resolveErr != nil || len(left) == 0 {
		return nil, err
	}
	return r.Git.Lines(ctx, slices.Concat([]string{"merge-base", "--all", tip}, left)...)
}

// mergeAll merges commits into one. Where they clash it has conflict markers, so the way in
// which the holder settled that counts as its own change.
func (r repo) mergeAll(ctx context.Context, commits []string) (string, error) {
	if r.cannotMerge != nil {
		return "", r.cannotMerge
	}
	merged := commits[0]
	for _, next := range commits[1:] {
		result, err := r.Git.MergeTree(ctx, merged, next)
		if err != nil {
			return "", err
		}
		merged, err = r.Git.CommitTree(ctx, result.Tree, "Gather what a task builds on", merged, next)
		if err != nil {
			return "", err
		}
	}
	return merged, nil
}

// onTopOf returns the change from base to the files of tip, where base is not in tip's history.
func (r repo) onTopOf(ctx context.Context, base, tip string) (commitRange, error) {
	commit, err := r.Git.CommitTree(ctx, tip+"^{tree}", joinSubject, tip, base)
	return commitRange{Base: base, Commit: commit}, err
}

// fromNothing returns the change that makes all of tip's files.
func (r repo) fromNothing(ctx context.Context, tip string) (commitRange, error) {
	tree, err := r.Git.Run(ctx, "mktree")
	if err != nil {
		return commitRange{}, err
	}
	base, err := r.Git.CommitTree(ctx, tree, "Begin with no files")
	if err != nil {
		return commitRange{}, err
	}
	return r.onTopOf(ctx, base, tip)
}

// measure gives a member's task all that its worktree has gained since its last save, up to tip.
// It changes only rec.
func (h *holder) measure(ctx context.Context, r repo, rec *record, tip string) error {
	target, err := r.findTarget(ctx, h.targetOf(ctx, rec))
	if err != nil {
		return err
	}
	if rec.End != h.state.End { // Another task has been saved since this one was.
		if rec.Saved.isEmpty() {
			rec.Start = h.state.End
		} else {
			rec.Interleaved = true
		}
	}
	from := rec.Start
	if rec.Interleaved {
		from = h.state.End
	}

	own, err := h.changeSince(ctx, r, from, tip, target, rec.Foreign)
	if err == nil && rec.Interleaved {
		own, err = r.addPiece(ctx, rec.Saved, own)
	}
	if err != nil {
		return err
	}
	rec.Saved = own
	rec.End = tip
	return nil
}

// addPiece returns a change with a later piece added. A file in which the piece builds on what
// came between the two is taken whole from the piece.
func (r repo) addPiece(ctx context.Context, whole, piece commitRange) (commitRange, error) {
	if piece.isEmpty() {
		return whole, nil
	}
	if r.cannotMerge != nil {
		return commitRange{}, r.cannotMerge
	}
	merge, err := r.Apply(ctx, whole.Commit, piece.Base, piece.Commit)
	if err != nil {
		return commitRange{}, err
	}
	tree, err := r.replacePaths(ctx, merge.Tree, piece.Commit, merge.Conflicts)
	if err != nil {
		return commitRange{}, err
	}
	whole.Commit, err = r.Git.CommitTree(ctx, tree, joinSubject, whole.Commit)
	return whole, err
}

// commitsOnTarget returns the change of the commits up to tip that were made on the target since the
// foreign ones, less the landings before and after them. Last is the latest of those commits.
func (r repo) commitsOnTarget(
	ctx context.Context, tip string, foreign []string,
) (own commitRange, last string, err error) {
	foreign = slices.DeleteFunc(slices.Clone(foreign), func(id string) bool { return id == "" })
	flags := []string{"--ignore-missing", "--first-parent", "--parents", "--invert-grep", "--grep=^" + change.TaskTrailer}
	lines, err := r.Git.RevList(ctx, []string{tip}, foreign, flags...)
	if err != nil || len(lines) == 0 {
		return commitRange{}, "", err
	}

	last = strings.Fields(lines[0])[0]
	oldest := strings.Fields(lines[len(lines)-1])
	if len(oldest) == 1 {
		own, err = r.fromNothing(ctx, last)
		return own, last, err
	}
	return commitRange{Base: oldest[1], Commit: last}, last, nil
}

// containedIn returns those of the tasks' commits whose work is in the history of base.
func (r repo) containedIn(ctx context.Context, base string, commits []string) (map[string]bool, error) {
	if len(commits) == 0 {
		return map[string]bool{}, nil
	}
	lines, err := r.Git.RevList(ctx, commits, []string{base}, "--ignore-missing", "--format=%H %P%x00%s")
	if err != nil {
		return nil, err
	}
	// Of the commits that base lacks, each one that stands for another leads to that.
	standsFor := map[string]string{}
	for _, line := range lines {
		ids, subject, isEntry := strings.Cut(line, "\x00")
		if fields := strings.Fields(ids); isEntry && subject == joinSubject && len(fields) > 1 {
			standsFor[fields[0]] = fields[1]
		} else if isEntry {
			standsFor[fields[0]] = ""
		}
	}

	contained := map[string]bool{}
	for _, commit := range commits {
		last := commit
		for standsFor[last] != "" {
			last = standsFor[last]
		}
		_, isLacking := standsFor[last]
		contained[commit] = !isLacking
	}
	return contained, nil
}
