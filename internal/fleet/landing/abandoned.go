package landing

import (
	"context"
	"fmt"
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// abandonedHint names a failed or canceled task whose changes the work has built on in the files that
// clash. The target never had those changes, so nothing there explains the clash. It returns "" if
// the author's recent tasks have none such, or if the bus or git fails.
func (a *attempt) abandonedHint(ctx context.Context, files []string) string {
	own, err := a.getTask(ctx, a.ID)
	if err != nil {
		return ""
	}
	req := &coordv1.ListTasksRequest{Agent: own.GetAssignedAgent(), Limit: maxRecentTasks}
	recent, _ := a.Service.tasks.ListTasks(ctx, req)
	for _, task := range recent.GetTasks() {
		work := task.GetWork()
		isAbandoned := task.GetStatus() == "failed" || task.GetStatus() == "canceled"
		if !isAbandoned || work.GetCommit() == "" || !a.repo.Git.IsAncestor(ctx, work.GetCommit(), a.work.GetBase()) {
			continue
		}
		changed, _ := a.repo.Files(ctx, work.GetBase(), work.GetCommit())
		if slices.ContainsFunc(changed, func(file string) bool { return slices.Contains(files, file) }) {
			return fmt.Sprintf("; it edits changes of the %s task %s, which do not land", task.GetStatus(), short(task.GetId()))
		}
	}
	return ""
}
