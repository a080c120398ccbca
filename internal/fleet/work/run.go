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
func (h *holder) startRun(task *coordv1.Task, req *coordv1.UpdateTaskRequest) *run {
	r := &run{holderID: h.id, taskID: task.GetId(), work: task.GetWork(), env: h.env, request: req}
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
	case holderOf(task) != h.id:
		return h.settle(ctx, rec, task)
	}

	state := task.GetCheck().GetState()
	isUndecided := rec.Completion.Pending && (state == checkRunning || state == checkNeedsPerson)
	if isUndecided && s.runs.find(holderID, taskID) == nil {
		h.startRun(task, nil)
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

// awaitRun returns a task once its check has decided, or the wait is over.
func (s *Service) awaitRun(ctx context.Context, r *run, wait time.Duration, note string) (*coordv1.Task, error) {
	select {
	case <-r.released:
	case <-time.After(wait):
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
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

// perform runs the check, and acts on its result. A check that lacks trust runs once it has that.
func (s *Service) perform(ctx context.Context, r *run) error {
	for {
		trustChanged := s.runs.nextTrustChange()
		_, refusal := settings.ReadLand(ctx, s.opts.Trust, r.work.GetRepository())
		if errcode.Of(refusal) != errcode.Refused {
			return s.checkAndDecide(ctx, r)
		}

		err := s.whileCurrent(ctx, r, func(h *holder, rec *record, task *coordv1.Task) error {
			if r.decided {
				return nil
			}
			reason := fmt.Sprintf("The check cannot run: %v.", refusal)
			_, err := h.reportFailure(ctx, rec, task, nil, check.Result{Outcome: check.NeedsPerson, Reason: reason})
			r.decided = err == nil
			return err
		})
		if err != nil {
			return err
		}
		r.release()

		select {
		case <-trustChanged:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Service) checkAndDecide(ctx context.Context, r *run) error {
	defer s.opts.Hold()()
	err := s.whileCurrent(ctx, r, func(h *holder, _ *record, task *coordv1.Task) (err error) {
		if r.decided {
			_, err = h.reportRunning(ctx, task, nil)
		}
		r.decided = err != nil
		return err
	})
	if err != nil {
		return err
	}

	result, err := s.runCheck(ctx, r)
	if err != nil {
		return err
	}
	return s.whileCurrent(ctx, r, func(h *holder, rec *record, task *coordv1.Task) error {
		err := h.decide(ctx, r, rec, task, result)
		r.decided = err == nil
		return err
	})
}

func (s *Service) runCheck(ctx context.Context, r *run) (check.Result, error) {
	if r.env == nil {
		const reason = "The check cannot run, since the environment that it needs is lost or was never sent."
		return check.Result{Outcome: check.NeedsPerson, Reason: reason}, pause(ctx, s.graceFor(r))
	}
	return s.opts.Checks.Run(ctx, check.Request{
		Repository: workspace.RepositoryOf(r.work.GetRepository()),
		Commit:     r.work.GetCommit(),
		Without:    r.work.GetBase(),
		Env:        r.env,
	})
}

// graceFor returns how long a run without an environment waits for a retry that brings one.
func (s *Service) graceFor(r *run) time.Duration {
	if r.request != nil {
		return 0
	}
	return s.opts.RetryGrace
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
	rec.Completion.Pending = false
	if result.Outcome != check.Passed {
		_, err := h.reportFailure(ctx, rec, task, nil, result)
		return err
	}

	req := proto.CloneOf(r.request)
	if req == nil {
		req = &coordv1.UpdateTaskRequest{Id: r.taskID, Status: completed, Result: task.GetResult(), Note: task.GetNote()}
	}
	// The caller's process or session may have ended by now.
	req.Caller = &coordv1.Caller{AgentId: h.id, Key: rec.Completion.Key}
	req.ContextHash = rec.Completion.ContextHash
	req.Work = r.work
	req.Landed = rec.Completion.Landed
	req.Check = &coordv1.Check{State: checkPassed, Failures: task.GetCheck().GetFailures()}
	_, refusal := h.finish(ctx, rec, req, r.env)
	if refusal == nil || isUnreachable(refusal) || ctx.Err() != nil {
		return refusal
	}

	reason := fmt.Sprintf("The check has passed, but the task could not complete: %v. Complete it again.", refusal)
	_, err := h.handBack(ctx, rec, nil, &coordv1.Check{State: checkFailed, Reason: reason, Failures: req.GetCheck().GetFailures()})
	return err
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
	if task.GetWork() == nil {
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
		if state.GetFailures() <= maxReturns {
			state.State = checkFailed
		} else {
			state.Reason = fmt.Sprintf("The work has failed %d times. %s", state.GetFailures(), result.Reason)
		}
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
