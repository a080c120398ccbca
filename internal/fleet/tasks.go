package fleet

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// EachTask yields the tasks of all pages of a list, newest first. An error is the last thing that it yields.
func EachTask(
	ctx context.Context, bus coordv1.DRPCTaskServiceClient, filter *coordv1.ListTasksRequest,
) iter.Seq2[*coordv1.Task, error] {
	return func(yield func(*coordv1.Task, error) bool) {
		req := proto.CloneOf(filter)
		for {
			resp, err := bus.ListTasks(ctx, req)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, task := range resp.GetTasks() {
				if !yield(task, nil) {
					return
				}
			}
			if resp.GetNextPage() == "" {
				return
			}
			req.Page = resp.GetNextPage()
		}
	}
}

// AllTasks returns the tasks of all pages of a list, newest first.
func AllTasks(
	ctx context.Context, bus coordv1.DRPCTaskServiceClient, filter *coordv1.ListTasksRequest,
) ([]*coordv1.Task, error) {
	const largestPage = 1000
	req := proto.CloneOf(filter)
	req.Limit = largestPage
	var tasks []*coordv1.Task
	for task, err := range EachTask(ctx, bus, req) {
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}
