package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) joinCommand() *cobra.Command {
	var force bool
	req := &coordv1.RegisterRequest{}
	cmd := &cobra.Command{
		Use:   "join NAME",
		Short: "Put an agent on the bus",
		Long: `Put an agent on the bus. Run inside an editor, this names that editor's agent.
In any other shell, act as the agent with --as NAME or COORD_AGENT.`,
		Example: "  coord join reviewer --role qa\n  coord --as reviewer wait",
		Args:    cobra.ExactArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			if strings.TrimSpace(args[0]) == "" {
				return usagef("the name is empty")
			}

			req.Caller = &coordv1.Caller{Name: args[0]}
			req.Exclusive = !force
			resp, err := c.Agents().Register(ctx, req)
			if err != nil {
				return err
			}

			a.warn(resp.GetWarning())
			agent := resp.GetAgent()
			a.printStaleNotices(ctx, c, &coordv1.Caller{AgentId: agent.GetId()})
			return a.print(resp, func() {
				a.out.Printf("%s is on the bus %s, with %d unread.\n", agent.GetName(), resp.GetBus(), agent.GetUnread())
			})
		}),
	}
	cmd.Flags().StringVar(&req.Role, "role", "", "what the agent does; mail and tasks can go to a role")
	cmd.Flags().StringVar(&req.Project, "project", "", "what the agent works on")
	cmd.Flags().BoolVar(&force, "force", false, "share a name that is live in another session")
	return cmd
}

func (a *app) leaveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "leave",
		Short:   "Take an agent off the bus; its inbox stays",
		Example: "  coord --as reviewer leave",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			resp, err := c.Agents().Unregister(ctx, &coordv1.UnregisterRequest{})
			if err != nil {
				return err
			}

			err = a.print(resp, func() {
				if resp.GetRemoved() {
					a.out.Printf("%s has left.\n", resp.GetName())
				}
			})
			if err != nil {
				return err
			}
			if !resp.GetRemoved() {
				a.printError(resp.GetName() + " is not on the bus; say who leaves with --as NAME")
				return exitFailed
			}
			return nil
		}),
	}
}

func (a *app) renameCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rename NEW",
		Short:   "Give an agent a new name; mail to the old one is forwarded",
		Example: "  coord --as writer rename scribe",
		Args:    cobra.ExactArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			resp, err := c.Agents().Rename(ctx, &coordv1.RenameRequest{NewName: args[0]})
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.out.Printf("%s is now %s.\n", resp.GetFrom(), resp.GetTo()) })
		}),
	}
}

func (a *app) heartbeatCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "heartbeat",
		Short:   "Keep an agent that has no editor present for five more minutes",
		Example: "  coord --as nightly heartbeat",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			resp, err := c.Agents().Heartbeat(ctx, &coordv1.HeartbeatRequest{})
			if err != nil {
				return err
			}
			return a.print(resp, func() {})
		}),
	}
}

func (a *app) transportCommand() *cobra.Command {
	transport := &coordv1.Transport{}
	cmd := &cobra.Command{
		Use:   "transport [KIND]",
		Short: "Say that a program of your own pushes an agent's mail",
		Long: `Mark an agent as one whose mail your own program pushes. The mark lasts as long as
heartbeats come. With no KIND, clear it.`,
		Example: "  coord --as remote transport tmux-push-remote --host build-2",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req := &coordv1.SetTransportRequest{}
			if len(args) > 0 {
				transport.Kind = args[0]
				req.Transport = transport
			}
			resp, err := c.Agents().SetTransport(ctx, req)
			if err != nil {
				return err
			}
			return a.print(resp, func() {})
		}),
	}
	cmd.Flags().StringVar(&transport.Host, "host", "", "where the pusher runs")
	cmd.Flags().StringVar(&transport.TmuxTarget, "tmux-target", "", "the pane that it types into")
	return cmd
}

// agentNames lists the agents on the bus, for completion.
func agentNames(ctx context.Context, c *agentsocket.Client) (names []string, _ error) {
	resp, err := c.Agents().ListAgents(ctx, &coordv1.ListAgentsRequest{})
	for _, agent := range resp.GetAgents() {
		names = append(names, agent.GetName())
	}
	return names, err
}

// agentAndRoleNames lists all that a task or a request can go to, for completion.
func agentAndRoleNames(ctx context.Context, c *agentsocket.Client) ([]string, error) {
	resp, err := c.Agents().ListAgents(ctx, &coordv1.ListAgentsRequest{})
	names := []string{"human"}
	for _, agent := range resp.GetAgents() {
		names = append(names, agent.GetName())
		if agent.GetRole() != "" {
			names = append(names, agent.GetRole())
		}
	}
	return names, err
}
