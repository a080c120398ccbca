package overview

// This file adds the open tasks.

import (
	"context"
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// openStatuses has first those that a [backlog] never keeps.
func openStatuses() []string { return []string{inProgress, "pending_approval", blocked, pending} }

// isWaiting reports whether the tasks in a status wait for their turn, so that there can be very many.
func isWaiting(status string) bool { return status == blocked || status == pending }

// A taskLister returns the tasks in one status, newest first.
type taskLister func(ctx context.Context, status string) ([]*coordv1.Task, error)

// addTasks adds the open tasks, and the concerns that depend on them.
func (s Source) addTasks(ctx context.Context, o *coordv1.Overview, list taskLister) error {
	tasks, err := list.open(ctx)
	if err != nil {
		return err
	}

	causes := s.failuresBehind(ctx, tasks)
	var unclaimable []*coordv1.Task
	for _, task := range tasks {
		o.OpenTasks[task.GetStatus()] = min(o.GetOpenTasks()[task.GetStatus()]+1, MaxTasks)
		o.Concerns = append(o.Concerns, taskConcerns(task, causes)...)
		if w := workOf(o, task.GetAssignedAgent()); w != nil {
			w.Tasks = append(w.Tasks, task)
		}
		if task.GetUnclaimable() != "" {
			unclaimable = append(unclaimable, task)
		}
	}

	addAgentConcerns(o, unclaimable)
	// A follow-up is shown with the work that it carries.
	isFollowUp := func(task *coordv1.Task) bool { return task.GetFollows() != "" }
	o.Concerns = append(o.Concerns, unclaimedConcerns(slices.DeleteFunc(unclaimable, isFollowUp))...)
	return nil
}

// open returns each open task once, also if it has moved on between two lists.
func (list taskLister) open(ctx context.Context) ([]*coordv1.Task, error) {
	var open []*coordv1.Task
	isListed := map[string]bool{}
	for _, status := range openStatuses() {
		tasks, err := list(ctx, status)
		if err != nil {
			return nil, err
		}
		for _, task := range tasks {
			if !isListed[task.GetId()] {
				isListed[task.GetId()] = true
				open = append(open, task)
			}
		}
	}
	return open, nil
}

// listTasks returns every task in a status, since the oldest are the likeliest to be stuck.
// A queue can be far longer, so of the pending ones it returns only the latest [MaxTasks].
func (s Source) listTasks(ctx context.Context, status string) ([]*coordv1.Task, error) {
	var tasks []*coordv1.Task
	req := &coordv1.ListTasksRequest{Status: status, Limit: MaxTasks, Obstacles: isWaiting(status)}
	for {
		resp, err := coordv1.NewDRPCTaskServiceClient(s.Conn).ListTasks(ctx, req)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, resp.GetTasks()...)
		req.Page = resp.GetNextPage()
		if req.GetPage() == "" || status == pending {
			return tasks, nil
		}
	}
}
