package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) taskClaimCommand() *cobra.Command {
	var lease time.Duration
	cmd := &cobra.Command{
		Use:   "claim [ID]",
		Short: "Take a task, or the next ready one",
		Long: `Take a task. Without an ID it is the next ready one for you, your role or anyone: the highest
priority, then the oldest. Exactly one claim wins; the others exit with 1 and learn who did.`,
		Example: `  coord --as ada task claim --wait
  coord --as ada task claim 3f2a9c1e --lease 2h`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: firstArgOnly(a.completeWith(taskIDs("pending"))),
	}
	waitFlag := addWaitFlags(cmd, "a task to be ready")
	cmd.Flags().DurationVar(&lease, "lease", 0,
		"outside an editor, keep it this long after your last command (default 30m)")

	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
		if len(args) == 1 && args[0] == "" {
			return usagef("the task id is empty")
		}
		waitMs, err := waitFlag()
		if err != nil {
			return err
		}
		leaseMs, err := positiveMs(cmd, "lease", lease)
		if err != nil {
			return err
		}

		req := &coordv1.ClaimTaskRequest{Id: optionalArg(args, 0), WaitMs: waitMs, LeaseMs: leaseMs, Environ: packedEnviron()}
		resp, err := c.Tasks().ClaimTask(ctx, req)
		if err != nil {
			return err
		}
		if resp.GetTimedOut() {
			a.errOut.Printf("No task was ready in time.\n")
			return exitTimedOut
		}
		if resp.GetTask() == nil {
			return errors.New("no task is ready for you or your role; --wait waits for one")
		}
		return a.print(resp.GetTask(), func() { a.printTask(resp.GetTask()) })
	})
	return cmd
}

func (a *app) taskWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait for a task to end, then show it",
		Long: `Wait for a task to end. The exit status is 0 if it completed; 1 if it failed, was canceled
or waits for a task that was; and 124 after a timeout.`,
		Example:           "  coord task wait 3f2a9c1e --timeout 30m && git merge review",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstArgOnly(a.completeWith(taskIDs("open"))),
	}
	timeoutFlag := addTimeoutFlag(cmd)

	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
		waitMs, err := timeoutFlag()
		if err != nil {
			return err
		}

		stopProgress := a.errOut.Progress("Waiting for the task")
		resp, err := c.Tasks().GetTask(ctx, &coordv1.GetTaskRequest{Id: args[0], WaitMs: waitMs})
		stopProgress()
		if err != nil {
			return err
		}

		task := resp.GetTask()
		if err := a.print(task, func() { a.printTask(task) }); err != nil {
			return err
		}
		return waitStatus(task.GetStatus() == "completed", resp.GetTimedOut())
	})
	return cmd
}
