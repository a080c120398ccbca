package landing

// This file recognizes work that the person has put on the target by hand.

import (
	"context"

	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxCommitsSearched bounds the search for work in a target's history, which takes a merge for each commit.
const maxCommitsSearched = 20

// unlessMergedByHand returns an outcome, unless the person has put the work on the target themselves.
func (a *attempt) unlessMergedByHand(ctx context.Context, outcome status) (status, error) {
	if !a.asked {
		return outcome, nil
	}
	m, err := a.merge(ctx)
	switch {
	case err != nil:
		return status{}, err
	case m.addsNothing():
		return a.recordAsLanded(ctx, a.target.Tip, a.work.GetCommit())
	}
	return a.unlessInHistory(ctx, a.work, outcome)
}

// unlessInHistory returns an outcome, unless an earlier commit of the target had all of some work,
// as when that was squashed by hand and then edited.
func (a *attempt) unlessInHistory(ctx context.Context, work *coordv1.Work, outcome status) (status, error) {
	commit, err := a.findInHistory(ctx, work)
	if err != nil || commit == "" {
		return outcome, err
	}
	return a.recordAsLanded(ctx, commit, a.work.GetCommit())
}

// findInHistory returns the first commit of the target to which some work adds nothing, or "".
func (a *attempt) findInHistory(ctx context.Context, work *coordv1.Work) (string, error) {
	files, err := a.repo.Files(ctx, work.GetBase(), work.GetCommit())
	if err != nil || len(files) == 0 {
		return "", err
	}
	args := []string{"rev-list", "--reverse", a.target.Tip, "^" + work.GetBase(), "--"}
	args = append(args, files[:min(len(files), git.PathsPerCommand)]...)
	commits, err := a.repo.Git.WithEnv("GIT_LITERAL_PATHSPECS=1").Lines(ctx, args...)
	if err != nil {
		return "", err
	}

	for _, commit := range commits[:min(len(commits), maxCommitsSearched)] {
		merge, err := a.repo.Apply(ctx, commit, work.GetBase(), work.GetCommit())
		if err != nil {
			return "", err
		}
		if !merge.Clean {
			continue
		}
		added, err := a.repo.Files(ctx, commit, merge.Tree)
		if err != nil || len(added) == 0 {
			return commit, err
		}
	}
	return "", nil
}

// landNothing is for work that adds nothing to the target. Either the target has that change
// already, or a follow-up has thrown it away.
func (a *attempt) landNothing(ctx context.Context) (status, error) {
	wasDropped := len(a.tasks) > 1 && len(a.work.GetFiles()) == 0
	if !wasDropped || a.Force {
		return a.recordAsLanded(ctx, a.target.Tip, a.work.GetCommit())
	}
	dropped := waiting("its follow-up kept %s as it was, so the change that `coord task diff %s` shows has not landed; "+
		"send a new task for it, or close it with `coord land --force %[2]s`", a.Onto, a.handle())
	outcome, err := a.unlessInHistory(ctx, a.tasks.first().GetWork(), dropped)
	if err != nil || outcome != dropped {
		return outcome, err
	}
	return a.cacheOutcome(dropped), nil
}
