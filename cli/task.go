package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) taskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "task",
		Aliases: []string{"tasks"},
		Short:   "Hand work to agents, take it on and follow it",
		Long:    "Hand work to agents, take it on and follow it. The first few characters of an id are enough.",
		Example: `  coord task send reviewer "Review the paging change"
  coord --as ada task claim
  coord --as ada task done 3f2a9c1e --result '{"verdict":"ship"}'`,
	}
	cmd.AddCommand(
		a.taskSendCommand(),
		a.taskListCommand(),
		a.taskShowCommand(),
		a.taskDiffCommand(),
		a.taskClaimCommand(),
		a.taskWaitCommand(),
		a.taskDoneCommand(),
		a.taskFailCommand(),
		a.taskReleaseCommand(),
		a.taskCancelCommand(),
		a.taskRetryCommand(),
		a.taskReassignCommand(),
		a.taskSendBackCommand(),
		a.taskUpdateCommand(),
	)
	return cmd
}

func (a *app) taskListCommand() *cobra.Command {
	req := &coordv1.ListTasksRequest{}
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List tasks, newest first",
		Example: "  coord task list --status open\n  coord task list --target reviewer --limit 200",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			resp, err := c.Tasks().ListTasks(ctx, req)
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.printTasks(resp) })
		}),
	}
	cmd.Flags().StringVar(&req.Status, "status", "", `only this status, or "open" for all that have not ended`)
	cmd.Flags().StringVar(&req.Target, "target", "", "only those sent to this agent or role")
	cmd.Flags().StringVar(&req.Source, "from", "", "only those that this agent sent")
	cmd.Flags().StringVar(&req.Agent, "agent", "", "only those that this agent holds, ended or was sent")
	cmd.Flags().StringVar(&req.TraceId, "trace", "", "only those with this trace id")
	cmd.Flags().Int32VarP(&req.Limit, "limit", "n", 50, "at most this many, up to 1000")
	cmd.Flags().StringVar(&req.Page, "page", "", "go on from where a list ended")
	cmd.Flags().BoolVar(&req.Full, "full", false, "with --json, include payloads, results, files, dependencies and approvals")
	cmd.Flags().BoolVar(&req.Unlanded, "unlanded", false, "only completed ones whose work has not landed")
	cmd.Flags().BoolVar(&req.Notifications, "notifications", false, "list notifications too")
	a.completeFlag(cmd, "target", agentAndRoleNames)
	a.completeFlag(cmd, "from", agentNames)
	a.completeFlag(cmd, "agent", agentNames)
	completeFlagWords(cmd, "status",
		"open", "pending", "blocked", "in_progress", "pending_approval", "completed", "failed", "canceled")
	return cmd
}

func (a *app) printTasks(resp *coordv1.ListTasksResponse) {
	if len(resp.GetTasks()) == 0 {
		a.errOut.Printf("No tasks.\n")
		return
	}

	// Tasks that involve no code have no use for a column about it.
	hasCode := slices.ContainsFunc(resp.GetTasks(), func(t *coordv1.Task) bool { return workState(t) != "" })
	const workColumn = 2
	headings := []string{"ID", "STATUS", "PRIORITY", "FROM", "TO", "HOLDER", "UPDATED", "TASK"}
	if hasCode {
		headings = slices.Insert(headings, workColumn, "WORK")
	}

	table := a.out.Table(headings...)
	for _, t := range resp.GetTasks() {
		row := []any{
			shortID(t.GetId()),
			taskStatus(t),
			t.GetPriority(),
			t.GetSource(),
			cmp.Or(t.GetTarget(), "anyone"),
			orDash(t.GetAssignedAgent()),
			terminal.Ago(t.GetUpdatedAt()),
			t.GetTitle(),
		}
		if hasCode {
			row = slices.Insert(row, workColumn, any(orDash(workState(t))))
		}
		table.Row(row...)
	}
	table.Print()
	a.printNextPageHint(resp.GetNextPage())
}

func (a *app) taskShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show ID",
		Short:             "Show a task with its payload, result, work, dependencies and approvals",
		Example:           "  coord task show 3f2a9c1e",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstArgOnly(a.completeWith(taskIDs(""))),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			resp, err := c.Tasks().GetTask(ctx, &coordv1.GetTaskRequest{Id: args[0]})
			if err != nil {
				return err
			}
			return a.print(resp.GetTask(), func() { a.printTask(resp.GetTask()) })
		}),
	}
}

func (a *app) printTask(t *coordv1.Task) {
	a.out.Printf("%s %s\n", terminal.Bold.Of(t.GetId()), taskStatus(t))
	a.printField("type", t.GetTaskType()+", priority "+t.GetPriority())
	a.printField("from", t.GetSource()+", at "+formatTime(t.GetCreatedAt()))
	a.printField("to", cmp.Or(t.GetTarget(), "anyone"))
	if t.GetClaimedAt() != 0 {
		a.printField("holder", fmt.Sprintf("%s, from %s (attempt %d of %d)",
			t.GetAssignedAgent(), formatTime(t.GetClaimedAt()), t.GetAttempts(), t.GetMaxAttempts()))
	}
	a.printField("receipt", t.GetReceipt())
	a.printField("text", t.GetDescription())
	a.printField("payload", t.GetPayload().GetText())
	a.printField("context", t.GetContext().GetText())
	a.printField("after", strings.Join(t.GetDependsOn(), "\n"))
	a.printField("stuck on", strings.Join(t.GetFailedDependencies(), "\n"))
	for _, ap := range t.GetApprovals() {
		a.printField("approval", fmt.Sprintf("%s %s, of %s: %s",
			shortID(ap.GetId()), ap.GetStatus(), ap.GetApproverRole(), ap.GetReason()))
	}
	a.printField("waits", t.GetUnclaimable())
	a.printField("note", t.GetNote())
	a.printField("result", t.GetResult().GetText())
	a.printTaskWork(t)
	a.printField("trace", t.GetTraceId())
	a.printContextChange(t)
}

// printContextChange points out a task that was done under another context than the one it
// was written under.
func (a *app) printContextChange(t *coordv1.Task) {
	if t.GetContextChanged() {
		a.out.Printf("%s it was written under %.12s, but done under %.12s.\n",
			terminal.Yellow.Of("The context differs:"), t.GetContextHash(), t.GetDoneContextHash())
	}
}

func taskStatus(t *coordv1.Task) terminal.Styled {
	if t.GetStalled() {
		return terminal.Red.Of(t.GetStatus() + " (stalled)")
	}
	return styledStatus(t.GetStatus())
}

// taskIDs lists the latest tasks that have a status, or any status if that is empty, for
// completion. Each has its title as the description.
func taskIDs(status string) nameLister {
	return func(ctx context.Context, c *agentsocket.Client) ([]string, error) {
		resp, err := c.Tasks().ListTasks(ctx, &coordv1.ListTasksRequest{Status: status, Limit: 200})
		var ids []string
		for _, t := range resp.GetTasks() {
			ids = append(ids, cobra.CompletionWithDesc(shortID(t.GetId()), terminal.CleanLine(t.GetTitle())))
		}
		return ids, err
	}
}
