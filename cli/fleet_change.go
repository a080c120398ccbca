package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// fleetResponse is the response to a change of the fleet. Its message says what happened.
type fleetResponse interface {
	proto.Message
	GetMessage() string
}

// fleetChange makes the RPC that changes the agent named by args[0].
type fleetChange func(ctx context.Context, c coordv1.DRPCFleetServiceClient, args []string) (fleetResponse, error)

// changeFleet returns a RunE that makes a change, and shows progressVerb meanwhile. The
// call is not repeated after a lost connection, because it may have taken effect.
func (a *app) changeFleet(progressVerb string, change fleetChange) runFunc {
	return a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
		stopProgress := a.errOut.Progress(progressVerb + " " + terminal.CleanLine(args[0]))
		resp, err := change(agentsocket.WithoutRetry(ctx), c.Fleet(), args)
		stopProgress()
		if err != nil {
			return err
		}
		return a.print(resp, func() { a.out.Printf("%s\n", terminal.CleanLine(resp.GetMessage())) })
	})
}

// nameAndCommand accepts the arguments NAME [-- COMMAND...]. NAME may follow the dashes too.
func nameAndCommand(cmd *cobra.Command, args []string) error {
	beforeDashes := cmd.ArgsLenAtDash()
	if beforeDashes < 0 { // There are no dashes.
		beforeDashes = len(args)
	}
	if len(args) == 0 || beforeDashes > 1 {
		return usagef("give one name, and put a command after --")
	}
	return nil
}

func (a *app) fleetCreateCommand() *cobra.Command {
	req := &coordv1.CreateFleetAgentRequest{}
	create := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, args []string) (fleetResponse, error) {
		req.Environ = packedEnviron()
		req.Name = args[0]
		req.Command = args[1:]
		return c.CreateFleetAgent(ctx, req)
	}
	cmd := &cobra.Command{
		Use:   "create NAME --spec TEXT [-- COMMAND...]",
		Short: "Start an agent with a first task",
		Long: `Make a worktree and a branch from this checkout's last commit, run the project's
set-up command, and start the role's editor there, or COMMAND in its place. The
agent gets the spec when it is ready, and runs with this shell's environment.`,
		Example: `  coord fleet create ada --spec "Add paging to the orders API"
  coord fleet create rev --role reviewer --spec - < review.md
  coord fleet create bob --spec "Fix the flaky test" -- codex --sandbox workspace-write`,
		Args:              nameAndCommand,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, err := textArgument(req.GetSpec())
			if err != nil {
				return err
			}
			req.Spec = spec

			run := a.changeFleet("Creating", create)
			return run(cmd, args)
		},
	}
	cmd.Flags().StringVar(&req.Spec, "spec", "", "its first task; - reads stdin")
	cmd.Flags().StringVar(&req.Role, "role", "", `its role (default "coder")`)
	cmd.Flags().StringVar(&req.Project, "project", "", "its project (default: this repository, or Coder's only one)")
	a.completeFlag(cmd, "role", fleetRoleNames)
	return cmd
}

func (a *app) fleetTaskCommand() *cobra.Command {
	var description string
	start := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, args []string) (fleetResponse, error) {
		return c.StartFleetTask(ctx, &coordv1.StartFleetTaskRequest{
			Environ:     packedEnviron(),
			Name:        args[0],
			Description: description,
		})
	}
	return a.withFleetAgentArg(&cobra.Command{
		Use:   "task NAME TEXT",
		Short: "Give an idle agent a task",
		Long: "Give an idle agent a task of one line; TEXT - reads stdin. " +
			`To queue one, or to make it wait for others, use "coord task send".`,
		Example: `  coord fleet task ada "Now cover the empty page with a test"`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := textArgument(args[1])
			if err != nil {
				return err
			}
			description = strings.TrimRight(text, "\r\n")

			run := a.changeFleet("Tasking", start)
			return run(cmd, args)
		},
	})
}

func (a *app) fleetCancelCommand() *cobra.Command {
	cancel := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, args []string) (fleetResponse, error) {
		return c.CancelFleetTask(ctx, &coordv1.CancelFleetTaskRequest{Environ: packedEnviron(), Name: args[0]})
	}
	return a.withFleetAgentArg(&cobra.Command{
		Use:     "cancel NAME",
		Short:   "Interrupt an agent's turn, and leave it alive",
		Example: "  coord fleet cancel ada",
		RunE:    a.changeFleet("Interrupting", cancel),
	})
}

func (a *app) fleetRestartCommand() *cobra.Command {
	restart := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, args []string) (fleetResponse, error) {
		return c.RestartFleetAgent(ctx, &coordv1.RestartFleetAgentRequest{
			Environ: packedEnviron(),
			Name:    args[0],
			Command: args[1:],
		})
	}
	return a.withFleetAgentArg(&cobra.Command{
		Use:     "restart NAME [-- COMMAND...]",
		Short:   "Launch a stopped or failed agent again, in its worktree",
		Example: "  coord fleet restart ada",
		Args:    nameAndCommand,
		RunE:    a.changeFleet("Launching", restart),
	})
}

func (a *app) fleetDeleteCommand() *cobra.Command {
	remove := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, args []string) (fleetResponse, error) {
		return c.DeleteFleetAgent(ctx, &coordv1.DeleteFleetAgentRequest{Environ: packedEnviron(), Name: args[0]})
	}
	return a.withFleetAgentArg(&cobra.Command{
		Use:   "delete NAME",
		Short: "Remove an agent, and keep its work on its branch",
		Long: `End an agent, free its tasks and reservations, commit what it left uncommitted to
its branch, set aside the files that git ignores, and remove its worktree. On Coder
this destroys the workspace.`,
		Example: "  coord fleet delete ada",
		RunE:    a.changeFleet("Deleting", remove),
	})
}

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
