package cli

import (
	"context"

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
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			return a.read(ctx, c, req)
		}),
	}
	a.addReadFlags(cmd, req)
	return cmd
}

func (a *app) waitCommand() *cobra.Command {
	req := &coordv1.ReadRequest{}
	cmd := &cobra.Command{
		Use:     "wait",
		Short:   "Wait for mail, then print it",
		Long:    "Print unread mail as \"read\" does, and wait if there is none. A timeout exits with 124.",
		Example: "  coord --as reviewer wait --timeout 10m",
	}
	a.addReadFlags(cmd, req)
	timeoutFlag := addTimeoutFlag(cmd)
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
		waitMs, err := timeoutFlag()
		if err != nil {
			return err
		}
		req.WaitMs = waitMs
		return a.read(ctx, c, req)
	})
	return cmd
}

func (a *app) addReadFlags(cmd *cobra.Command, req *coordv1.ReadRequest) {
	cmd.Flags().StringVar(&req.Room, "room", "", "only this room, joined or not")
	cmd.Flags().StringVar(&req.Source, "source", "", `only "inbox", or "status" for the agents' statuses`)
	cmd.Flags().Int32Var(&req.Limit, "limit", 0, "at most this many messages, up to 500")
	cmd.Flags().BoolVar(&req.Peek, "peek", false, "leave the messages unread")
	a.completeFlag(cmd, "room", roomNames)
}

// read prints unread messages, and confirms their lease only once stdout has taken them.
// If the command ends before that, closing its connection makes them unread again.
func (a *app) read(ctx context.Context, c *agentsocket.Client, req *coordv1.ReadRequest) error {
	resp, err := c.Messages().Read(ctx, req)
	if err != nil {
		return err
	}

	lease := resp.GetLease()
	resp.Lease = "" // It is not part of the JSON.
	if err := a.print(resp, func() { a.printUnread(resp) }); err != nil {
		return err
	}

	if lease != "" { // The messages have been shown, so Ctrl-C must not stop this.
		_, err = c.Messages().Confirm(context.WithoutCancel(ctx), &coordv1.ConfirmRequest{Lease: lease})
	}
	if !req.GetPeek() {
		a.printConflictNotice(ctx, c)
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
	more := resp.GetTotalNew() - int64(len(resp.GetMessages()))
	switch {
	case resp.GetTimedOut():
		a.errOut.Printf("No mail came in time.\n")
	case len(resp.GetMessages()) == 0:
		a.errOut.Printf("No unread mail.\n")
	case more > 0:
		a.errOut.Printf("%d more unread.\n", more)
	}
}
