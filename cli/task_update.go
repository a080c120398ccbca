package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// taskUpdateCommands are the commands that change a task. All but "update" are
// names for one status.
func (a *app) taskUpdateCommands() []*cobra.Command {
	general := &coordv1.UpdateTaskRequest{}
	update := a.taskVerb("update", "Note a task's progress, or change its status or what it waits for",
		`3f2a9c1e "Tests pass; writing the docs"`+"\n  coord task update 3f2a9c1e --after 77b0d2aa", general)
	update.Flags().StringVar(&general.Status, "status", "", "such as blocked, and in_progress to go on")
	update.Flags().StringSliceVar(&general.AddDependencies, "after", nil, "also wait for the tasks with these `IDS`")
	update.Flags().StringSliceVar(&general.RemoveDependencies, "not-after", nil, "no longer wait for the tasks with these `IDS`")
	completeWords(update, "status", "in_progress", "blocked", "pending", "completed", "failed", "canceled")
	a.completeFlag(update, "after", taskIDs("open"))
	return []*cobra.Command{
		a.taskVerb("done", "Complete a task that you hold", `3f2a9c1e --result '{"verdict":"ship"}'`, &coordv1.UpdateTaskRequest{Status: "completed"}),
		a.taskVerb("fail", "Fail a task that you hold", `3f2a9c1e "The API has no paging"`, &coordv1.UpdateTaskRequest{Status: "failed"}),
		a.taskVerb("release", "Put a task back for another to claim", `3f2a9c1e "I lack the access"`, &coordv1.UpdateTaskRequest{Status: "pending"}),
		a.taskVerb("cancel", "Cancel a task that you sent", `3f2a9c1e "No longer needed"`, &coordv1.UpdateTaskRequest{Status: "canceled"}),
		a.taskVerb("retry", "Open a failed or canceled task again", "3f2a9c1e", &coordv1.UpdateTaskRequest{Retry: true}),
		update,
	}
}

func (a *app) taskVerb(verb, short, example string, req *coordv1.UpdateTaskRequest) *cobra.Command {
	var result string
	candidates := "open"
	if req.GetRetry() {
		candidates = "failed"
	}
	cmd := &cobra.Command{
		Use:               verb + " ID [NOTE]",
		Short:             short,
		Example:           "  coord task " + verb + " " + example,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: firstArgument(a.completeWith(taskIDs(candidates))),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) (err error) {
			req.Id = args[0]
			if req.Note, err = textArgument(strings.Join(args[1:], "")); err != nil {
				return err
			}
			if req.Result, err = resultArgument(result); err != nil {
				return err
			}
			resp, err := c.Tasks().UpdateTask(ctx, req)
			if err != nil {
				return err
			}
			t := resp.GetTask()
			return a.print(t, func() {
				a.out.Printf("Task %s is %s.\n", shortID(t.GetId()), taskStatus(t))
				a.warnOfContext(t)
			})
		}),
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, "do it though the task is someone else's; this is recorded, and its holder is told")
	if verb == "done" || verb == "fail" || verb == "update" {
		cmd.Flags().StringVar(&result, "result", "", "what came of it, as `JSON` or text; \"-\" reads stdin")
	}
	return cmd
}
