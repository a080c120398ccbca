package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (a *app) sendCommand() *cobra.Command {
	req := &coordv1.SendRequest{Caller: &coordv1.Caller{}}
	cmd := &cobra.Command{
		Use:   "send TARGET TEXT",
		Short: "Send a message to an agent, a role or a room",
		Long: `Send a message. TARGET is an agent, a role (role:NAME if an agent has that name too)
or #room, and is left out with --room or --reply-to. A TEXT of "-" is read from stdin.
The message is on disk when the command returns.`,
		Example: `  coord send reviewer "Please look at api/paging.go"
  coord send --room release "Tagging at five, @qa"
  git diff | coord send reviewer -`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: firstArgOnly(a.completeWith(agentAndRoomNames)),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			if err := fillSendRequest(req, args); err != nil {
				return err
			}
			resp, err := c.Messages().Send(ctx, req)
			if errcode.Of(err) == errcode.NotFound && canBeQueued(req) {
				return fmt.Errorf("%w\nNothing was sent. --queue keeps mail for an agent that has yet to join", err)
			}
			if err != nil {
				return err
			}
			a.warn(resp.GetWarning())
			return a.print(resp, func() { a.out.Printf("Sent %s to %s.\n", resp.GetId(), resp.GetTarget()) })
		}),
	}
	cmd.Flags().StringVar(&req.Room, "room", "", "post in this room")
	cmd.Flags().StringVar(&req.ReplyTo, "reply-to", "", "answer the message with this id, in its thread")
	cmd.Flags().BoolVar(&req.Queue, "queue", false, "keep the message for an agent that has yet to join")
	addKeyFlag(cmd, req.Caller)
	a.completeFlag(cmd, "room", roomNames)
	return cmd
}

// canBeQueued reports whether --queue would help a message whose target is unknown. It does
// not help with a role, a room or a message to reply to.
func canBeQueued(req *coordv1.SendRequest) bool {
	return req.GetTo() != "" && req.GetReplyTo() == "" && !strings.HasPrefix(req.GetTo(), "role:")
}

// fillSendRequest sets the target and the text of req from the arguments of "coord send".
func fillSendRequest(req *coordv1.SendRequest, args []string) (err error) {
	switch {
	case len(args) == 1 && req.GetRoom() == "" && req.GetReplyTo() == "":
		return usagef("give a target and a text; a shell drops an unquoted #room, so quote it or use --room")
	case len(args) == 1: // A flag has named the target.
	case req.GetRoom() != "":
		return usagef("with --room, give only the text, in quotes")
	case strings.TrimSpace(args[0]) == "":
		return usagef("the target is empty")
	case strings.HasPrefix(args[0], "#"):
		req.Room = args[0]
	default:
		req.To = args[0]
	}
	req.Text, err = textArgument(args[len(args)-1])
	return err
}

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "report STATUS [DETAIL]",
		Short:   "Post a status for all to see, without waking anyone",
		Example: "  coord report blocked \"waiting for the API\"\n  coord read --source status",
		Args:    cobra.RangeArgs(1, 2),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req := &coordv1.PostStatusRequest{Status: args[0], Detail: optionalArg(args, 1)}
			resp, err := c.Messages().PostStatus(ctx, req)
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.out.Printf("Posted %s.\n", resp.GetId()) })
		}),
	}
}

// agentAndRoomNames lists the agents and the rooms, for completion.
func agentAndRoomNames(ctx context.Context, c *agentsocket.Client) ([]string, error) {
	targets, err := agentNames(ctx, c)
	if err != nil {
		return nil, err
	}
	rooms, err := roomNames(ctx, c)
	for _, room := range rooms {
		targets = append(targets, "#"+room)
	}
	return targets, err
}
