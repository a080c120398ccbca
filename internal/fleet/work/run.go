package work

// This file has a completion from the start of its check to its outcome.

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// maxReturns is how many times a failed check goes back to the holder, before it goes to the person.
const maxReturns = 3

// startRun starts the check of a task whose work is on the bus.
func (h *holder) startRun(rec *record, task *coordv1.Task, req *coordv1.UpdateTaskRequest) *run {
	r := &run{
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

// takeUp goes on with a record that the last daemon left.
func (s *Service) takeUp(ctx context.Context, holderID, taskID string) error {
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

// awaitRun returns a task once its check has decided, or the wait is over. The caller has been
// counted among the run's waiters.
func (s *Service) awaitRun(ctx context.Context, r *run, wait time.Duration, note string) (*coordv1.Task, error) {
	select {
	case <-r.released:
	case <-time.After(wait):
	case <-ctx.Done():
	}
	r.waiters.Add(-1)

	resp, err := s.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: r.taskID})
	if err != nil {
		return nil, err
	}
	resp.GetTask().CodeNote = note
	return resp.GetTask(), nil
}

// stopWhenOver ends a run whose task is ended on another machine, as by a cancel.
func (s *Service) stopWhenOver(ctx context.Context, r *run) {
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

// perform runs the check, and acts on its result. A check that lacks trust runs again once it has that.
func (s *Service) perform(ctx context.Context, r *run) error {
	for {
		if r.decided {
			if err := s.awaitTrust(ctx, r); err != nil {
				return err
			}
		}
		result, err := s.checkAndDecide(ctx, r)
		if err != nil || !result.Untrusted {
			return err
		}
		r.release()
	}
}

// awaitTrust returns when the check is trusted, and the bus knows that it is running again.
func (s *Service) awaitTrust(ctx context.Context, r *run) error {
	for {
		trustChanged := s.runs.nextTrustChange()
		if _, err := settings.ReadLand(ctx, s.opts.Trust, r.repository); errcode.Of(err) != errcode.Refused {
			break
		}
		select {
		case <-trustChanged:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return s.whileCurrent(ctx, r, func(h *holder, _ *record, task *coordv1.Task) error {
		r.decided = false
		_, err := h.reportRunning(ctx, task, nil)
		return err
	})
}

func (s *Service) checkAndDecide(ctx context.Context, r *run) (check.Result, error) {
	release := s.opts.Hold()
	defer release()
	result, err := s.runCheck(ctx, r)
	if err != nil {
		return result, err
	}
	return result, s.whileCurrent(ctx, r, func(h *holder, rec *record, task *coordv1.Task) error {
		err := h.decide(ctx, r, rec, task, result)
		r.decided = err == nil
		return err
	})
}

func (s *Service) runCheck(ctx context.Context, r *run) (check.Result, error) {
	if r.env == nil && r.request == nil {
		// A caller that was waiting for the last daemon brings its environment to this one.
		if err := pause(ctx, s.opts.RetryGrace); err != nil {
			return check.Result{}, err
		}
	}
	return s.opts.Checks.Run(ctx, check.Request{
		Repository: r.repository,
		Commit:     r.work.GetCommit(),
		Without:    r.work.GetBase(),
		Env:        r.env,
	})
}

// whileCurrent calls fn with the run's holder locked, and again if a hub is away. It does not if the run
// has been stopped. If the holder has lost the task, it settles the record instead, which stops the run.
func (s *Service) whileCurrent(ctx context.Context, r *run, fn func(*holder, *record, *coordv1.Task) error) error {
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
func (s *Service) announceIfOwn(r *run, task *coordv1.Task) {
	if task.GetStatus() == completed && spanOf(task.GetWork()) == spanOf(r.work) {
		s.announce(task, r.env)
	}
}

// decide completes a task whose check has passed, and otherwise says whose turn it is.
func (h *holder) decide(ctx context.Context, r *run, rec *record, task *coordv1.Task, result check.Result) error {
	rec.Completion.Pending = result.Untrusted
	if result.Outcome != check.Passed {
		_, err := h.reportFailure(ctx, rec, task, nil, result)
		return err
	}

	passed := &coordv1.Check{State: checkPassed, Failures: task.GetCheck().GetFailures()}
	if rec.Completion.Awaited && r.waiters.Load() == 0 {
		tell := &coordv1.ReportWorkRequest{Caller: onBehalfOf(h.id), Id: r.taskID, Check: passed, TellHolder: true}
		if _, err := h.tasks.ReportWork(ctx, tell); err != nil {
			return err
		}
	}

	req := r.finalRequest(rec, task)
	req.Check = passed
	_, refusal := h.finish(ctx, rec, req, r.env)
	if refusal == nil || isUnreachable(refusal) || ctx.Err() != nil {
		return refusal
	}
	_, err := h.handBack(ctx, rec, nil, &coordv1.Check{
		State:    checkFailed,
		Reason:   fmt.Sprintf("the work is sound, but the task could not complete (%v); complete it again", refusal),
		Failures: passed.GetFailures(),
	})
	return err
}

// finalRequest returns the completion as its caller asked for it, so that a retry gets its reply.
func (r *run) finalRequest(rec *record, task *coordv1.Task) *coordv1.UpdateTaskRequest {
	req := proto.CloneOf(r.request)
	if req == nil {
		req = &coordv1.UpdateTaskRequest{Id: r.taskID, Status: completed, Result: task.GetResult(), Note: task.GetNote()}
	}
	// The caller's process or session may have ended by now.
	req.Caller = &coordv1.Caller{AgentId: r.holderID, Key: rec.Completion.Key}
	req.ContextHash = rec.Completion.ContextHash
	req.Work = r.work
	req.Landed = rec.Completion.Landed
	return req
}

// finish completes a task on the bus. CheckEnv is the environment that its check had, if one ran.
func (h *holder) finish(ctx context.Context, rec *record, req *coordv1.UpdateTaskRequest, checkEnv proc.Env) (*coordv1.Task, error) {
	resp, err := h.tasks.UpdateTask(ctx, req)
	if err != nil {
		return nil, err
	}
	h.warn(ctx, "cannot forget a completed task", h.forget(ctx, rec.TaskID))
	h.announce(resp.GetTask(), checkEnv)
	return resp.GetTask(), nil
}

func (s *Service) announce(task *coordv1.Task, checkEnv proc.Env) {
	if task.GetWork() == nil && task.GetFollows() == "" {
		return
	}
	for _, fn := range s.onCompleted {
		fn(proto.CloneOf(task), checkEnv)
	}
}

func (h *holder) reportRunning(ctx context.Context, task *coordv1.Task, work *coordv1.Work) (*coordv1.Task, error) {
	return h.report(ctx, task.GetId(), work, &coordv1.Check{State: checkRunning, Failures: task.GetCheck().GetFailures()})
}

// reportFailure tells the holder or the person that a task has not completed, and returns the task.
func (h *holder) reportFailure(
	ctx context.Context, rec *record, task *coordv1.Task, work *coordv1.Work, result check.Result,
) (*coordv1.Task, error) {
	state := &coordv1.Check{
		State:    checkNeedsPerson,
		Reason:   result.Reason,
		Output:   result.Output,
		Failures: task.GetCheck().GetFailures(),
	}
	if result.Outcome == check.Failed {
		state.Failures++
	}
	switch {
	case result.Outcome == check.Failed && state.GetFailures() <= maxReturns:
		state.State = checkFailed
	case result.Outcome == check.Failed:
		state.Reason = fmt.Sprintf("the work has failed %d times, and its holder is not asked again (%s)",
			state.GetFailures(), result.Reason)
	}
	if state.GetState() == checkNeedsPerson && !result.Untrusted {
		state.Reason += fmt.Sprintf("; a person can check again with `coord task done %s`, "+
			"or skip the check with --force", shortID(task))
	}
	return h.handBack(ctx, rec, work, state)
}

// handBack reports a check that has not passed. A holder that is to mend its work goes on with that task.
func (h *holder) handBack(ctx context.Context, rec *record, work *coordv1.Work, state *coordv1.Check) (*coordv1.Task, error) {
	task, err := h.report(ctx, rec.TaskID, work, state)
	if err != nil {
		return nil, err
	}
	if state.GetState() == checkFailed && h.line.Current == "" {
		h.line.Current = rec.TaskID
	}
	return task, h.put(ctx, rec)
}
