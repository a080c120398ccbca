package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) contextLogCommand() *cobra.Command {
	var limit uint16
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "List the versions of the context",
		Example: "  coord context log -n 5",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			req := &coordv1.ListSnapshotsRequest{Checkout: c.Checkout(), Limit: int32(limit)}
			resp, err := c.Context().ListSnapshots(ctx, req)
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.printVersions(resp.GetSnapshots()) })
		}),
	}
	cmd.Flags().Uint16VarP(&limit, "limit", "n", 20, "list at most `N`; 0 is all that are kept")
	return cmd
}

func (a *app) printVersions(snapshots []*coordv1.Snapshot) {
	table := a.out.Table("VERSION", "HASH", "WHEN", "CHANGE")
	for _, s := range snapshots {
		table.Row(s.Version, terminal.Yellow.Of(snapshot.ShortHash(s.AggregateHash)), terminal.Ago(s.CreatedAt), s.Summary)
	}
	table.Print()
}

func (a *app) contextDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [A [B]]",
		Short: "Show how the context changed",
		Long: `Show the change from A to B, each a version or a hash from "coord context log". B is
the present by default, and A the version before B. A hash may be another worktree's.
A landed commit, by any of its names in git, stands for what its author had been told.`,
		Example: `  coord context diff
  coord context diff 3
  coord context diff HEAD~2
  coord context diff 3f9a1c2b 7 --client claude`,
		Args: cobra.MaximumNArgs(2),
	}
	editor := addEditorFlag(cmd, "count only what the editor `NAME` loads")
	brief := cmd.Flags().Bool("brief", false, "leave out the patches")
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
		toRef := optionalArg(args, 1)
		resp, err := c.Context().DiffSnapshots(ctx, &coordv1.DiffSnapshotsRequest{
			Checkout:  c.Checkout(),
			From:      optionalArg(args, 0),
			To:        toRef,
			Resync:    toRef == "",
			Client:    editor.String(),
			LaunchDir: launchDir(),
			Brief:     *brief,
			Variables: editorVariables(),
		})
		if err != nil {
			return err
		}

		return a.print(resp, func() {
			from := resp.From
			to := resp.To
			if len(args) == 0 && from.Version == to.Version {
				a.out.Printf("No change yet: version %d is the first snapshot of this checkout.\n", to.Version)
				return
			}

			a.out.Printf("From version %d (%s) to %d (%s)\n",
				from.Version, snapshot.ShortHash(from.AggregateHash), to.Version, snapshot.ShortHash(to.AggregateHash))
			if len(resp.Changes) == 0 {
				a.out.Printf("No change.\n")
			}
			a.printChanges(resp.Changes, resp.Omitted)
		})
	})
	return cmd
}

// printChanges prints each changed resource with its details and its patch.
func (a *app) printChanges(changes []*coordv1.ResourceChange, omitted int32) {
	styles := map[string]terminal.Style{
		diff.Added:   terminal.Green,
		diff.Removed: terminal.Red,
		diff.Changed: terminal.Yellow,
	}
	for _, c := range changes {
		source := terminal.CleanLine(abbreviateHome(c.Source))
		where := terminal.CleanLine(diff.Where(c))
		a.out.Printf("%s %s %s%s\n", styles[c.Change].Of(c.Change), c.Kind, terminal.Bold.Of(source), where)
		for _, detail := range c.Details {
			a.out.Printf("  %s\n", terminal.CleanLine(detail))
		}
		if c.NeedsRestart {
			a.out.Printf("  the editor takes this in when it is restarted\n")
		}
		for line := range strings.Lines(c.Patch) {
			a.out.Printf("%s\n", styledPatchLine(strings.TrimSuffix(line, "\n")))
		}
	}
	a.printOmitted(omitted)
}

func styledPatchLine(line string) terminal.Styled {
	switch {
	case strings.HasPrefix(line, "+"):
		return terminal.Green.Of(line)
	case strings.HasPrefix(line, "-"):
		return terminal.Red.Of(line)
	case strings.HasPrefix(line, "@@"):
		return terminal.Cyan.Of(line)
	}
	return terminal.Plain.Of(line)
}

func (a *app) contextWatchCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "watch",
		Short:   "Print each change to the context as it happens",
		Example: "  coord context watch\n  coord context watch --json | jq -r .snapshot.aggregate_hash",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			var lastVersion int64
			return followWithReconnect(ctx, func() (bool, error) { return a.watchContext(ctx, c, &lastVersion) })
		}),
	}
}

// watchContext prints the changes of one stream. It records the last version that it
// printed in lastVersion, so that the next stream does not repeat it.
func (a *app) watchContext(ctx context.Context, c *agentsocket.Client, lastVersion *int64) (received bool, _ error) {
	req := &coordv1.WatchSnapshotsRequest{Checkout: c.Checkout(), Since: *lastVersion}
	stream, err := c.Context().WatchSnapshots(ctx, req)
	if err != nil {
		return false, err
	}
	defer stream.Close()

	for {
		event, err := stream.Recv()
		if err != nil {
			return received, err
		}
		received = true

		snap := event.Snapshot
		if snap.Version == *lastVersion {
			continue
		}
		*lastVersion = snap.Version

		err = a.print(event, func() {
			when := time.UnixMilli(snap.CreatedAt).Format(time.TimeOnly)
			hash := terminal.Yellow.Of(snapshot.ShortHash(snap.AggregateHash))
			a.out.Printf("%s version %d %s\n", when, snap.Version, hash)
			a.printChanges(event.Changes, event.Omitted)
		})
		if err != nil {
			return false, err
		}
	}
}
