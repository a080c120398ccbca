package landing

// This file has the steps that take one entry from the queue to its target.

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/instructions"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// An attempt is one try at landing an entry. It works on copies, so that it needs no lock.
type attempt struct {
	*Service
	record

	entry *entry
	// env is empty if it is lost.
	env proc.Env
	// asked says that someone asked for this attempt, which time or an event did not bring.
	asked bool
	stall stall

	repo   change.Repo
	target change.Target
	land   settings.Land
	// tasks is empty for work that belongs to no task. Otherwise it ends with the one that has the work.
	tasks chain
	work  *coordv1.Work
	// reportOn is the id of that one.
	reportOn string
}

// A stall is a failure that took long, and that the person has to mend. It is not tried
// again until they ask, or something has changed.
type stall struct {
	// conditions stands for the target, the work and the settings.
	conditions string
	outcome    status
}

// run returns the entry's new status. That is queued if the target moved meanwhile.
func (a *attempt) run(ctx context.Context) status {
	outcome, err := a.try(ctx)
	if err != nil {
		outcome = waiting("%v", err)
	}
	if outcome.followUp == "" {
		outcome.reportOn = a.reportOn
	}
	return outcome
}

func (a *attempt) try(ctx context.Context) (_ status, err error) {
	if len(a.env) == 0 {
		a.env, _ = a.opts.Members.Env(ctx, a.AuthorID) // Whether it is needed shows later.
	}
	a.repo, err = a.open(ctx, a.env, a.Repository)
	if err != nil {
		return status{}, err
	}
	a.target, err = a.repo.Target(ctx, a.Onto)
	if err != nil {
		return status{}, err
	}

	// This part needs no bus, so that a hub which is away does not hold up the recovery from a kill.
	c := a.Candidate
	if c != nil {
		a.reportOn = c.TaskID
		if c.Tip != a.target.Tip && a.repo.Git.IsAncestor(ctx, c.Commit, a.target.Tip) {
			return a.recordAsLanded(ctx, c.Commit, c.Work)
		}
	}
	var settingsErr error
	a.land, settingsErr = settings.ReadLand(ctx, a.opts.Trust, a.Repository)
	if c != nil && settingsErr == nil && a.isCurrent(ctx, c) {
		return a.moveTarget(ctx, c, nil)
	}

	if outcome, err := a.findWork(ctx); err != nil || outcome.state != "" {
		return outcome, err
	}
	if settingsErr != nil {
		return status{}, settingsErr
	}
	if a.stall.conditions == a.conditions() {
		return a.stall.outcome, nil
	}
	return a.mergeAndLand(ctx)
}

// isCurrent reports whether an earlier attempt's candidate can land as it is.
func (a *attempt) isCurrent(ctx context.Context, c *candidate) bool {
	return c.Tip == a.target.Tip && c.Settings == a.settingsHash() && a.repo.Git.ResolveCommit(ctx, c.Commit) != ""
}

func (a *attempt) settingsHash() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %d", a.land.Check, a.land.Setup, a.land.Timeout)))
}

func (a *attempt) conditions() string { return a.target.Tip + a.work.GetCommit() + a.settingsHash() }

// findWork finds the work that is to land. If there is none at present, it returns the outcome.
func (a *attempt) findWork(ctx context.Context) (status, error) {
	if a.Rest != nil {
		a.work = a.Rest
		return status{}, nil
	}
	c, err := a.chainOf(ctx, a.ID)
	if errcode.Of(err) == errcode.NotFound {
		return status{state: stateRefused, reason: "the task is no longer on the bus"}, nil
	}
	if err != nil {
		return status{}, err
	}

	carrier := c.carrier()
	a.tasks = c.carried()
	a.work = carrier.GetWork()
	a.reportOn = carrier.GetId()
	if id := carrier.GetParties().GetHolderId(); id != a.AuthorID {
		a.AuthorID = id
		if len(a.env) == 0 {
			a.env, _ = a.opts.Members.Env(ctx, id)
		}
	}

	landed, err := findLanded(ctx, a.repo, a.target, carrier)
	sentBack := status{state: stateSentBack, reason: carrier.GetLanding().GetReason(), followUp: c.last().GetId()}
	switch {
	case err != nil:
		return status{}, err
	case landed != "":
		return status{state: stateLanded, landed: landed}, nil
	case c.beingMended():
		return sentBack, nil
	case c.last() != carrier && carrier.GetLanding().GetState() == stateSentBack && !a.asked:
		sentBack.reason = fmt.Sprintf("its follow-up ended with no work (%s); `coord land %s` tries again",
			c.last().GetStatus(), a.handle())
		return sentBack, nil
	case a.OnlyCommit != "" && a.OnlyCommit != a.work.GetCommit():
		return waiting("it has been mended since its landing was approved; run `coord land %s`", a.handle()), nil
	}
	return status{}, nil
}

