package landing

// This file begins an attempt, and finds how much of it is left to do.

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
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
	asked  bool
	cached cachedOutcome

	repo   change.Repo
	target change.Target
	land   settings.Land
	// tasks is empty for work that belongs to no task. Otherwise it ends with the one that has the work.
	tasks chain
	work  *coordv1.Work
	// reportOn is the id of that one.
	reportOn string
}

// A cachedOutcome is one that is costly to reach, and that will stand until someone acts.
// The work is not tried again until they have, or something has changed.
type cachedOutcome struct {
	// conditions stands for the target, the work, the settings and whether there is an environment.
	conditions string
	outcome    status
}

// run returns the entry's new status. That is queued if the target moved meanwhile.
func (a *attempt) run(ctx context.Context) status {
	outcome, err := a.try(ctx)
	if err != nil {
		outcome = waiting("%v", err)
	}
	if outcome.state == stateLanded {
		a.removeSpentBranch(ctx)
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
	if a.cached.conditions == a.conditions() {
		return a.cached.outcome, nil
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

func (a *attempt) conditions() string {
	return fmt.Sprint(a.target.Tip, a.work.GetCommit(), a.settingsHash(), len(a.env) > 0)
}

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

	landed, err := a.repo.FindLanded(ctx, a.target, carrier.GetId(), carrier.GetLanded())
	sentBack := status{state: stateSentBack, reason: carrier.GetLanding().GetReason(), followUp: c.last().GetId()}
	switch {
	case err != nil:
		return status{}, err
	case landed != "":
		return status{state: stateLanded, landed: landed}, nil
	case a.Force:
	case c.beingMended():
		return a.unlessMergedByHand(ctx, sentBack)
	case c.last() != carrier && carrier.GetLanding().GetState() == stateSentBack && !a.asked:
		sentBack.reason = fmt.Sprintf("its follow-up ended with no work (%s); `coord land %s` tries again",
			c.last().GetStatus(), a.handle())
		return sentBack, nil
	case a.OnlyCommit != "" && a.OnlyCommit != a.work.GetCommit():
		return waiting("it has been mended since its landing was approved; run `coord land %s`", a.handle()), nil
	}
	return status{}, nil
}

// cacheOutcome keeps later attempts from repeating what led to an outcome.
func (a *attempt) cacheOutcome(outcome status) status {
	a.cached = cachedOutcome{conditions: a.conditions(), outcome: outcome}
	return outcome
}
