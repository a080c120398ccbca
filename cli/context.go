package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) contextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "context",
		Short: "Show what the editors in this checkout are told",
		Long: `List the instructions, skills, subagents, commands, MCP configs and live tool sets of
this checkout and your home folder, under one hash. With --client, say what that
editor really loads when it is started in the working folder. With --at and a landed
commit, show what its author had been told.`,
		Example: "  coord context\n  coord context --client codex\n  coord context --at HEAD\n  coord context diff",
	}
	req := &coordv1.GetSnapshotRequest{}
	cmd.Flags().StringVar(&req.Ref, "at", "", "as it was at this `version`, hash or commit")
	a.setSnapshotRun(cmd, req)
	cmd.AddCommand(
		a.contextResyncCommand(),
		a.contextShowCommand(),
		a.contextCatCommand(),
		a.contextSourcesCommand(),
		a.contextAddCommand(),
		a.contextRemoveCommand(),
		a.contextLogCommand(),
		a.contextDiffCommand(),
		a.contextWatchCommand(),
		a.contextShareCommand(),
		a.contextUnshareCommand(),
		a.contextCatchUpCommand(),
		a.contextPinCommand(),
		a.contextCheckCommand(),
		a.contextLintCommand(),
	)
	return cmd
}

func (a *app) contextResyncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resync",
		Short: "Search the checkout again, then show the context",
		Long: `Show the context after a fresh scan. It includes every change made before the call,
and finds new files in folders that are not watched.`,
		Example: "  coord context resync",
	}
	a.setSnapshotRun(cmd, &coordv1.GetSnapshotRequest{Resync: true})
	return cmd
}

// setSnapshotRun gives cmd the flag and the RunE that "context" and "context resync" share.
func (a *app) setSnapshotRun(cmd *cobra.Command, req *coordv1.GetSnapshotRequest) {
	editor := addEditorFlag(cmd, "show what the editor `NAME` loads")
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
		req.Checkout = c.Checkout()
		req.Variables = editorVariables()
		if editor.Editor != nil {
			return a.showClientView(ctx, c, editor.Editor, req)
		}

		stopProgress := a.errOut.Progress("Scanning")
		snap, err := snapshot.Fetch(ctx, c.Context(), req)
		stopProgress()
		if err != nil {
			return err
		}
		return a.print(snap, func() { a.printSnapshot(snap) })
	})
}

// fetchSnapshot returns the context of the client's checkout, after a fresh scan if
// resync is set.
func fetchSnapshot(ctx context.Context, c *agentsocket.Client, resync bool) (*coordv1.Snapshot, error) {
	req := &coordv1.GetSnapshotRequest{Checkout: c.Checkout(), Resync: resync, Variables: editorVariables()}
	return snapshot.Fetch(ctx, c.Context(), req)
}

func (a *app) printSnapshot(snap *coordv1.Snapshot) {
	a.out.Printf("Context %s  version %d, workspace hash %s\n\n",
		terminal.Bold.Of(snapshot.ShortHash(snap.AggregateHash)), snap.Version, snapshot.ShortHash(snap.WorkspaceHash))
	if len(snap.Resources) == 0 {
		a.out.Printf("No instructions, skills or MCP configs here. Write an AGENTS.md, or see \"coord context add\".\n")
	} else {
		a.printResources(snap.Resources)
	}
	if snap.Error != "" {
		a.out.Printf("%s %s\n", terminal.Yellow.Of("Warning:"), terminal.CleanLine(snap.Error))
	}
}

func (a *app) printResources(resources []*coordv1.Resource) {
	table := a.out.Table("KIND", "SOURCE", "STATUS", "TOKENS", "DETAIL")
	for _, r := range resources {
		table.Row(r.Kind, abbreviateHome(r.Source), resourceStatus(r), tokenCount(r.Tokens), resourceDetail(r))
	}
	table.Print()

	// Errors go below the table, where they are not cut to fit. A blank line precedes the first.
	separator := "\n"
	for _, r := range resources {
		if r.Error == "" {
			continue
		}
		source := terminal.CleanLine(abbreviateHome(r.Source))
		a.out.Printf("%s%s %s\n", separator, terminal.Yellow.Of(source+":"), terminal.CleanLine(r.Error))
		separator = ""
	}
}

func resourceStatus(r *coordv1.Resource) terminal.Styled {
	switch {
	case r.Status == snapshot.OK && r.Error == "":
		return terminal.Green.Of(r.Status)
	case r.Status == snapshot.Invalid || r.Status == snapshot.Unreadable:
		return terminal.Red.Of(r.Status)
	}
	return terminal.Yellow.Of(r.Status)
}

// resourceDetail returns the fact that says most about a resource of its kind.
func resourceDetail(r *coordv1.Resource) string {
	switch {
	case r.Kind == snapshot.MCPServer:
		toolsKnown := r.ContentHash != "" && r.Status != snapshot.Oversize
		if !toolsKnown {
			return ""
		}
		return plural(len(r.Tools), "tool")
	case r.Kind == snapshot.Note:
		return "by " + r.Author
	case r.Kind == snapshot.Incoming:
		return "not yet in this worktree"
	case len(r.Files) > 1:
		return fmt.Sprintf("%s (%d files)", r.Name, len(r.Files))
	case r.Kind == snapshot.Instructions && r.Place == "" && r.Folder == "" && r.SourcePath == "":
		return "imported" // It lies in no place that is searched, so another file has named it.
	}
	return cmp.Or(r.Name, strings.Join(r.Globs, ", "))
}

// printOmitted says how many entries the daemon left out of its answer, if any.
func (a *app) printOmitted(n int32) {
	if n > 0 {
		a.out.Printf("And %d more, past the limit of one answer.\n", n)
	}
}

func tokenCount(n int64) string {
	if n == 0 {
		return "-"
	}
	return humanize.Comma(n)
}
