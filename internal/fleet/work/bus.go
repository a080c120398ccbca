package work

// This file has what the service asks of the bus.

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// The statuses of a task.
const (
	pending    = "pending"
	inProgress = "in_progress"
	completed  = "completed"
	failed     = "failed"
	canceled   = "canceled"
)

// The states of a check.
const (
	checkRunning     = "running"
	checkPassed      = "passed"
	checkFailed      = "failed"
	checkNeedsPerson = "needs_person"
)

func hasEnded(task *coordv1.Task) bool {
	status := task.GetStatus()
	return status == completed || status == failed || status == canceled
}

// holderOf returns the id of the agent that holds a task now, or "". The task can be nil.
func holderOf(task *coordv1.Task) string {
	if hasEnded(task) {
		return ""
	}
	return task.GetParties().GetHolderId()
}

// rangeOf returns the commits of a piece of work, which can be nil.
func rangeOf(work *coordv1.Work) commitRange {
	return commitRange{Base: work.GetBase(), Commit: work.GetCommit()}
}

// onBehalfOf returns the caller for one request in an agent's name.
func onBehalfOf(agentID string) *coordv1.Caller {
	return &coordv1.Caller{AgentId: agentID, Key: rand.Text()}
}

// findTask returns a task in full, or nil if it has been pruned.
func (s *Service) findTask(ctx context.Context, id string) (*coordv1.Task, error) {
	resp, err := s.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: id})
	if errcode.Of(err) == errcode.NotFound {
		return nil, nil
	}
	return resp.GetTask(), err
}

// report tells the bus of a task's work, its check or both, and returns the task.
func (h *holder) report(ctx context.Context, id string, work *coordv1.Work, check *coordv1.Check) (*coordv1.Task, error) {
	r := h.runs.find(h.id, id)
	resp, err := h.tasks.ReportWork(ctx, &coordv1.ReportWorkRequest{
		Caller:        onBehalfOf(h.id),
		Id:            id,
		Work:          work,
		Check:         check,
		Person:        h.machine().GetLogin(),
		ShownToHolder: r != nil && r.toolCalls.Load() > 0,
	})
	return resp.GetTask(), err
}

// isUnreachable reports whether a call failed because a hub is away, and so can be made again.
func isUnreachable(err error) bool {
	code := errcode.Of(err)
	return code == errcode.Unavailable || code == errcode.Timeout
}

// untilReachable calls fn again for as long as it fails because a hub is away.
func untilReachable(ctx context.Context, fn func() error) error {
	const longestDelay = 30 * time.Second
	for delay := time.Second / 4; ; delay = min(2*delay, longestDelay) {
		if err := fn(); !isUnreachable(err) {
			return err
		}
		if err := retry.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}
