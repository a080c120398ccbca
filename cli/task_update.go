package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// This file has the commands that change a task. They all make the same RPC, and all but
// "update" stand for one fixed change.

const forceTaskUsage = "do it though the task is someone else's; this is recorded, and its holder is told"

func (a *app) taskDoneCommand() *cobra.Command {
	return a.withTaskUpdate(&coordv1.UpdateTaskRequest{Status: "completed"}, withResultFlag(&cobra.Command{
		Use:   "done ID [NOTE]",
		Short: "Complete a task that you hold",
		Long: `Complete a task that you hold, and record its work. In a fleet worktree that commits what is
uncommitted; in any other checkout the work is the commits made since the claim.

If the repository has a check and the task has changed something, this waits for the check, and exits
with 1 unless it passes. The check goes on if you stop waiting. When a check needs you, run this for
its holder to check again in your environment, or add --force to complete the task unchecked.`,
		Example: `  coord task done 3f2a9c1e --result '{"verdict":"ship"}'
  coord task done 3f2a9c1e --timeout 1m`,
	}))
}

func (a *app) taskFailCommand() *cobra.Command {
	return a.withTaskUpdate(&coordv1.UpdateTaskRequest{Status: "failed"}, withResultFlag(&cobra.Command{
		Use:     "fail ID [NOTE]",
		Short:   "Fail a task that you hold",
		Example: `  coord task fail 3f2a9c1e "The API has no paging"`,
	}))
}

func (a *app) taskReleaseCommand() *cobra.Command {
	return a.withTaskUpdate(&coordv1.UpdateTaskRequest{Status: "pending"}, &cobra.Command{
		Use:     "release ID [NOTE]",
		Short:   "Put a task back for another to claim",
		Example: `  coord task release 3f2a9c1e "I lack the access"`,
	})
}

func (a *app) taskCancelCommand() *cobra.Command {
	return a.withTaskUpdate(&coordv1.UpdateTaskRequest{Status: "canceled"}, &cobra.Command{
		Use:     "cancel ID [NOTE]",
		Short:   "Cancel a task that you sent",
		Example: `  coord task cancel 3f2a9c1e "No longer needed"`,
	})
}

func (a *app) taskRetryCommand() *cobra.Command {
	return a.withTaskUpdate(&coordv1.UpdateTaskRequest{Retry: true}, &cobra.Command{
		Use:     "retry ID [NOTE]",
		Short:   "Open a failed or canceled task again",
		Example: "  coord task retry 3f2a9c1e",
	})
}

func (a *app) taskReassignCommand() *cobra.Command {
	req := &coordv1.UpdateTaskRequest{}
	cmd := &cobra.Command{
		Use:   "reassign ID TARGET [NOTE]",
		Short: "Give an open task to another agent, a role or anyone",
		Long: `Give an open task to another agent, a role or anyone. Taking it from its holder needs --force.
What the holder has written is recorded, and the next one goes on with it.`,
		Example:           "  coord task reassign 3f2a9c1e bob\n  coord task reassign 3f2a9c1e anyone --force",
		Args:              cobra.RangeArgs(2, 3),
		ValidArgsFunction: firstArgOnly(a.completeWith(taskIDs("open"))),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) (err error) {
			req.Id = args[0]
			req.Target = args[1]
			if req.GetTarget() == "" {
				return usagef(`the target is empty; name an agent, a role or "anyone"`)
			}
			req.Note, err = textArgument(optionalArg(args, 2))
			if err != nil {
				return err
			}
			return a.updateTask(ctx, c, req)
		}),
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, forceTaskUsage)
	return cmd
}

func (a *app) taskUpdateCommand() *cobra.Command {
	req := &coordv1.UpdateTaskRequest{}
	cmd := a.withTaskUpdate(req, withResultFlag(&cobra.Command{
		Use:   "update ID [NOTE]",
		Short: "Note a task's progress, or change its status or what it waits for",
		Example: `  coord task update 3f2a9c1e "Tests pass; writing the docs"
  coord task update 3f2a9c1e --after 77b0d2aa`,
	}))
	cmd.Flags().StringVar(&req.Status, "status", "", "such as blocked, and in_progress to go on")
	cmd.Flags().StringSliceVar(&req.AddDependencies, "after", nil, "also wait for the tasks with these `IDS`")
	cmd.Flags().StringSliceVar(&req.RemoveDependencies, "not-after", nil,
		"no longer wait for the tasks with these `IDS`")
	completeFlagWords(cmd, "status", "in_progress", "blocked", "pending", "completed", "failed", "canceled")
	a.completeFlag(cmd, "after", taskIDs("open"))
	return cmd
}

// withResultFlag adds --result to a command that can end a task.
func withResultFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("result", "", "what came of it, as `JSON` or text; \"-\" reads stdin")
	return cmd
}

// withTaskUpdate sets up a command that takes ID [NOTE], and sends req for that task.
func (a *app) withTaskUpdate(req *coordv1.UpdateTaskRequest, cmd *cobra.Command) *cobra.Command {
	statusToComplete := "open"
	if req.GetRetry() {
		statusToComplete = "failed"
	}
	cmd.Args = cobra.RangeArgs(1, 2)
	cmd.ValidArgsFunction = firstArgOnly(a.completeWith(taskIDs(statusToComplete)))
	cmd.Flags().BoolVar(&req.Force, "force", false, forceTaskUsage)
	checkWaitFlag := func() (int64, error) { return 0, nil }
	if mayComplete := req.GetStatus() == "completed" || cmd.Name() == "update"; mayComplete {
		checkWaitFlag = addTimeoutFlag(cmd)
		cmd.Flags().Lookup("timeout").Usage = "wait at most this long for the check, such as 30s, then exit with 124"
	}

	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) (err error) {
		req.Id = args[0]
		req.Note, err = textArgument(optionalArg(args, 1))
		if err != nil {
			return err
		}
		if result := cmd.Flags().Lookup("result"); result != nil {
			req.Result, err = jsonOrStringArgument(result.Value.String())
			if err != nil {
				return err
			}
		}

		req.CheckWaitMs, err = checkWaitFlag()
		if err != nil {
			return err
		}
		return a.updateTask(ctx, c, req)
	})
	return cmd
}

func (a *app) updateTask(ctx context.Context, c *agentsocket.Client, req *coordv1.UpdateTaskRequest) error {
	completes := req.GetStatus() == "completed"
	label := "Updating the task"
	if completes {
		label = "Recording and checking the work"
	}
	req.Environ = packedEnviron()
	stopProgress := a.errOut.Progress(label)
	resp, err := c.Tasks().UpdateTask(ctx, req)
	stopProgress()
	if err != nil {
		return err
	}

	task := resp.GetTask()
	err = a.print(task, func() {
		a.out.Printf("Task %s is %s.\n", shortID(task.GetId()), taskStatus(task))
		if req.GetTarget() != "" {
			a.printField("to", cmp.Or(task.GetTarget(), "anyone"))
			a.printField("waits", task.GetUnclaimable())
		}
		a.printTaskWork(task)
		a.printContextChange(task)
	})
	if err != nil || !completes {
		return err
	}
	return waitStatus(task.GetStatus() == "completed", task.GetCheck().GetState() == "running")
}
