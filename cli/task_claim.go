package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// waitFlags gives a command --wait and --timeout, which implies it. The function
// returned says how long to wait.
func waitFlags(cmd *cobra.Command, what string) func() (int64, error) {
	wait := cmd.Flags().Bool("wait", false, "wait for "+what)
	timeout := cmd.Flags().Duration("timeout", 0, "wait at most this long, such as 30s, then exit with 124")
	return func() (int64, error) {
		if !*wait && !cmd.Flags().Changed("timeout") {
			return 0, nil
		}
		return waitMs(cmd, *timeout)
	}
}

// positiveMs converts a duration flag whose 0 stands for the default.
func positiveMs(cmd *cobra.Command, flag string, d time.Duration) (int64, error) {
	if cmd.Flags().Changed(flag) && d < time.Millisecond {
		return 0, usagef("--%s %v is not a positive duration", flag, d)
	}
	return d.Milliseconds(), nil
}

func (a *app) taskClaimCommand() *cobra.Command {
	var lease time.Duration
	cmd := &cobra.Command{
		Use:   "claim [ID]",
		Short: "Take a task, or the next ready one",
		Long: `Take a task. Without an ID it is the next ready one for you, your role or anyone: the highest
priority, then the oldest. Exactly one claim wins; the others exit with 1 and learn who did.`,
		Example:           "  coord --as ada task claim --wait\n  coord --as ada task claim 3f2a9c1e --lease 2h",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: firstArgument(a.completeWith(taskIDs("pending"))),
	}
	wait := waitFlags(cmd, "a task to be ready")
	cmd.Flags().DurationVar(&lease, "lease", 0, "outside an editor, keep it this long after your last command (default 30m)")
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) (err error) {
		req := &coordv1.ClaimTaskRequest{Id: strings.Join(args, "")}
		if len(args) == 1 && args[0] == "" {
			return usagef("the task id is empty")
		}
		if req.WaitMs, err = wait(); err != nil {
			return err
		}
		if req.LeaseMs, err = positiveMs(cmd, "lease", lease); err != nil {
			return err
		}
		switch resp, err := c.Tasks().ClaimTask(ctx, req); {
		case err != nil:
			return err
		case resp.GetTimedOut():
			a.errOut.Printf("No task was ready in time.\n")
			return exitTimedOut
		case resp.GetTask() == nil:
			return errors.New("no task is ready for you or your role; --wait waits for one")
		default:
			return a.print(resp.GetTask(), func() { a.printTask(resp.GetTask()) })
		}
	})
	return cmd
}

func (a *app) taskWaitCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait for a task to end, then show it",
		Long: `Wait for a task to end. The exit status is 0 if it completed; 1 if it failed, was canceled
or waits for a task that was; and 124 after a timeout.`,
		Example:           "  coord task wait 3f2a9c1e --timeout 30m && git merge review",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstArgument(a.completeWith(taskIDs("open"))),
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long, such as 30s (default never)")
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
		wait, err := waitMs(cmd, timeout)
		if err != nil {
			return err
		}
		done := a.errOut.Progress("Waiting for the task")
		resp, err := c.Tasks().GetTask(ctx, &coordv1.GetTaskRequest{Id: args[0], WaitMs: wait})
		if done(); err != nil {
			return err
		}
		t := resp.GetTask()
		return waitStatus(a.print(t, func() { a.printTask(t) }), resp.GetTimedOut(), t.GetStatus() == "completed")
	})
	return cmd
}

// waitStatus is the exit status of a wait whose result has been printed.
func waitStatus(printErr error, timedOut, succeeded bool) error {
	switch {
	case printErr != nil || succeeded:
		return printErr
	case timedOut:
		return exitTimedOut
	}
	return exitFailed
}
