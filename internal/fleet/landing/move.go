package landing

// This file moves a target to a candidate.
//
// The candidate is stored first. Then the branch is locked, the files of its checkouts change, and
// the branch moves. So after a kill, either the candidate is on the target and has landed, or the
// same steps can be taken again: changing the files a second time does nothing.

import (
	"context"
	"time"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/rpc/retry"
)

const (
	// An editor's git status holds the lock of an index for a moment, and is worth waiting for.
	lockRetries = 4
	lockPause   = 250 * time.Millisecond
	// moveTimeout ends a checkout that hangs in a filter.
	moveTimeout = 10 * time.Minute
)

// moveTarget lands a candidate. Changes are what it does to the target, or nil if that is not known.
func (a *attempt) moveTarget(ctx context.Context, c *candidate, changes []git.PathChange) (_ status, err error) {
	if err := a.beginMove(ctx, c); err != nil {
		return status{}, err
	}
	if changes == nil {
		changes, err = a.repo.Git.Changes(ctx, c.Tip, c.Commit)
		if err != nil {
			return status{}, err
		}
	}

	for retries := lockRetries; ; retries-- {
		outcome, err := a.moveOnce(ctx, c, changes)
		if outcome.state == stateLanded {
			return outcome, nil
		}
		if now, readErr := a.repo.Target(ctx, a.Onto); readErr == nil && now.Tip != c.Tip {
			return status{state: stateQueued}, nil
		}
		if err == nil || retries == 0 || retry.Sleep(ctx, lockPause) != nil {
			return outcome, err
		}
	}
}

// beginMove stores the candidate. From then until the attempt ends, a cancel has to wait.
func (a *attempt) beginMove(ctx context.Context, c *candidate) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if a.entry.Candidate != c {
		r := a.entry.record
		r.Candidate = c
		if err := saveRecords(ctx, a.opts.Store, r); err != nil {
			return err
		}
		a.entry.record = r
	}
	a.entry.moving = true
	return nil
}

func (a *attempt) moveOnce(ctx context.Context, c *candidate, changes []git.PathChange) (status, error) {
	checkouts, hindrance, err := a.inspectCheckouts(ctx, c, changes)
	if err != nil {
		return status{}, err
	}
	if hindrance != "" {
		return waiting("%s, and it lands by itself", hindrance), nil
	}
	landedRecord, err := a.repo.RecordLanding(ctx, a.target, c.Commit, c.Work)
	if err != nil {
		return status{}, err
	}

	// A git that is killed leaves its locks behind, so a daemon that is leaving lets these finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), moveTimeout)
	defer cancel()
	updateFiles := func() error {
		for _, co := range checkouts {
			if err := co.advance(ctx, c); err != nil {
				return err
			}
		}
		return nil
	}
	branch := git.RefUpdate{Name: a.target.Ref(), ID: c.Commit, OldID: c.Tip}
	if err := a.repo.AsUser.UpdateRefsAfter(ctx, "coord: land "+a.label(), updateFiles, branch, landedRecord); err != nil {
		return status{}, err
	}
	return status{state: stateLanded, landed: c.Commit}, nil
}

// recordAsLanded is for work that is on the target already, in the commit landed.
func (a *attempt) recordAsLanded(ctx context.Context, landed, work string) (status, error) {
	update, err := a.repo.RecordLanding(ctx, a.target, landed, work)
	if err != nil {
		return status{}, err
	}
	if err := a.repo.Git.UpdateRefs(ctx, "coord: land "+a.label(), update); err != nil {
		return status{}, err
	}

	outcome := status{state: stateLanded, landed: landed}
	if a.Candidate == nil || a.Candidate.Commit != landed {
		outcome.reason = "its change was on " + a.Onto + " already"
	}
	return outcome, nil
}
