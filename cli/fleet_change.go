package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (a *app) fleetCreateCommand() *cobra.Command {
	req := &coordv1.CreateFleetAgentRequest{}
	cmd := &cobra.Command{
		Use:   "create NAME... [--spec TEXT] [-- COMMAND...]",
		Short: "Start agents, with a first task or none",
		Long: `For each name, make a worktree and a branch from this checkout's last commit, run
the project's set-up command, and start the role's editor there, or COMMAND in its
place. An agent runs with this shell's environment. It gets the spec when it is
ready, and with no spec it waits for work.`,
		Example: `  coord fleet create ada --spec "Add paging to the orders API"
  coord fleet create bob cy dee --from origin/main
  coord fleet create rev --role reviewer --spec - < review.md
  coord fleet create eve --spec "Fix the flaky test" -- codex --sandbox workspace-write`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("give the agents' names, and put a command after --")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.createAgents(cmd, args, req) },
	}
	cmd.Flags().StringVar(&req.Spec, "spec", "", "its first task; - reads stdin")
	cmd.Flags().StringVar(&req.Role, "role", "", `its role (default "coder")`)
	cmd.Flags().StringVar(&req.Project, "project", "", "its project (default: this repository, or Coder's only one)")
	cmd.Flags().StringVar(&req.From, "from", "", "start from this branch, tag or commit, as a `REF`")
	a.addAfterFlag(cmd, &req.DependsOn)
	a.completeFlag(cmd, "role", fleetRoleNames)
	return cmd
}

func (a *app) addAfterFlag(cmd *cobra.Command, ids *[]string) {
	cmd.Flags().StringSliceVar(ids, "after", nil, "start the task only once those with these `IDS` have completed")
	a.completeFlag(cmd, "after", taskIDs("open"))
}

// createAgents fills in the rest of a request whose flags are set, and makes it for each name.
func (a *app) createAgents(cmd *cobra.Command, args []string, req *coordv1.CreateFleetAgentRequest) error {
	spec, err := textArgument(req.GetSpec())
	// An empty value is likely a shell variable that is not set.
	switch {
	case err != nil:
		return err
	case spec == "" && cmd.Flags().Changed("spec"):
		return errcode.Invalid.Errorf("the spec is empty; say what the agent should do, or leave out --spec")
	case req.GetFrom() == "" && cmd.Flags().Changed("from"):
		return usagef("--from is empty; leave it out to start from the last commit")
	}

	names, command := splitAtDashes(cmd, args)
	// A name that is none is likely a word of a spec without quotes, and so may the others be.
	for _, name := range names {
		if err := fleet.CheckName(name); err != nil {
			return err
		}
	}
	req.Environ = packedEnviron()
	req.Spec = spec
	req.Command = command
	req.Directory = workspace.WorkingFolder()
	create := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, name string) (fleetResponse, error) {
		req.Name = name
		return c.CreateFleetAgent(ctx, req)
	}
	return a.changeFleet(cmd.Context(), fleetChange{progress: "Creating", call: create}, names)
}

func (a *app) fleetTaskCommand() *cobra.Command {
	req := &coordv1.StartFleetTaskRequest{}
	start := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, name string) (fleetResponse, error) {
		req.Environ = packedEnviron()
		req.Name = name
		return c.StartFleetTask(ctx, req)
	}
	cmd := &cobra.Command{
		Use:   "task NAME TEXT",
		Short: "Give an idle agent a task",
		Long: "Give an idle agent a task of one line; TEXT - reads stdin. " +
			`To queue one for an agent that is busy, use "coord task send".`,
		Example: `  coord fleet task ada "Now cover the empty page with a test"
  coord fleet task bob "Use the new paging in the client" --after 3f2a91c0`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := textArgument(args[1])
			if err != nil {
				return err
			}
			req.Description = strings.TrimRight(text, "\r\n")
			return a.changeFleet(cmd.Context(), fleetChange{progress: "Tasking", call: start}, args[:1])
		},
	}
	a.addAfterFlag(cmd, &req.DependsOn)
	return a.withFleetAgentArg(cmd)
}

func (a *app) fleetCancelCommand() *cobra.Command {
	cancel := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, name string) (fleetResponse, error) {
		return c.CancelFleetTask(ctx, &coordv1.CancelFleetTaskRequest{Environ: packedEnviron(), Name: name})
	}
	return a.withFleetAgentArg(&cobra.Command{
		Use:     "cancel NAME",
		Short:   "Interrupt an agent's turn, and leave it alive",
		Example: "  coord fleet cancel ada",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.changeFleet(cmd.Context(), fleetChange{progress: "Interrupting", call: cancel}, args)
		},
	})
}

