package work

// This file has a completion from the start of its check to its outcome.

import (
	"cmp"
	"context"
	"math"

	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// startRun starts the check of a task whose work is on the bus.
func (h *holder) startRun(rec *record, task *coordv1.Task, req *coordv1.UpdateTaskRequest) *checkRun {
	r := &checkRun{
		holderID:   h.id,
		taskID:     rec.TaskID,
		repository: workspace.RepositoryOf(rec.Checkout),
		work:       task.GetWork(),
		env:        h.env,
		request:    req,
	}
	r.decided = task.GetCheck().GetState() == checkNeedsPerson
	s := h.Service
	s.runs.start(r, func(ctx context.Context) {
		awaitWatch := inBackground(func() { s.stopWhenOver(ctx, r) })
		s.warn(ctx, "cannot finish the check of a task", s.perform(ctx, r))
		r.cancel()
		awaitWatch()
	})
	return r
}

// resume goes on with a record that the last daemon left.
func (s *Service) resume(ctx context.Context, holderID, taskID string) error {
	h, err := s.lockHolder(ctx, holderID, nil)
	if err != nil {
		return err
	}
	defer h.unlock()
	rec, task, err := h.load(ctx, taskID)
	switch {
	case err != nil || rec == nil:
		return err
	case h.isMember() && task.GetStatus() == pending:
		return nil // It has begun, and the fleet is about to claim it.
	case h.isMember() && holderOf(task) != h.id:
		return h.settle(ctx, rec, task)
	case holderOf(task) != h.id:
		return h.forget(ctx, taskID) // Nobody knows which of the checkout's commits were made for it.
	}

	state := task.GetCheck().GetState()
	isUndecided := rec.Completion.Pending && state != "" && state != checkFailed
	if isUndecided && s.runs.find(holderID, taskID) == nil {
		h.startRun(rec, task, nil)
	}
	return nil
}

// load returns a record and its task, each of which can be nil.
func (h *holder) load(ctx context.Context, taskID string) (*record, *coordv1.Task, error) {
	rec, err := h.findRecord(ctx, h.id, taskID)
	if err != nil || rec == nil {
		return nil, nil, err
	}
	task, err := h.findTask(ctx, taskID)
	return rec, task, err
}

// endToolCall has a failure go by message from now on. It waits for a decision that is under way, since
// that may count on this call to show it.
func (s *Service) endToolCall(ctx context.Context, r *checkRun) {
	r.toolCalls.Add(-1)
	if unlock, err := s.holders.lock(ctx, r.holderID); err == nil {
		unlock()
	}
}

// taskAfterWait returns a run's task as it is now. It fails if the run was stopped with no outcome.
func (s *Service) taskAfterWait(ctx context.Context, r *checkRun, timedOut bool) (*coordv1.Task, error) {
	if !timedOut {
		// Whoever has stopped the run may be about to tell the bus why.
		unlock, err := s.holders.lock(ctx, r.holderID)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}

	resp, err := s.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: r.taskID})
	task := resp.GetTask()
	if !timedOut && task.GetCheck().GetState() == checkRunning && s.runs.find(r.holderID, r.taskID) == nil {
		return nil, errcode.Refused.Errorf("the check of task %s was stopped, as it is when its holder is deleted; "+
			"see `coord task show %[1]s`", shortID(task))
	}
	return task, err
}

// stopWhenOver ends a run whose task is ended on another machine, as by a cancel.
func (s *Service) stopWhenOver(ctx context.Context, r *checkRun) {
	var resp *coordv1.GetTaskResponse
	err := untilReachable(ctx, func() (err error) {
		resp, err = s.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: r.taskID, WaitMs: math.MaxInt32})
		return err
	})
	if err != nil || !hasEnded(resp.GetTask()) {
		return
	}
	err = s.whileCurrent(ctx, r, func(*holder, *record, *coordv1.Task) error { return nil })
	s.warn(ctx, "cannot record the work of a task that is over", err)
}

// perform runs the check, and acts on its result. A check that cannot run yet runs again once it can.
func (s *Service) perform(ctx context.Context, r *checkRun) error {
	if !r.decided {
		if isOver, err := s.checkAndDecide(ctx, r); err != nil || isOver {
			return err
		}
	}
	r.release()
	return s.restartOnceItCanRun(ctx, r)
}

