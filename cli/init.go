package cli

import (
	"bufio"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/install"
	"github.com/agentcoord/coord/internal/editors/toolsets"
	"github.com/agentcoord/coord/internal/host/proc"
)

// initFlags are the flags of "coord init".
type initFlags struct {
	clients           []string
	tools             []string
	share             []string
	project           bool
	dryRun            bool
	undo              bool
	replaceAgentCoord bool
}

func (a *app) initCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Wire your editors to coord",
		Long: `Add coord's MCP server and hooks to the editors that you use. It writes your own
settings, so every repository and worktree is covered and teammates see no change.
Comments, order and placeholders stay, and a second run changes nothing.`,
		Example: `  coord init
  coord init --client claude,codex --dry-run
  coord init --tools core,fleet
  coord init --share github
  coord init --undo`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("tools") && len(f.tools) == 0 {
				return usagef("--tools is empty; name sets such as core,fleet")
			}
			return a.runInit(cmd.Context(), f)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.clients, "client", nil,
		"only these `EDITORS`, found or not: "+strings.Join(editors.Names(), ", "))
	flags.StringSliceVar(&f.tools, "tools", nil,
		"offer these `SETS` of tools from now on: "+strings.Join(toolsets.Names(), ", "))
	flags.BoolVar(&f.project, "project", false, "write portable settings into the repository")
	flags.StringArrayVar(&f.share, "share", nil,
		"move the MCP server `NAME` into .coord.toml, so that editors share one process")
	flags.BoolVar(&f.replaceAgentCoord, "replace-agent-coord", false,
		"put coord in the place of agent-coord-mcp without asking")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the diff, with secrets masked, and write nothing")
	flags.BoolVar(&f.undo, "undo", false, "reverse what init did; with --share, only that move")
	cmd.MarkFlagsMutuallyExclusive("undo", "replace-agent-coord")
	cmd.MarkFlagsMutuallyExclusive("undo", "tools")
	completeFlagWords(cmd, "tools", toolsets.Names()...)
	completeFlagWords(cmd, "client", editors.Names()...)
	return cmd
}

// installOptions describes this program and this checkout to package install.
func (a *app) installOptions() (install.Options, error) {
	ws, err := a.workspace()
	if err != nil {
		return install.Options{}, err
	}

	opts := install.Options{Checkout: ws.Checkout, StateDir: ws.Home, Getenv: os.Getenv}
	// Editors do not pass variables on reliably, so these settings are written as flags.
	opts.Flags = install.HomeFlags(ws.Home, os.Getenv)
	if a.dir != "" || os.Getenv("COORD_WORKSPACE") != "" {
		opts.Flags = append(opts.Flags, "--workspace", ws.Checkout)
	}
	opts.Program, err = install.Program()
	return opts, err
}

func (a *app) runInit(ctx context.Context, f initFlags) error {
	opts, err := a.installOptions()
	if err != nil {
		return err
	}
	opts.Tools, err = toolsets.Parse(f.tools...)
	if err != nil {
		return usageError{err}
	}
	opts.Variables = slices.Collect(maps.Keys(proc.EnvOf(os.Environ()...)))
	opts.Project = f.project
	opts.Share = f.share
	opts.ReplaceAgentCoord = f.replaceAgentCoord
	opts.DryRun = f.dryRun
	for _, name := range f.clients {
		editor, err := editors.ByName(name)
		if err != nil {
			return usageError{err}
		}
		opts.Editors = append(opts.Editors, editor)
	}

	plan, err := a.planInit(f, opts)
	if err != nil {
		return err
	}
	if !f.dryRun {
		if err := plan.Apply(); err != nil {
			return err
		}
	}

	report := newInitReport(plan, f, opts)
	if !f.undo {
		report.Notes = append(report.Notes, lintNotes(ctx, opts.Checkout)...)
	}
	if err := a.print(report, func() { a.printInit(report, f) }); err != nil {
		return err
	}
	if slices.ContainsFunc(plan.Steps, func(s *install.Step) bool { return s.Err != nil }) {
		return exitFailed
	}
	return nil
}

// planInit works out the changes to the editors' settings. If it finds agent-coord-mcp
// there and the person agrees to replace it, it plans again with that choice.
func (a *app) planInit(f initFlags, opts install.Options) (*install.Plan, error) {
	makePlan := install.Wire
	if f.undo {
		makePlan = install.Undo
	}

	plan, err := makePlan(opts)
	if err != nil {
		return nil, err
	}
	if f.dryRun || !a.confirmReplaceAgentCoord(plan) {
		return plan, nil
	}
	opts.ReplaceAgentCoord = true
	return makePlan(opts)
}

// confirmReplaceAgentCoord asks whether to replace agent-coord-mcp. It returns false
// without asking if the plan has not found that, or if no person is at a terminal.
func (a *app) confirmReplaceAgentCoord(plan *install.Plan) bool {
	var files []string
	for _, s := range plan.Steps {
		files = append(files, s.AgentCoord...)
	}
	canAsk := !a.json && a.errOut.IsTerminal() && stdinIsTerminal()
	if len(files) == 0 || !canAsk {
		return false
	}

	a.errOut.Printf("agent-coord-mcp is set up in %s.\n", strings.Join(files, ", "))
	a.errOut.Printf("Replace it with coord, keeping its tools and variables? [y/N] ")
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}