func (a *app) fleetSyncCommand() *cobra.Command {
	sync := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, name string) (fleetResponse, error) {
		return c.SyncFleetAgent(ctx, &coordv1.SyncFleetAgentRequest{Environ: packedEnviron(), Name: name})
	}
	cmd := &cobra.Command{
		Use:   "sync NAME...|--all",
		Short: "Bring the target branch into agents' worktrees",
		Long: `Merge the branch that work lands on into each agent's worktree. What the agent has
not committed is kept. If the two conflict, that worktree is left as it is.`,
		Example: "  coord fleet sync ada\n  coord fleet sync --all",
	}
	change := fleetChange{progress: "Syncing", call: sync, none: "The fleet is empty."}
	a.runOnAgentsOrAll(cmd, change, "sync every agent")
	return cmd
}

func (a *app) fleetStopCommand() *cobra.Command {
	stop := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, name string) (fleetResponse, error) {
		return c.StopFleetAgent(ctx, &coordv1.StopFleetAgentRequest{Environ: packedEnviron(), Name: name})
	}
	cmd := &cobra.Command{
		Use:   "stop NAME...|--all",
		Short: "End agents' commands, and keep their worktrees",
		Long: `End each agent's command. Its name and its worktree stay, and its task goes back
to the queue. After "coord fleet restart" it takes up that task again, unless
another agent has taken it from the pool.`,
		Example: "  coord fleet stop ada bob\n  coord fleet stop --all",
	}
	change := fleetChange{progress: "Stopping", call: stop, includes: isRunning, none: "No agent is running."}
	a.runOnAgentsOrAll(cmd, change, "stop every agent that is running")
	return cmd
}

func isRunning(agent *coordv1.FleetAgent) bool {
	return !hasEnded(agent) && agent.GetStatus() != fleet.Canceled
}

// hasEnded reports whether an agent can be restarted.
func hasEnded(agent *coordv1.FleetAgent) bool {
	return agent.GetStatus() == fleet.Stopped || agent.GetStatus() == fleet.Failed
}

func (a *app) fleetRestartCommand() *cobra.Command {
	var all bool
	req := &coordv1.RestartFleetAgentRequest{}
	cmd := &cobra.Command{
		Use:   "restart NAME...|--all|--stale [-- COMMAND...]",
		Short: "Launch stopped or failed agents again, in their worktrees",
		Long: `Launch each agent again, with this shell's environment. Its editor resumes its
conversation, and goes on with its task. After a reboot, --all brings the fleet back.

With --stale, a running agent whose context has changed starts afresh, so that its
editor loads the change. One that is at work does so before its next task.`,
		Example:           "  coord fleet restart ada\n  coord fleet restart --all\n  coord fleet restart --stale",
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: a.completeWith(fleetAgentNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			names, command := splitAtDashes(cmd, args)
			if all && cmd.ArgsLenAtDash() == 0 {
				names = nil
				command = args
			}
			isEvery := all || (req.GetStale() && len(names) == 0) // By itself, it looks at all agents.
			if err := namesOrAll("agents", &isEvery)(cmd, names); err != nil {
				return err
			}
			req.Command = command
			return a.changeFleet(cmd.Context(), restartWith(req, all), names)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "restart every agent that is stopped or has failed")
	cmd.Flags().BoolVar(&req.Stale, "stale", false, "restart running agents whose context has changed, between tasks")
	cmd.Flags().BoolVar(&req.Fresh, "fresh", false, "start a new conversation, and resume none")
	return cmd
}

// restartWith makes a request for each agent. All says whether those that have ended are meant, if none is named.
func restartWith(req *coordv1.RestartFleetAgentRequest, all bool) fleetChange {
	restart := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, name string) (fleetResponse, error) {
		req.Environ = packedEnviron()
		req.Name = name
		return c.RestartFleetAgent(ctx, req)
	}
	change := fleetChange{progress: "Launching", call: restart, includes: hasEnded, none: "No agent is stopped or has failed."}
	if req.GetStale() {
		change.includes = func(agent *coordv1.FleetAgent) bool { return isRunning(agent) || (all && hasEnded(agent)) }
		change.none = "No agent is running."
	}
	return change
}

func (a *app) fleetDeleteCommand() *cobra.Command {
	var landed bool
	remove := func(ctx context.Context, c coordv1.DRPCFleetServiceClient, name string) (fleetResponse, error) {
		req := &coordv1.DeleteFleetAgentRequest{Environ: packedEnviron(), Name: name, Landed: landed}
		return c.DeleteFleetAgent(ctx, req)
	}
	cmd := &cobra.Command{
		Use:   "delete NAME...|--all|--landed",
		Short: "Remove agents, and keep their work on their branches",
		Long: `End an agent, free its tasks and reservations, commit what it left uncommitted to
its branch, set aside the files that git ignores, and remove its worktree. A branch
whose work has all landed is removed too. On Coder this destroys the workspace.`,
		Example: "  coord fleet delete ada\n  coord fleet delete --landed",
	}
	cmd.Flags().BoolVar(&landed, "landed", false, "delete only agents that have no task, and nothing that has not landed")
	change := fleetChange{progress: "Deleting", call: remove, none: "The fleet is empty."}
	a.runOnAgentsOrAll(cmd, change, "delete every agent")

	checkNames := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if landed && len(args) == 0 { // By itself, it looks at all agents.
			return nil
		}
		return checkNames(cmd, args)
	}
	return cmd
}
