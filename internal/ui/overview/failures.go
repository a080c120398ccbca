package overview

// This file names the failed tasks that hold others up.

import (
	"context"
	"fmt"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxFailures is how many such tasks one look reads, with a call each. Any others are named by their id alone.
const maxFailures = 20

// failures has, by id, the failed and canceled tasks that others wait for.
type failures map[string]*coordv1.Task

// failuresBehind reads the first failed dependency of each task. One that cannot be read is nil.
func (s Source) failuresBehind(ctx context.Context, tasks []*coordv1.Task) failures {
	found := failures{}
	for _, task := range tasks {
		ids := task.GetFailedDependencies()
		if len(ids) == 0 {
			continue
		}
		if _, isRead := found[ids[0]]; isRead || len(found) == maxFailures {
			continue
		}
		resp, _ := coordv1.NewDRPCTaskServiceClient(s.Conn).GetTask(ctx, &coordv1.GetTaskRequest{Id: ids[0]})
		found[ids[0]] = resp.GetTask()
	}
	return found
}

// describe says what holds up a task whose failed dependencies have these ids.
func (f failures) describe(ids []string) string {
	name := fmt.Sprintf("task %.8s", ids[0])
	if task := f[ids[0]]; task != nil {
		name = fmt.Sprintf("“%s” (%.8s)", task.GetTitle(), ids[0])
	}
	if len(ids) > 1 {
		return fmt.Sprintf("it waits for %s and %d more that failed or were canceled", name, len(ids)-1)
	}

	end := "failed or was canceled"
	switch f[ids[0]].GetStatus() {
	case "failed":
		end = "failed"
	case "canceled":
		end = "was canceled"
	}
	return fmt.Sprintf("it waits for %s, which %s", name, end)
}
