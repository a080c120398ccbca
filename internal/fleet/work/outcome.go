package work

// This file acts on the result of a check.

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxReturns is how many times a failed check goes back to the holder, before it goes to the person.
const maxReturns = 3

// decide completes a task whose check has passed, and otherwise says whose turn it is.
func (h *holder) decide(ctx context.Context, r *checkRun, rec *record, task *coordv1.Task, result check.Result) error {
	rec.Completion.Pending = h.runsAgain(h.id, result)
	if result.Outcome != check.Passed {
		_, err := h.reportFailure(ctx, rec, task, nil, result)
		return err
	}

	passed := &coordv1.Check{State: checkPassed, Output: result.Output, Failures: task.GetCheck().GetFailures()}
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
func (r *checkRun) finalRequest(rec *record, task *coordv1.Task) *coordv1.UpdateTaskRequest {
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
func (h *holder) finish(
	ctx context.Context, rec *record, req *coordv1.UpdateTaskRequest, checkEnv proc.Env,
) (*coordv1.Task, error) {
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
	if result.LacksEnv && h.isMember() {
		state.Reason += fmt.Sprintf("; it runs after `coord fleet restart %s`", h.member.Name)
	}
	if state.GetState() == checkNeedsPerson && !result.Untrusted {
		state.Reason += fmt.Sprintf("; a person can check again with `coord task done %s`, "+
			"or skip the check with --force", shortID(task))
	}
	return h.handBack(ctx, rec, work, state)
}

// handBack reports a check that has not passed. A holder that is to mend its work goes on with that task.
func (h *holder) handBack(
	ctx context.Context, rec *record, work *coordv1.Work, state *coordv1.Check,
) (*coordv1.Task, error) {
	task, err := h.report(ctx, rec.TaskID, work, state)
	if err != nil {
		return nil, err
	}
	if state.GetState() == checkFailed && h.state.Current == "" {
		h.state.Current = rec.TaskID
	}
	return task, h.put(ctx, rec)
}
