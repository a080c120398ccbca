package cli

import (
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) readCommand() *cobra.Command {
	req := &coordv1.ReadRequest{}
	cmd := &cobra.Command{
		Use:     "read",
		Short:   "Print unread mail from the inbox and all joined rooms",
		Example: "  coord --as reviewer read\n  coord read --room release --peek",
		RunE:    a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error { return a.read(ctx, c, req) }),
	}
	a.readFlags(cmd, req)
	return cmd
}

func (a *app) waitCommand() *cobra.Command {
	var timeout time.Duration
	req := &coordv1.ReadRequest{}
	cmd := &cobra.Command{
		Use:     "wait",
		Short:   "Wait for mail, then print it",
		Long:    "Print unread mail as \"read\" does, and wait if there is none. A timeout exits with 124.",
		Example: "  coord --as reviewer wait --timeout 10m",
	}
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) (err error) {
		if req.WaitMs, err = waitMs(cmd, timeout); err != nil {
			return err
		}
		return a.read(ctx, c, req)
	})
	a.readFlags(cmd, req)
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long, such as 30s (default never)")
	return cmd
}

// waitMs is how long a command with a --timeout flag waits: for ever without the flag.
func waitMs(cmd *cobra.Command, timeout time.Duration) (int64, error) {
	switch {
	case !cmd.Flags().Changed("timeout"):
		return math.MaxInt64, nil
	case timeout < 0:
		return 0, usagef("the timeout %v is negative", timeout)
	}
	return max(1, timeout.Milliseconds()), nil
}

func (a *app) readFlags(cmd *cobra.Command, req *coordv1.ReadRequest) {
	cmd.Flags().StringVar(&req.Room, "room", "", "only this room, joined or not")
	cmd.Flags().StringVar(&req.Source, "source", "", `only "inbox", or "status" for the agents' statuses`)
	cmd.Flags().Int32Var(&req.Limit, "limit", 0, "at most this many messages, up to 500")
	cmd.Flags().BoolVar(&req.Peek, "peek", false, "leave the messages unread")
	a.completeFlag(cmd, "room", roomNames)
}

// read marks messages as read only once stdout has taken them. If it does not
// get that far, its hang-up returns them.
func (a *app) read(ctx context.Context, c *agentsocket.Client, req *coordv1.ReadRequest) error {
	resp, err := c.Messages().Read(ctx, req)
	if err != nil {
		return err
	}
	lease := resp.GetLease()
	resp.Lease = ""
	if err := a.print(resp, func() { a.printUnread(resp) }); err != nil {
		return err
	}
	if lease != "" {
		_, err = c.Messages().Confirm(context.WithoutCancel(ctx), &coordv1.ConfirmRequest{Lease: lease})
	}
	if resp.GetTimedOut() {
		return exitTimedOut
	}
	return err
}

func (a *app) printUnread(resp *coordv1.ReadResponse) {
	for _, m := range resp.GetMessages() {
		a.printMessage(m)
	}
	switch more := resp.GetTotalNew() - int64(len(resp.GetMessages())); {
	case resp.GetTimedOut():
		a.errOut.Printf("No mail came in time.\n")
	case len(resp.GetMessages()) == 0:
		a.errOut.Printf("No unread mail.\n")
	case more > 0:
		a.errOut.Printf("%d more unread.\n", more)
	}
}
