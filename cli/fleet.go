package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) fleetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fleet",
		Short: "Create, steer and remove agents",
		Long: `Create, steer and remove agents. Each is an editor in a git worktree and a tmux
pane of its own or, with CODER_URL and CODER_TOKEN set, a workspace on Coder.`,
		Example: `  coord fleet create ada --spec "Add paging to the orders API"
  coord fleet list
  coord fleet delete ada`,
	}
	cmd.AddCommand(
		a.fleetCreateCommand(),
		a.fleetListCommand(),
		a.fleetShowCommand(),
		a.fleetDiffCommand(),
		a.fleetTaskCommand(),
		a.fleetCancelCommand(),
		a.fleetLogCommand(),
		a.fleetHistoryCommand(),
		a.fleetAttachCommand(),
		a.fleetSyncCommand(),
		a.fleetStopCommand(),
		a.fleetRestartCommand(),
		a.fleetHandoverCommand(),
		a.fleetDeleteCommand(),
		a.fleetProjectsCommand(),
		a.fleetRolesCommand(),
		a.fleetTrustCommand(),
		a.fleetUntrustCommand(),
		fleetSuperviseCommand(),
	)
	return cmd
}

// withFleetAgentArg sets up a command whose first argument is an agent of the fleet. That
// is its only argument, unless the command says otherwise.
func (a *app) withFleetAgentArg(cmd *cobra.Command) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.ValidArgsFunction = firstArgOnly(a.completeWith(fleetAgentNames))
	return cmd
}

// fleetAgentNames lists the fleet's agents, for completion.
func fleetAgentNames(ctx context.Context, c *agentsocket.Client) (names []string, _ error) {
	resp, err := c.Fleet().ListFleetAgents(ctx, &coordv1.ListFleetAgentsRequest{Environ: packedEnviron()})
	for _, agent := range resp.GetAgents() {
		names = append(names, agent.GetName())
	}
	return names, err
}

func (a *app) fleetListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the fleet's agents",
		Example: "  coord fleet list --json",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			resp, err := c.Fleet().ListFleetAgents(ctx, &coordv1.ListFleetAgentsRequest{Environ: packedEnviron()})
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.printFleet(resp.GetAgents()) })
		}),
	}
}

func (a *app) printFleet(agents []*coordv1.FleetAgent) {
	if len(agents) == 0 {
		a.out.Printf("The fleet is empty. Add an agent with: coord fleet create NAME --spec TEXT\n")
		return
	}
	table := a.out.Table("NAME", "STATUS", "ROLE", "PROJECT", "LAST TASK")
	for _, agent := range agents {
		table.Row(agent.GetName(), fleetStatus(agent), agent.GetRole(), agent.GetProject(), agent.GetLastTask())
	}
	table.Print()

	// Reasons go below the table, where they are not cut to fit.
	for _, agent := range agents {
		if agent.GetReason() != "" {
			a.out.Printf("%s: %s\n", terminal.Bold.Of(terminal.CleanLine(agent.GetName())), terminal.CleanLine(agent.GetReason()))
		}
	}
}

func fleetStatus(agent *coordv1.FleetAgent) terminal.Styled {
	status := agent.GetStatus()
	switch {
	case agent.GetStalled():
		return terminal.Yellow.Of(status + ", stalled")
	case status == fleet.Idle:
		return terminal.Green.Of(status)
	default:
		return styledStatus(status)
	}
}

func (a *app) fleetShowCommand() *cobra.Command {
	return a.withFleetAgentArg(&cobra.Command{
		Use:     "show NAME",
		Short:   "Show an agent's status, role and spec",
		Example: "  coord fleet show ada",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req := &coordv1.GetFleetAgentRequest{Environ: packedEnviron(), Name: args[0]}
			resp, err := c.Fleet().GetFleetAgent(ctx, req)
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.printFleetAgent(resp.GetAgent()) })
		}),
	})
}

func (a *app) printFleetAgent(agent *coordv1.FleetAgent) {
	a.out.Printf("%s  %s\n", terminal.Bold.Of(terminal.CleanLine(agent.GetName())), fleetStatus(agent))
	a.printField("reason", agent.GetReason())
	a.printField("role", agent.GetRole())
	a.printField("project", agent.GetProject())
	a.printField("branch", agent.GetBranch())
	a.printField("worktree", agent.GetWorktree())
	if port := agent.GetPort(); port != 0 {
		a.printField("ports", fmt.Sprintf("%d to %d", port, port+worktree.PortsPerWorktree-1))
	}
	a.printField("created", terminal.Ago(agent.GetCreatedAt()))
	if agent.GetRestarts() > 0 {
		a.printField("restarts", fmt.Sprint(agent.GetRestarts()))
	}
	a.printField("spec", agent.GetSpec())
	a.printField("task", agent.GetLastTask())
	a.printField("output", agent.GetLastOutput())
}
