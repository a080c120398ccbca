package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/bus/backup"
	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/internal/host/legacyimport"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "export",
		Short:   "Write a backup of the workspace to stdout",
		Long:    "Write all that the workspace stores, as of one moment, as JSON Lines. Agents can go on working.",
		Example: "  coord export > backup.jsonl\n  coord export | gzip > backup.jsonl.gz",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			if a.out.IsTerminal() {
				return usagef("a backup is not for a terminal; redirect it, as in: coord export > backup.jsonl")
			}

			stopProgress := a.errOut.Progress("Exporting")
			defer stopProgress()

			stream, err := c.Backup().Export(ctx, &coordv1.ExportRequest{})
			if err != nil {
				return err
			}
			defer stream.Close()
			if err := backup.Receive(a.out, stream.Recv); err != nil {
				return err
			}
			return durable.SyncStdout()
		}),
	}
}

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Restore a backup, or bring in agent-coord-mcp's state",
		Long: `Add a backup from "coord export" to the workspace: all of it, or on any error nothing.
What has changed only in the backup is taken, and what has changed only here stays. What
has changed in both is refused by name, until --keep decides it. FILE "-" is stdin.`,
		Example: `  coord import backup.jsonl
  gunzip < backup.jsonl.gz | coord import -
  coord import agent-coord`,
		Args: cobra.ExactArgs(1),
	}
	keep := addKeepFlag(cmd, "workspace", "backup")
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
		path := args[0]
		if path == "-" {
			return a.importBackup(ctx, c, cmd.InOrStdin(), keep)
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return errcode.Invalid.Errorf(
				"%s is a folder; for agent-coord-mcp's state, run: coord import agent-coord %[1]s", path)
		}

		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		return a.importBackup(ctx, c, f, keep)
	})
	cmd.AddCommand(a.importAgentCoordCommand())
	return cmd
}

// importBackup uploads the backup in r to the daemon, and prints what that added.
func (a *app) importBackup(ctx context.Context, c *agentsocket.Client, r io.Reader, keep *keepFlag) error {
	stopProgress := a.errOut.Progress("Importing")
	resp, err := backup.Upload(ctx, c.Backup(), &coordv1.ImportRequest{Keep: keep.value}, r)
	stopProgress()
	if errcode.Of(err) == errcode.Unavailable {
		return fmt.Errorf("%w; run the import again, which adds only what is missing", err)
	}
	if err != nil {
		return err
	}
	return a.print(resp, func() {
		a.out.Printf("Imported %s; %d here already.\n", plural(resp.GetAdded(), "row"), resp.GetKnown())
		a.printOverruled(keep, resp.GetOverruled())
		if tables := resp.GetLeftOut(); len(tables) > 0 {
			a.out.Printf("Left out, as they hold only where they were made: %s.\n", strings.Join(tables, ", "))
		}
	})
}

func (a *app) importAgentCoordCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "agent-coord [DIR]",
		Short: "Bring in the state folder of agent-coord-mcp",
		Long: `Import agents, rooms, messages, cursors and tokens. DIR defaults to AGENT_COORD_DIR,
then CLAUDE_COORD_DIR, then ~/agent-coord, and is only read. It is safe to repeat.`,
		Example: "  coord import agent-coord\n  coord import agent-coord /srv/agent-coord",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			ws, err := a.workspace()
			if err != nil {
				return err
			}
			dir, _ := legacyimport.Dir(os.Getenv)
			if len(args) > 0 {
				dir = args[0]
			}

			job := legacyimport.Job{Dir: dir, StateDir: ws.Dir(), Conn: c}
			stopProgress := a.errOut.Progress("Importing " + dir)
			report, err := job.Run(ctx)
			stopProgress()
			if err != nil {
				return err
			}

			if bus := legacyimport.Bus(os.Getenv, job.Dir); bus != "" && bus != ws.Name {
				a.warn(fmt.Sprintf("an editor with the agent-coord tools will move this repository to the bus %s, "+
					"and what is sent before that stays behind; "+
					"to move now: coord workspaces join %[1]s && coord import agent-coord", bus))
			}
			return a.print(report, func() { a.printLegacyImport(report) })
		}),
	}
}

func (a *app) printLegacyImport(r *legacyimport.Report) {
	for _, s := range r.Skipped {
		place := s.File
		if s.Line > 0 {
			place = fmt.Sprintf("%s:%d", s.File, s.Line)
		}
		a.out.Printf("Skipped %s: %s\n", place, s.Reason)
	}

	a.out.Printf("Imported %s, %s, %s and %s; %s here already, %d skipped.\n",
		plural(r.Agents, "agent"), plural(r.Rooms, "room"), plural(r.Messages, "message"), plural(r.Tokens, "token"),
		plural(r.Known, "message"), len(r.Skipped))
}

// printOverruled lists the records whose conflict --keep has decided.
func (a *app) printOverruled(keep *keepFlag, records []string) {
	for _, record := range records {
		a.out.Printf("Kept the %s version of %s.\n", keep, record)
	}
}
