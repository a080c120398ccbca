package landing

// This file has the middle of an attempt, which turns work into a commit that has passed the check.

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/instructions"
	"github.com/agentcoord/coord/internal/host/git"
)

// A merged is the work as it would be on the target.
type merged struct {
	git.Merge

	// changes are what it does to the target.
	changes []git.PathChange
}

func (m merged) addsNothing() bool { return m.Clean && len(m.changes) == 0 }

// mergeAndLand takes the work from a merge to the target.
func (a *attempt) mergeAndLand(ctx context.Context) (status, error) {
	// These do not depend on each other, and most of their time is that of starting git.
	var m merged
	var unresolved []string
	var review instructions.Review
	var config git.Config
	var group errgroup.Group
	group.Go(func() (err error) {
		m, err = a.merge(ctx)
		return err
	})
	group.Go(func() (err error) {
		review, err = a.opts.Ledger.Review(ctx, a.repo, a.target.Tip, a.work, a.AuthorID)
		return err
	})
	group.Go(func() (err error) {
		unresolved, err = a.repo.Unresolved(ctx, a.work.GetBase(), a.work.GetCommit())
		return err
	})
	group.Go(func() (err error) {
		config, err = a.repo.AsUser.Config(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return status{}, err
	}

	switch {
	case m.addsNothing():
		return a.recordAsLanded(ctx, a.target.Tip, a.work.GetCommit())
	case review.Summary != "" && !a.Force:
		reason := fmt.Sprintf("instructions on %s have changed since it was done (%s); it lands once its author "+
			"has seen them, or with `coord land --force %s`", a.Onto, review.Summary, a.handle())
		return a.stalled(status{state: stateHeld, reason: reason, detail: asDetail(review.Diff)}), nil
	case !m.Clean:
		return sendBackFiles("it conflicts with "+a.Onto, m.Conflicts), nil
	case len(unresolved) > 0:
		return sendBackFiles("it still has conflict markers", unresolved), nil
	}
	if need := a.needOfEnv(config); need != "" && len(a.env) == 0 {
		return a.stalled(waiting("%s needs the environment of whoever asked, which was lost with the daemon or the agent; "+
			"run `coord land %s`", need, a.handle())), nil
	}
	return a.commitAndLand(ctx, m, config, review.ContextHash)
}

// merge applies the work to the target.
func (a *attempt) merge(ctx context.Context) (m merged, err error) {
	base := a.work.GetBase()
	commit := a.work.GetCommit()
	tip := a.target.Tip
	var shared string
	if base != tip {
		shared, _ = a.repo.Git.Run(ctx, "merge-base", "--all", tip, commit) // It fails if there is none.
	}

	switch {
	case shared == commit:
		m.Clean = true // It was merged by hand, and what the target has done to it since then stands.
		return m, nil
	case base == tip:
		m.Merge = git.Merge{Tree: commit + "^{tree}", Clean: true}
	case base == shared:
		m.Merge, err = a.repo.Git.MergeTree(ctx, tip, commit)
	default:
		m.Merge, err = a.repo.Apply(ctx, tip, base, commit)
	}
	if err != nil || !m.Clean {
		return m, err
	}
	m.changes, err = a.repo.Git.Changes(ctx, tip, m.Tree)
	return m, err
}

func sendBackFiles(fault string, files []string) status {
	if len(files) > 0 {
		fault += " in " + nameFiles(files)
	}
	return status{state: stateSentBack, reason: fault, detail: asDetail(strings.Join(change.Printable(files), "\n"))}
}

// needOfEnv names what the daemon's own environment will not do for, if anything.
func (a *attempt) needOfEnv(config git.Config) string {
	switch {
	case len(a.land.Check) > 0:
		return "the check"
	case signs(config):
		return "signing"
	case a.OwnGitSettings:
		return "git's identity"
	}
	return ""
}

// commitAndLand commits a clean merge, checks that very commit, and moves the target to it.
func (a *attempt) commitAndLand(ctx context.Context, m merged, config git.Config, contextHash string) (status, error) {
	commit, err := a.commit(ctx, m.Tree, config, contextHash)
	if errors.Is(err, errSigningTimedOut) {
		return a.stalled(waiting("%v; unlock the key, and run `coord land %s`", errSigningTimedOut, a.handle())), nil
	}
	if err != nil {
		return status{}, err
	}

	if len(a.land.Check) > 0 {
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
	outcome := waiting("%s; `coord land %s` tries again", result.Reason, a.handle())
	outcome.detail = asDetail(result.Output)
	return a.stalled(outcome), nil
}