// runsAgain reports whether a check has only lacked what can come later: trust, or the environment of a member.
func (s *Service) runsAgain(holderID string, result check.Result) bool {
	_, isMember := s.opts.Members.ByID(holderID)
	return result.Untrusted || (result.LacksEnv && isMember)
}

// restartOnceItCanRun replaces a run with a new one, for which callers can wait again.
func (s *Service) restartOnceItCanRun(ctx context.Context, r *checkRun) error {
	hasEnv := func() bool {
		_, isMember := s.opts.Members.ByID(r.holderID)
		return r.env != nil || !isMember || s.hasGainedEnv(ctx, r)
	}
	isTrusted := func() bool {
		_, err := settings.ReadLand(ctx, s.opts.Trust, r.repository)
		return errcode.Of(err) != errcode.Refused
	}
	if err := s.trustChanges.await(ctx, isTrusted); err != nil {
		return err
	}
	if err := s.memberChanges.await(ctx, hasEnv); err != nil {
		return err
	}

	return s.whileCurrent(ctx, r, func(h *holder, rec *record, task *coordv1.Task) error {
		task, err := h.reportRunning(ctx, task, nil)
		if err != nil {
			return err
		}
		if r.env != nil {
			h.env = r.env
		}
		h.startRun(rec, task, r.request)
		return nil
	})
}

// hasGainedEnv reports whether a run has no environment, and its holder has been restarted with one.
func (s *Service) hasGainedEnv(ctx context.Context, r *checkRun) bool {
	if _, isMember := s.opts.Members.ByID(r.holderID); r.env != nil || !isMember {
		return false
	}
	env, _ := s.opts.Members.Env(ctx, r.holderID) // It has none while its supervisor does not run.
	return len(env) > 0
}

// checkAndDecide reports whether the run is over, as opposed to being started again.
func (s *Service) checkAndDecide(ctx context.Context, r *checkRun) (isOver bool, _ error) {
	release := s.opts.Hold()
	defer release()
	if r.env == nil && r.request == nil {
		// A caller that was waiting for the last daemon brings its environment to this one.
		if err := retry.Sleep(ctx, s.opts.RetryGrace); err != nil || s.hasGainedEnv(ctx, r) {
			return false, err
		}
	}

	result, err := s.opts.Checks.Run(ctx, check.Request{
		Repository: r.repository,
		Commit:     r.work.GetCommit(),
		Without:    r.work.GetBase(),
		Env:        r.env,
	})
	if err != nil {
		return false, err
	}
	return !s.runsAgain(r.holderID, result), s.whileCurrent(ctx, r, func(h *holder, rec *record, task *coordv1.Task) error {
		err := h.decide(ctx, r, rec, task, result)
		r.decided = err == nil
		return err
	})
}

// whileCurrent calls fn with the run's holder locked, and again if a hub is away. It does not if the run
// has been stopped. If the holder has lost the task, it settles the record instead, which stops the run.
func (s *Service) whileCurrent(ctx context.Context, r *checkRun, fn func(*holder, *record, *coordv1.Task) error) error {
	return untilReachable(ctx, func() error {
		h, err := s.lockHolder(ctx, r.holderID, r.env)
		if err != nil {
			return err
		}
		defer h.unlock()
		rec, task, err := h.load(ctx, r.taskID)
		switch {
		case err != nil:
			return err
		case rec == nil || s.runs.find(r.holderID, r.taskID) != r:
			r.cancel()
			return context.Canceled
		case holderOf(task) != h.id:
			s.announceIfOwn(r, task)
			return cmp.Or(h.settle(context.WithoutCancel(ctx), rec, task), context.Canceled)
		}
		return fn(h, rec, task)
	})
}

// announceIfOwn is for a completion that reached a hub, whose answer was lost.
func (s *Service) announceIfOwn(r *checkRun, task *coordv1.Task) {
	if task.GetStatus() == completed && rangeOf(task.GetWork()) == rangeOf(r.work) {
		s.announce(task, r.env)
	}
}
