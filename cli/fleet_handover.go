package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) fleetHandoverCommand() *cobra.Command {
	req := &coordv1.HandOverRequest{}
	cmd := &cobra.Command{
		Use:   "handover NAME --role ROLE",
		Short: "Have another role's editor take over an agent's work",
		Long: `End the agent's editor, and start that of another role with this shell's environment.
The name, worktree, task, reservations and inbox stay. The new editor gets the task,
the diff so far, the last replies, and the instructions that it will not load.`,
		Example: "  coord fleet handover ada --role codex-coder",
		PreRunE: func(*cobra.Command, []string) error {
			if req.GetRole() == "" {
				return usagef(`give --role; "coord fleet roles" lists them`)
			}
			return nil
		},
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req.Environ = packedEnviron()
			req.Name = args[0]
			stopProgress := a.errOut.Progress("Handing over " + terminal.CleanLine(req.GetName()))
			resp, err := c.Handover().HandOver(agentsocket.WithoutRetry(ctx), req)
			stopProgress()
			if err != nil {
				return err
			}
			for _, warning := range resp.GetAgent().GetWarnings() {
				a.warn(terminal.CleanLine(req.GetName() + ": " + warning))
			}
			return a.print(resp, func() { a.printHandover(resp) })
		}),
	}
	cmd.Flags().StringVar(&req.Role, "role", "", "the `ROLE` that takes over")
	a.completeFlag(cmd, "role", fleetRoleNames)
	return a.withFleetAgentArg(cmd)
}

func (a *app) printHandover(resp *coordv1.HandOverResponse) {
	a.printFleetMessage(resp)
	if len(resp.GetNotLoaded()) > 0 {
		a.out.Printf("Its new editor will not load these instructions, and is told so:\n")
	}
	for _, source := range resp.GetNotLoaded() {
		a.out.Printf("  %s\n", terminal.CleanLine(source))
	}
}
