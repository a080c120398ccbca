package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/tmux"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (a *app) fleetAttachCommand() *cobra.Command {
	return a.withFleetAgentArg(&cobra.Command{
		Use:     "attach NAME",
		Short:   "Open an agent's pane",
		Long:    "Open an agent's pane in this terminal. Leave with Ctrl-B D; inside your own tmux, with Ctrl-B Ctrl-B D.",
		Example: "  coord fleet attach ada",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req := &coordv1.GetFleetAgentRequest{Environ: packedEnviron(), Name: args[0]}
			resp, err := c.Fleet().GetFleetAgent(ctx, req)
			if err != nil {
				return err
			}
			return a.openFleetPane(resp.GetAgent())
		}),
	})
}

// openFleetPane replaces this process with a tmux client that shows the agent's pane.
// Under --json it only prints where the pane is.
func (a *app) openFleetPane(agent *coordv1.FleetAgent) error {
	pane := agent.GetPane()
	switch {
	case agent.GetWorkspaceId() != "":
		return errcode.Unsupported.Errorf("%s runs on Coder; open it with `coder ssh agent-%[1]s`", agent.GetName())
	case pane == nil:
		return errcode.Refused.Errorf("%s is %s and has no pane; `coord fleet show` has its last output",
			agent.GetName(), agent.GetStatus())
	case a.json:
		return a.printJSON(pane)
	case !stdinIsTerminal():
		return errors.New("attach needs a terminal; --json prints where the pane is")
	}
	return tmux.Attach(pane)
}

func fleetSuperviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "supervise DIR",
		Short:   "Keep an agent's command running; the daemon starts this in each pane",
		Example: "  coord fleet supervise DIR",
		Hidden:  true,
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return supervisor.Run(cmd.Context(), args[0]) },
	}
}
