package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) serversCommand() *cobra.Command {
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "servers",
		Short: "List, trust and call the workspace's MCP servers",
		Long: `List the MCP servers that this checkout's configs and your own declare. None runs
until you trust it. Trusted servers that failed are tried again, with the variables
of this shell.`,
		Example: "  coord servers\n  coord servers trust github\n  coord servers tools github",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			stopProgress := a.errOut.Progress("Starting servers")
			resp, err := c.Servers().ListServers(ctx, &coordv1.ListServersRequest{
				Environ:   packedEnviron(),
				TimeoutMs: wait.Milliseconds(),
			})
			stopProgress()
			if err != nil {
				return err
			}
			return a.print(resp, func() {
				a.printServers(resp.GetServers())
				for _, problem := range resp.GetProblems() {
					a.out.Printf("\n%s\n", terminal.Red.Of(terminal.CleanLine(problem)))
				}
			})
		}),
	}
	cmd.Flags().DurationVar(&wait, "wait", 5*time.Second, "how long to wait for servers that are starting")
	cmd.AddCommand(
		a.serversTrustCommand(),
		a.serversUntrustCommand(),
		a.serversLoginCommand(),
		a.serversLogoutCommand(),
		a.serversToolsCommand(),
		a.serversCallCommand(),
		a.serversCallsCommand(),
	)
	return cmd
}

func (a *app) printServers(servers []*coordv1.Server) {
	if len(servers) == 0 {
		a.out.Printf("No MCP servers were found. Declare them in .mcp.json, an editor's settings or .coord.toml.\n")
		return
	}

	table := a.out.Table("NAME", "STATUS", "STATE", "TOOLS", "TRANSPORT", "CONFIG")
	for _, s := range servers {
		status := serverStyle(s).Of(s.GetStatus())
		table.Row(s.GetName(), status, s.GetState(), s.GetTools(), s.GetTransport(), configList(s.GetConfigs()))
	}
	table.Print()

	// Errors and commands go below the table, where they are not cut to fit.
	for _, s := range servers {
		switchedOff := s.GetStatus() == snapshot.Disabled || s.GetStatus() == snapshot.Excluded
		if s.GetError() != "" && !switchedOff {
			a.out.Printf("\n%s: %s\n", terminal.Bold.Of(terminal.CleanLine(s.GetName())), terminal.CleanLine(s.GetError()))
		}
		if s.GetStatus() == snapshot.Untrusted {
			a.printWhatRuns(s)
		}
		a.printHeldTools(s.GetHeld(), false)
	}
}

// configList names the first few configs that declare a server. It keeps the row short,
// since coord's own entry is in every editor's config.
func configList(paths []string) string {
	const maxShown = 2
	var shown []string
	for _, path := range paths[:min(len(paths), maxShown)] {
		shown = append(shown, abbreviateHome(path))
	}
	if len(paths) > maxShown {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(paths)-maxShown)
	}
	return strings.Join(shown, ", ")
}

func serverStyle(s *coordv1.Server) terminal.Style {
	switch s.GetStatus() {
	case snapshot.OK:
		return terminal.Green
	case snapshot.Untrusted:
		return terminal.Yellow
	case snapshot.Disabled, snapshot.Excluded:
		return terminal.Dim
	}
	return terminal.Red
}

// printWhatRuns prints the command or the URL that trusting a server allows, and the
// repository's scripts that it names.
func (a *app) printWhatRuns(s *coordv1.Server) {
	verb := "dials"
	if s.GetTransport() == "stdio" {
		verb = "runs"
	}
	a.out.Printf("  %s: %s\n", verb, terminal.CleanLine(s.GetRuns()))
	if len(s.GetScripts()) > 0 {
		a.out.Printf("  scripts: %s\n", terminal.CleanLine(strings.Join(s.GetScripts(), ", ")))
	}
}

// printHeldTools prints the tools of one server that are held back because they changed
// after it was trusted.
func (a *app) printHeldTools(held []*coordv1.ToolChange, withPatches bool) {
	if len(held) == 0 {
		return
	}
	server := terminal.CleanLine(held[0].GetServer())
	a.out.Printf("\n%s: these tools changed after you trusted it, and are %s:\n",
		terminal.Bold.Of(server), terminal.Yellow.Of("held back"))
	a.printToolChanges(held, withPatches)
	if !withPatches {
		a.out.Printf("`coord servers tools %s` shows the whole diff.\n", server)
	}
	a.out.Printf("`coord servers trust %s` accepts it.\n", server)
}

func (a *app) printToolChanges(changes []*coordv1.ToolChange, withPatches bool) {
	for _, change := range changes {
		for _, detail := range change.GetDetails() {
			a.out.Printf("  %s\n", terminal.CleanLine(detail))
		}
		if withPatches {
			a.out.Printf("%s", change.GetPatch())
		}
	}
}

// serverNames lists the checkout's MCP servers, for completion. It takes them from the
// context, because asking the servers' service would start those that are trusted.
func serverNames(ctx context.Context, c *agentsocket.Client) (names []string, _ error) {
	snap, err := fetchSnapshot(ctx, c, false)
	for _, r := range snap.GetResources() {
		if r.GetKind() == snapshot.MCPServer {
			names = append(names, r.GetName())
		}
	}
	return names, err
}
