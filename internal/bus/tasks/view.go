package tasks

// This file shows a task to callers, in three levels of detail. Each view fills in more
// fields of the task's own message, and returns that.

import (
	"context"
	"strings"

	"github.com/agentcoord/coord/internal/bus/approvals"
	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/rpc/seen"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// GetTask implements [coordv1.DRPCTaskServiceServer].
func (s *Service) GetTask(ctx context.Context, req *coordv1.GetTaskRequest) (*coordv1.GetTaskResponse, error) {
	var view *coordv1.Task
	timedOut, err := s.ws.Await(ctx, req.GetWaitMs(), func(q store.Querier) (string, error) {
		t, err := findTask(q, req.GetId())
		if err != nil {
			return "", err
		}
		if err := t.loadReceipt(q); err != nil {
			return "", err
		}
		view, err = t.fullView(q, failureCache{})
		if err != nil {
			return "", err
		}
		view.Unclaimable, err = newTakers(q).whyNone(t)
		return t.topicToAwait(), err
	})
	return &coordv1.GetTaskResponse{Task: view, TimedOut: timedOut}, err
}

// topicToAwait returns the topic that tells of the task's next change, or "" if a wait
// for it is over: it has ended, or cannot since a dependency has failed. The task must
// have its receipt and its obstacles loaded.
func (t *task) topicToAwait() string {
	switch {
	case t.Receipt == receiptQueued:
		return audit.Topic // Each read of a message is an event in the audit trail.
	case t.hasEnded() || len(t.FailedDependencies) > 0:
		return ""
	default:
		return taskTopic(t.Id)
	}
}

// briefView returns what the task's own row says.
func (t *task) briefView() *coordv1.Task {
	t.Priority = t.priority()
	t.ContextChanged = t.hasContextChanged()
	t.Parties = &coordv1.TaskParties{
		SenderId:       t.senderID,
		SenderIsPerson: t.senderIsPerson,
		TargetId:       t.targetID,
		HolderId:       t.holderID,
		FormerHolderId: t.formerHolderID,
		DeclinedIds:    strings.Fields(t.placement.declinedIDs),
	}
	return t.Task
}

// viewWithObstacles adds to [task.briefView] what can keep a task from going on: its
// failed dependencies and its requests for approval.
func (t *task) viewWithObstacles(q store.Querier, failures failureCache) (*coordv1.Task, error) {
	var err error
	t.FailedDependencies, err = failures.failedDependencies(q, t)
	if err != nil {
		return nil, err
	}
	t.Approvals, err = approvals.OfTask(q, t.Id)
	if err != nil {
		return nil, err
	}
	return t.briefView(), nil
}

// fullView returns all that is known of the task.
func (t *task) fullView(q store.Querier, failures failureCache) (*coordv1.Task, error) {
	var payload, taskContext, result string
	row := q.Row(`SELECT description, payload, context, result FROM task_bodies WHERE ws = $1 AND seq = $2`, t.seq)
	err := row.Scan(&t.Description, &payload, &taskContext, &result)
	if err != nil {
		return nil, err
	}
	t.Payload = optionalJSON(payload)
	t.Context = optionalJSON(taskContext)
	t.Result = optionalJSON(result)

	if err := t.loadLongWork(q); err != nil {
		return nil, err
	}
	t.DependsOn, err = dependencyIDs(q, t.Id)
	if err != nil {
		return nil, err
	}
	return t.viewWithObstacles(q, failures)
}

// checkSeen refuses a caller that saw the task otherwise than it is now.
func (t *task) checkSeen(q store.Querier, c *coordv1.Caller) error {
	if !seen.IsStated(c) {
		return nil
	}
	current, err := findTask(q, t.Id) // A view fills in the task that it shows, so this takes a copy.
	if err != nil {
		return err
	}
	view, err := current.fullView(q, failureCache{})
	if err != nil {
		return err
	}
	return seen.Check(c, "the task", view)
}

func (t *task) priority() string { return priorities()[t.rank] }

// hasContextChanged reports whether the task is known to have been done under other
// context files than those under which it was written.
func (t *task) hasContextChanged() bool {
	return t.ContextHash != "" && t.DoneContextHash != "" && t.ContextHash != t.DoneContextHash
}

func optionalJSON(text string) *coordv1.Json {
	if text == "" {
		return nil
	}
	return &coordv1.Json{Text: text}
}
