package landing

// This file moves a target to a candidate.
//
// The candidate is stored first. Then the branch is locked, the files of its checkouts change, and
// the branch moves. So after a kill, either the candidate is on the target and has landed, or the
// same steps can be taken again: changing the files a second time does nothing.

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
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
			outcome.reason = a.warnOfSubmodules(ctx, changes)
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
	var checkouts []checkout
	var obstacle string
	var landedRecord git.RefUpdate
	var group errgroup.Group
	group.Go(func() (err error) {
		checkouts, obstacle, err = a.inspectCheckouts(ctx, c, changes)
		return err
	})
	group.Go(func() (err error) {
		landedRecord, err = a.repo.RecordLanding(ctx, a.target, c.Commit, c.Work)
		return err
	})
	if err := group.Wait(); err != nil {
		return status{}, err
	}
	if obstacle != "" {
		return waiting("%s, and it lands by itself", obstacle), nil
	}

	// A git that is killed leaves its locks behind, so a daemon that is leaving lets these finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), moveTimeout)
	defer cancel()
	var runners []git.Runner
	for _, co := range checkouts {
		runners = append(runners, co.git)
	}
	branch := git.RefUpdate{Name: a.target.Ref(), ID: c.Commit, OldID: c.Tip}
	if err := a.repo.AsUser.FastForward(ctx, "coord: land "+a.label(), runners, branch, landedRecord); err != nil {
		return status{}, a.explainFailedMove(err)
	}
	return status{state: stateLanded, landed: c.Commit}, nil
}

// explainFailedMove adds the way out to an error of git.
func (a *attempt) explainFailedMove(err error) error {
	failure, failed := errors.AsType[*git.Error](err)
	switch {
	case !failed:
		return err
	case failure.Command == "read-tree":
		return fmt.Errorf("the files that have %s checked out cannot follow it (%s); mend that, and it lands by itself. "+
			"`git status` hides edits to files that are marked assume-unchanged or skip-worktree", a.Onto, failure.FirstLine())
	}
	return fmt.Errorf("git cannot move %s (%s); mend that, and it lands by itself", a.Onto, failure.FirstLine())
}

// warnOfSubmodules names a submodule that changes pin to a commit which the person's copy lacks.
// Only the agent's worktree may have that commit, and git cannot tell without the network.
func (a *attempt) warnOfSubmodules(ctx context.Context, changes []git.PathChange) string {
	const submoduleMode = "160000"
	for _, c := range changes {
		if c.Mode != submoduleMode {
			continue
		}
		dir := filepath.Join(settings.MainCheckout(ctx, a.Repository), c.Path)
		gitDir := workspace.GitDirOf(dir)
		if gitDir == "" || a.repo.Git.At(gitDir, dir).ResolveCommit(ctx, c.ID) == "" {
			return fmt.Sprintf("it pins the submodule %s to %.12s, which your copy lacks; if %s made that commit, "+
				"push it from the agent's worktree", nameFiles([]string{c.Path}), c.ID, a.Author)
		}
	}
	return ""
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