// A merged is the work as it would be on the target.
type merged struct {
	git.Merge

	// changes are what it does to the target, and unresolved the files that still have coord's markers.
	changes    []git.PathChange
	unresolved []string
}

// mergeAndLand takes the work from a merge to the target.
func (a *attempt) mergeAndLand(ctx context.Context) (status, error) {
	// These do not depend on each other, and most of their time is that of starting git.
	var m merged
	var review instructions.Review
	var config git.Config
	var group errgroup.Group
	group.Go(func() (err error) {
		m, err = a.merge(ctx)
		return err
	})
	group.Go(func() (err error) {
		review, err = a.opts.Ledger.Review(ctx, a.repo, a.target.Tip, a.work, a.AuthorID)
		if err == nil {
			config, err = a.repo.AsUser.Config(ctx)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return status{}, err
	}

	switch {
	case m.Clean && len(m.changes) == 0:
		return a.recordAsLanded(ctx, a.target.Tip, a.work.GetCommit())
	case review.Summary != "" && !a.Force:
		reason := fmt.Sprintf("instructions on %s have changed since it was done (%s); it lands once its author "+
			"has seen them, or with `coord land --force %s`", a.Onto, review.Summary, a.handle())
		return status{state: stateHeld, reason: reason, detail: asDetail(review.Diff)}, nil
	case !m.Clean:
		return sendBackFiles("it conflicts with "+a.Onto, m.Conflicts), nil
	case len(m.unresolved) > 0:
		return sendBackFiles("it still has conflict markers", m.unresolved), nil
	}
	if need := a.needOfEnv(config); need != "" && len(a.env) == 0 {
		return waiting("%s needs the environment of whoever asked, which was lost with the daemon or the agent; "+
			"run `coord land %s`", need, a.handle()), nil
	}
	return a.commitAndLand(ctx, m, config, review.ContextHash)
}

// merge applies the work to the target.
func (a *attempt) merge(ctx context.Context) (m merged, err error) {
	base := a.work.GetBase()
	commit := a.work.GetCommit()
	switch {
	case base == a.target.Tip:
		m.Merge = git.Merge{Tree: commit + "^{tree}", Clean: true}
	case a.repo.Git.IsAncestor(ctx, commit, a.target.Tip):
		m.Clean = true // It was merged by hand, and what the target has done to it since then stands.
		return m, nil
	default:
		m.Merge, err = a.repo.Apply(ctx, a.target.Tip, base, commit)
		if err != nil || !m.Clean {
			return m, err
		}
	}

	m.changes, err = a.repo.Git.Changes(ctx, a.target.Tip, m.Tree)
	if err != nil || len(m.changes) == 0 {
		return m, err
	}
	m.unresolved, err = a.repo.Unresolved(ctx, base, commit)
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
	case result.Outcome == check.Failed:
		reason := "the check fails once it is merged with " + a.Onto
		return status{state: stateSentBack, reason: reason, detail: asDetail(result.Output)}, nil
	}
	outcome := waiting("%s; `coord land %s` tries again", strings.TrimSuffix(result.Reason, "."), a.handle())
	outcome.detail = asDetail(result.Output)
	return a.stalled(outcome), nil
}

// stalled keeps later attempts from repeating what led to an outcome.
func (a *attempt) stalled(outcome status) status {
	a.stall = stall{conditions: a.conditions(), outcome: outcome}
	return outcome
}
