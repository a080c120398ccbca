package landing

// This file commits a merge, and checks that commit.

import (
	"context"
	"errors"
	"net/url"

	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/host/git"
)

// commitAndLand commits a clean merge, checks that very commit, and moves the target to it.
func (a *attempt) commitAndLand(ctx context.Context, m mergeResult, config git.Config, contextHash string) (status, error) {
	commit, err := a.commit(ctx, m.Tree, config, contextHash)
	if errors.Is(err, errSigningTimedOut) {
		return a.cacheOutcome(waiting("%v; unlock the key, and run `coord land %s`", errSigningTimedOut, a.handle())), nil
	}
	if err != nil {
		return status{}, err
	}

	if len(a.land.Check) > 0 {
		release, err := a.keepFromGC(ctx, commit)
		if err != nil {
			return status{}, err
		}
		defer release()
		if outcome, err := a.check(ctx, commit); err != nil || outcome.state != "" {
			return outcome, err
		}
	}
	return a.moveTarget(ctx, &candidate{
		Commit:   commit,
		Tip:      a.target.Tip,
		Work:     a.work.GetCommit(),
		TaskID:   a.reportOn,
		Settings: a.settingsHash(),
		Filtered: config.RequiresFilter(),
	}, m.changes)
}

// keepFromGC points a ref at a commit until release is called, since a check can outlast a git gc.
func (a *attempt) keepFromGC(ctx context.Context, commit string) (release func(), _ error) {
	ref := "refs/coord/checking/" + url.PathEscape(a.Onto)
	release = func() {
		// If the ref stays, the next check of this target replaces it.
		_, _ = a.repo.Git.Run(context.WithoutCancel(ctx), "update-ref", "-d", ref)
	}
	// A git that is killed leaves its lock behind.
	err := a.repo.Git.UpdateRefs(context.WithoutCancel(ctx), "coord: check "+a.label(), git.RefUpdate{Name: ref, ID: commit})
	return release, err
}

// check runs the repository's check, and returns the outcome unless it passes.
func (a *attempt) check(ctx context.Context, commit string) (status, error) {
	a.mu.Lock()
	if ctx.Err() == nil {
		a.entry.setStatus(status{state: stateChecking, reportOn: a.reportOn})
		a.announce()
	}
	a.mu.Unlock()

	request := check.Request{Repository: a.Repository, Commit: commit, Without: a.target.Tip, Env: a.env}
	result, err := a.opts.Checks.Run(ctx, request)
	switch {
	case err != nil, result.Outcome == check.Passed:
		return status{}, err
	case result.Untrusted:
		return waiting("%s", result.Reason), nil
	case result.Outcome == check.Failed:
		reason := "the check fails once it is merged with " + a.Onto
		return status{state: stateSentBack, reason: reason, detail: asDetail(result.Output)}, nil
	}
	outcome := waiting("%s; it is tried again when the target or the check changes, or with `coord land %s`",
		result.Reason, a.handle())
	outcome.detail = asDetail(result.Output)
	return a.cacheOutcome(outcome), nil
}
