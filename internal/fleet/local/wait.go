package local

// This file finds what a task that an agent holds is waiting for.

import (
	"context"
	"fmt"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A waitState is how a task stands towards the people and agents that its holder has turned to.
type waitState struct {
	// waitsFor is an [asideTask.Reason]. It is empty if the next move is the holder's.
	waitsFor string
	// waitsForOldRequest says that all it waits for is a request from before its claim. That keeps the fleet
	// from completing it, but is most likely about another task, so the holder is still reminded.
	waitsForOldRequest bool
	// responses counts the decisions, outcomes and failed checks that the holder has had since its claim.
	responses int
}

func isChecking(task *coordv1.Task) bool { return task.GetCheck().GetState() == "running" }

func needsPerson(task *coordv1.Task) bool { return task.GetCheck().GetState() == "needs_person" }

// waitReasonOf returns what the task itself says that it waits for, as an [asideTask.Reason], or "".
func waitReasonOf(task *coordv1.Task) string {
	switch {
	case task.GetStatus() == "pending_approval":
		return "waits for an approval"
	case task.GetStatus() == "blocked":
		return "is blocked"
	case needsPerson(task):
		return "has a check that needs the person"
	}
	return ""
}

// findWaitState finds how a task stands, and has the worker woken when what it waits for may have
// changed. What the holder has asked of others counts only if turnsAreSeen, since it is
// the end of a turn that says that the holder is waiting for them.
func (w *worker) findWaitState(ctx context.Context, task *coordv1.Task, turnsAreSeen bool) (waitState, error) {
	state := waitState{waitsFor: waitReasonOf(task), responses: int(task.GetCheck().GetFailures())}
	if state.waitsFor != "" || !turnsAreSeen {
		return state, nil
	}
	if err := w.addSentTasks(ctx, task, &state); err != nil || state.waitsFor != "" {
		return state, err
	}
	err := w.addRequests(ctx, task, &state)
	return state, err
}

// addRequests adds the holder's requests for approval to state, whether or not they name the task.
func (w *worker) addRequests(ctx context.Context, task *coordv1.Task, state *waitState) error {
	undecided, err := w.requestsOf(ctx, task.GetAssignedAgent(), "pending", 0)
	if err != nil {
		return err
	}
	if len(undecided) > 0 {
		newest := undecided[0]
		state.waitsFor = fmt.Sprintf("waits for the decision on request %.8s", newest.GetId())
		state.waitsForOldRequest = newest.GetCreatedAt() < task.GetClaimedAt()
		w.watchEvents(ctx, &coordv1.AuditFilter{Action: "approval"})
	}

	sinceClaim, err := w.requestsOf(ctx, task.GetAssignedAgent(), "", task.GetClaimedAt())
	state.responses += len(sinceClaim)
	return err
}

// findRejection returns a rejected request that names the task, or that its holder has made since
// the claim without naming any. It returns nil if there is none.
func (f *Fleet) findRejection(ctx context.Context, task *coordv1.Task) (*coordv1.Approval, error) {
	resp, err := f.approvals.ListApprovals(ctx, &coordv1.ListApprovalsRequest{Status: "rejected", TaskId: task.GetId()})
	if err != nil {
		return nil, err
	}
	if named := resp.GetApprovals(); len(named) > 0 {
		return named[0], nil
	}
	sinceClaim, err := f.requestsOf(ctx, task.GetAssignedAgent(), "rejected", task.GetClaimedAt())
	for _, request := range sinceClaim {
		if request.GetTaskId() == "" {
			return request, nil
		}
	}
	return nil, err
}

// requestsOf returns the requests that an agent has made since a time, newest first. An empty
// status stands for all.
func (f *Fleet) requestsOf(ctx context.Context, name, status string, since int64) ([]*coordv1.Approval, error) {
	var requests []*coordv1.Approval
	req := &coordv1.ListApprovalsRequest{Status: status}
	for {
		resp, err := f.approvals.ListApprovals(ctx, req)
		for _, request := range resp.GetApprovals() {
			if request.GetCreatedAt() < since {
				return requests, nil // The list has the newest first.
			}
			if request.GetRequester() == name {
				requests = append(requests, request)
			}
		}
		if resp.GetNextPage() == "" {
			return requests, err
		}
		req.Page = resp.GetNextPage()
	}
}

// addSentTasks adds the tasks that the holder has sent since its claim to state.
func (w *worker) addSentTasks(ctx context.Context, task *coordv1.Task, state *waitState) error {
	sent, err := w.tasksSentBy(ctx, task.GetAssignedAgent(), task.GetClaimedAt())
	if err != nil {
		return err
	}
	for _, other := range sent {
		if other.GetCompletedAt() != 0 {
			state.responses++
			continue
		}
		// To wait for a task that comes after this one would be to wait for ever.
		comesAfter, err := w.dependsOn(ctx, other.GetId(), task.GetId())
		if err != nil {
			return err
		}
		if !comesAfter {
			state.waitsFor = fmt.Sprintf("waits for task %.8s, which it sent", other.GetId())
			w.watchEvents(ctx, &coordv1.AuditFilter{TaskId: other.GetId()})
			return nil
		}
	}
	return nil
}

// tasksSentBy returns the tasks that an agent has sent since a time.
func (f *Fleet) tasksSentBy(ctx context.Context, name string, since int64) ([]*coordv1.Task, error) {
	var sent []*coordv1.Task
	for task, err := range fleet.EachTask(ctx, f.tasks, &coordv1.ListTasksRequest{Source: name}) {
		if err != nil {
			return nil, err
		}
		if task.GetCreatedAt() < since {
			break
		}
		sent = append(sent, task)
	}
	return sent, nil
}

// dependsOn reports whether a task is the needed one, or is blocked by it, directly or through others.
func (f *Fleet) dependsOn(ctx context.Context, id, neededID string) (bool, error) {
	seen := map[string]bool{id: true}
	for queue := []string{id}; len(queue) > 0 && !seen[neededID]; queue = queue[1:] {
		task, err := f.getTask(ctx, queue[0])
		if err != nil {
			return false, err
		}
		if task.GetCompletedAt() != 0 {
			continue
		}
		for _, dependency := range task.GetDependsOn() {
			if !seen[dependency] {
				seen[dependency] = true
				queue = append(queue, dependency)
			}
		}
	}
	return seen[neededID], nil
}
