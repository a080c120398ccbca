package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/terminal"
	"github.com/agentcoord/coord/internal/ui/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	var fix bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find what is wrong, and say how to fix it",
		Long: `Check the store, the daemon, each editor's wiring, git's version, the settings
for landing, the context and its lint, the trusted MCP servers, the hub, mail that
nobody reads and the alert command. It exits with 1 if a check fails. Advice does not.`,
		Example: "  coord doctor\n  coord doctor --fix",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			return a.runDoctor(ctx, c, fix)
		}),
	}
	cmd.Flags().BoolVar(&fix, "fix", false, "rebuild a damaged store, keep the damaged files, and say what was lost")
	return cmd
}

func (a *app) runDoctor(ctx context.Context, c *agentsocket.Client, fix bool) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	setup, err := a.installOptions()
	if err != nil {
		return err
	}

	stopProgress := a.errOut.Progress("Checking")
	report, err := doctor.Run(ctx, doctor.Options{
		Client:    c,
		Workspace: ws,
		Setup:     setup,
		Repo:      repoAt(ws.Checkout),
		Environ:   os.Environ(),
		Fix:       fix,
	})
	stopProgress()
	// Only this report says what a rebuild of the store lost, so after a rebuild it is
	// printed even if the checks were interrupted.
	if err != nil && report.Recovery == nil {
		return err
	}

	if err := a.print(report, func() { a.printFindings(report.Checks) }); err != nil {
		return err
	}
	if !report.OK {
		return exitFailed
	}
	return nil
}

// printFindings prints each check's result and its fix. It uses no table, because a table
// would cut the paths and commands to fit the terminal.
func (a *app) printFindings(findings []doctor.Finding) {
	styles := map[doctor.Status]terminal.Style{
		doctor.OK:      terminal.Green,
		doctor.Fixed:   terminal.Green,
		doctor.Advice:  terminal.Yellow,
		doctor.Failed:  terminal.Red,
		doctor.Skipped: terminal.Dim,
	}
	for _, f := range findings {
		status := styles[f.Status].Of(fmt.Sprintf("%-8s", f.Status))
		a.out.Printf("%s %-11s  %s\n", status, f.Check, terminal.CleanLine(f.Detail))
		if f.Fix != "" {
			a.out.Printf("%22s%s %s\n", "", terminal.Bold.Of("fix:"), terminal.CleanLine(f.Fix))
		}
	}
}
