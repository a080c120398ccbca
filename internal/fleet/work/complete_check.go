package work

// This file decides whether a completion goes through at once, is stopped, or has to wait for the check.

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/access"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// hasCheck reports whether the repository has a check, or has settings that cannot be read and may name one.
func (c *completeCall) hasCheck(ctx context.Context) bool {
	land, err := settings.PeekLand(ctx, workspace.RepositoryOf(c.rec.Checkout))
	return err != nil || len(land.Check) > 0
}

func (c *completeCall) skipsCheck() bool { return c.update.req.GetForce() && c.who.GetPerson() }

// handleUnsaved decides on a completion whose work could not be saved.
func (c *completeCall) handleUnsaved(ctx context.Context, cause error) error {
	if ctx.Err() != nil || isUnreachable(cause) {
		return cause
	}
	// Outside the fleet, git is no condition for completing a task, unless there is a check or work to carry.
	if c.skipsCheck() || (!c.isMember() && !c.rec.Unmerged && !c.hasCheck(ctx)) {
		if err := c.completeNow(ctx, saved{}); err != nil {
			return err
		}
		c.task.CodeNote = fmt.Sprintf("Its work could not be recorded: %v.", cause)
		return nil
	}
	return errcode.Refused.Errorf("the work of task %s cannot be recorded: %w", c.rec.TaskID, cause)
}

// completeOrCheck goes on with work that has been saved.
func (c *completeCall) completeOrCheck(ctx context.Context, result saved) (*checkRun, error) {
	if c.rec.LacksCarried && c.task.GetFollows() != "" && len(result.files) == 0 {
		// The work that was sent back would count as landed, though nothing of it had.
		return nil, errcode.Refused.Errorf("task %s goes on with work that is not in this repository, and has none of "+
			"its own; fetch and merge that work, or release the task", c.rec.TaskID)
	}
	if c.skipsCheck() || c.rec.Saved.Commit == "" {
		return nil, c.completeNow(ctx, result)
	}
	if c.isMember() && !result.onlyEdits && len(result.files) > 0 {
		if err := worktree.CheckSecrets(ctx, c.worktree(ctx).Git, c.rec.Saved.Base, c.rec.Saved.Commit); err != nil {
			return nil, err
		}
	}
	marked, err := c.findMarkers(ctx, result)
	if err != nil {
		return nil, err
	}
	needsCheck := len(result.files) > 0 && c.hasCheck(ctx)

	switch {
	case len(marked) == 0 && !needsCheck:
		return nil, c.completeNow(ctx, result)
	case c.update.req.GetForce():
		return nil, access.SkipCheck.Check(access.Caller{})
	case len(marked) > 0:
		reason := "conflict markers are left in " + listPaths(marked) + "; resolve them, and complete the task again"
		return nil, c.reject(ctx, result.work, check.Result{Outcome: check.Failed, Reason: reason})
	}
	return c.startCheck(ctx, result)
}

// findMarkers returns the files that still have the markers of a clash that was handed over.
func (c *completeCall) findMarkers(ctx context.Context, result saved) ([]string, error) {
	hasMerged := c.isMember() && len(c.rec.Foreign)+len(c.rec.Clashes) > 0
	if !hasMerged && c.rec.Carried.isEmpty() {
		return nil, nil
	}
	r := openRepo(ctx, c.env, c.rec.Checkout)
	target, err := r.findTarget(ctx, c.rec.Target)
	if err != nil {
		return nil, err
	}
	// The markers of a clash between dependencies are in the task's base, and so in no change of its own.
	marked, err := r.Unresolved(ctx, cmp.Or(target.Tip, c.member.Base, c.rec.Saved.Base), c.rec.Saved.Commit)
	return slices.DeleteFunc(marked, func(path string) bool {
		return !slices.Contains(c.rec.Clashes, path) && !slices.Contains(result.files, path)
	}), err
}

// completeNow completes the task without a check.
func (c *completeCall) completeNow(ctx context.Context, result saved) (err error) {
	c.update.req.Work = result.work
	c.update.req.Landed = result.landed
	task, err := c.finish(ctx, c.rec, c.update.req, nil)
	if err == nil {
		c.task = task
		c.runs.stop(c.id, c.rec.TaskID)
	}
	return err
}

// reject keeps the task open, as a check does that has not passed.
func (c *completeCall) reject(ctx context.Context, work *coordv1.Work, result check.Result) (err error) {
	if err := c.updateAsInProgress(ctx); err != nil {
		return err
	}
	c.runs.stop(c.id, c.rec.TaskID)
	c.rec.Completion = completion{Key: c.update.req.GetCaller().GetKey()}
	c.task, err = c.reportFailure(ctx, c.rec, c.task, work, result)
	return err
}

// startCheck stores all that a later daemon would need, and starts the check.
func (c *completeCall) startCheck(ctx context.Context, result saved) (_ *checkRun, err error) {
	if err := c.updateAsInProgress(ctx); err != nil {
		return nil, err
	}
	// From here on the bus must not be left with a check that nobody runs.
	ctx = context.WithoutCancel(ctx)

	req := c.update.req
	c.rec.Completion = completion{
		Key:         req.GetCaller().GetKey(),
		ContextHash: req.GetContextHash(),
		Landed:      result.landed,
		Pending:     true,
		Awaited:     c.byHolder && c.update.wait > 0,
	}
	if c.state.Current == c.rec.TaskID {
		c.state.Current = ""
	}
	if err := c.put(ctx, c.rec); err != nil {
		return nil, err
	}
	c.task, err = c.reportRunning(ctx, c.task, result.work)
	if err != nil {
		return nil, err
	}

	// An agent that asks again, with nothing changed, must not make a long check start over.
	if running := c.runs.find(c.id, c.rec.TaskID); !c.who.GetPerson() && running.isChecking(result.work) {
		running.request = req
		return running, nil
	}
	return c.startRun(c.rec, c.task, req), nil
}
