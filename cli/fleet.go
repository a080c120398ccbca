package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/screen"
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
		a.fleetCreateCommand(), a.fleetListCommand(), a.fleetShowCommand(), a.fleetTaskCommand(), a.fleetCancelCommand(),
		a.fleetLogCommand(), a.fleetHistoryCommand(), a.fleetAttachCommand(), a.fleetRestartCommand(), a.fleetDeleteCommand(),
		a.fleetProjectsCommand(), a.fleetRolesCommand(), a.fleetTrustCommand(false), a.fleetTrustCommand(true), fleetSuperviseCommand())
	return cmd
}

// aboutFleetAgent completes a command whose first argument is an agent of the fleet.
func (a *app) aboutFleetAgent(cmd *cobra.Command) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.ValidArgsFunction = firstArgument(a.completeWith(func(ctx context.Context, c *agentsocket.Client) (names []string, err error) {
		resp, err := c.Fleet().ListFleetAgents(ctx, &coordv1.ListFleetAgentsRequest{Environ: environ()})
		for _, agent := range resp.GetAgents() {
			names = append(names, agent.GetName())
		}
		return names, err
	}))
	return cmd
}

func (a *app) fleetListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the fleet's agents",
		Example: "  coord fleet list --json",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			resp, err := c.Fleet().ListFleetAgents(ctx, &coordv1.ListFleetAgentsRequest{Environ: environ()})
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
	t := a.out.Table("NAME", "STATUS", "ROLE", "PROJECT", "LAST TASK")
	for _, agent := range agents {
		t.Row(agent.GetName(), fleetStatus(agent), agent.GetRole(), agent.GetProject(), agent.GetLastTask())
	}
	t.Print()
	for _, agent := range agents {
		if agent.GetReason() != "" {
			a.out.Printf("%s: %s\n", screen.Bold.Of(screen.Line(agent.GetName())), screen.Line(agent.GetReason()))
		}
	}
}

func fleetStatus(agent *coordv1.FleetAgent) screen.Styled {
	switch status := agent.GetStatus(); {
	case agent.GetStalled():
		return screen.Yellow.Of(status + ", stalled")
	case status == fleet.Idle:
		return screen.Green.Of(status)
	default:
		return paintStatus(status)
	}
}

func (a *app) fleetShowCommand() *cobra.Command {
	return a.aboutFleetAgent(&cobra.Command{
		Use:     "show NAME",
		Short:   "Show an agent's status, role and spec",
		Example: "  coord fleet show ada",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			resp, err := c.Fleet().GetFleetAgent(ctx, &coordv1.GetFleetAgentRequest{Environ: environ(), Name: args[0]})
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.printFleetAgent(resp.GetAgent()) })
		}),
	})
}

func (a *app) printFleetAgent(agent *coordv1.FleetAgent) {
	a.out.Printf("%s  %s\n", screen.Bold.Of(screen.Line(agent.GetName())), fleetStatus(agent))
	a.printField("reason", agent.GetReason())
	a.printField("role", agent.GetRole())
	a.printField("project", agent.GetProject())
	a.printField("branch", agent.GetBranch())
	a.printField("worktree", agent.GetWorktree())
	a.printField("created", screen.Ago(agent.GetCreatedAt()))
	if agent.GetRestarts() > 0 {
		a.printField("restarts", fmt.Sprint(agent.GetRestarts()))
	}
	a.printField("spec", agent.GetSpec())
	a.printField("task", agent.GetLastTask())
	a.printField("output", agent.GetLastOutput())
}

func pagingFlags(cmd *cobra.Command, page, size *int32) {
	cmd.Flags().Int32Var(page, "page", 1, "show page `N`; the first is the newest")
	cmd.Flags().Int32Var(size, "page-size", 20, "put `N` entries on a page, at most 100")
}

func (a *app) printPageEnd(what string, page, pages int32) {
	switch {
	case pages == 0:
		a.out.Printf("No %s yet.\n", what)
	case page > pages:
		a.out.Printf("There is no page %d; the last is %d.\n", page, pages)
	case page == pages && page > 1:
		a.out.Printf("%s\n", screen.Dim.Of(fmt.Sprintf("Page %d of %d.", page, pages)))
	case page < pages:
		a.out.Printf("%s\n", screen.Dim.Of(fmt.Sprintf("Page %d of %d; --page goes further back.", page, pages)))
	}
}

func (a *app) fleetLogCommand() *cobra.Command {
	req := &coordv1.ListFleetLogRequest{}
	cmd := a.aboutFleetAgent(&cobra.Command{
		Use:     "log NAME",
		Short:   "Show an agent's prompts, tool calls and replies",
		Example: "  coord fleet log ada\n  coord fleet log ada --page 2",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req.Environ, req.Name = environ(), args[0]
			resp, err := c.Fleet().ListFleetLog(ctx, req)
			if err != nil {
				return err
			}
			return a.print(resp, func() {
				for _, entry := range slices.Backward(resp.GetLogs()) {
					a.printField(screen.Line(entry.GetType()), clock(entry.GetTime())+"  "+entry.GetContent())
				}
				a.printPageEnd("log", resp.GetPage(), resp.GetTotalPages())
			})
		}),
	})
	pagingFlags(cmd, &req.Page, &req.PageSize)
	return cmd
}

func (a *app) fleetHistoryCommand() *cobra.Command {
	req := &coordv1.ListFleetHistoryRequest{}
	cmd := a.aboutFleetAgent(&cobra.Command{
		Use:     "history NAME",
		Short:   "List an agent's tasks, newest first",
		Example: "  coord fleet history ada",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req.Environ, req.Name = environ(), args[0]
			resp, err := c.Fleet().ListFleetHistory(ctx, req)
			if err != nil {
				return err
			}
			return a.print(resp, func() {
				if len(resp.GetTasks()) > 0 {
					t := a.out.Table("ID", "WHEN", "STATUS", "TASK")
					for _, task := range resp.GetTasks() {
						t.Row(shortID(task.GetId()), screen.Ago(task.GetCreatedAt()), paintStatus(task.GetStatus()), fleet.Clip(task.GetMessage(), 200))
					}
					t.Print()
				}
				a.printPageEnd("tasks", resp.GetPage(), resp.GetTotalPages())
			})
		}),
	})
	pagingFlags(cmd, &req.Page, &req.PageSize)
	return cmd
}
