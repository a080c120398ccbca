package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) taskDiffCommand() *cobra.Command {
	req := &coordv1.DiffWorkRequest{}
	return a.withWorkDiff(req, &req.TaskId, &cobra.Command{
		Use:   "diff ID [PATH...]",
		Short: "Show a task's own change",
		Long: `Show a task's own change, which is what lands: not that of its dependencies, nor of its holder's
earlier tasks. For a task in progress it is the change so far. Paths start at the top of the repository.`,
		Example:           "  coord task diff 3f2a9c1e\n  coord task diff 3f2a9c1e --stat\n  coord task diff 3f2a9c1e src/",
		ValidArgsFunction: firstArgOnly(a.completeWith(taskIDs(""))),
	})
}

func (a *app) fleetDiffCommand() *cobra.Command {
	req := &coordv1.DiffWorkRequest{}
	return a.withWorkDiff(req, &req.Agent, a.withFleetAgentArg(&cobra.Command{
		Use:   "diff NAME [PATH...]",
		Short: "Show all that an agent has and its target lacks",
		Long: `Show all that an agent has and its target lacks, with its uncommitted and new files. It changes
nothing in the worktree. Paths start at the top of the repository.`,
		Example: "  coord fleet diff ada\n  coord fleet diff ada --stat",
	}))
}

// withWorkDiff sets up a command that puts its first argument into subject, a field of req, and
// prints the diff.
func (a *app) withWorkDiff(req *coordv1.DiffWorkRequest, subject *string, cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.Flags().BoolVar(&req.Stat, "stat", false, "only list the files, and count their lines")

	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
		*subject = args[0]
		req.Paths = args[1:]
		req.Binary = !a.out.IsTerminal() && !a.json
		req.Environ = packedEnviron()
		stopProgress := a.errOut.Progress("Comparing")
		resp, err := c.Work().DiffWork(ctx, req)
		stopProgress()
		if err != nil {
			return err
		}

		exact := resp.GetExactPatch()
		resp.ExactPatch = nil
		return a.print(resp, func() {
			switch {
			case len(resp.GetFiles()) == 0:
				a.errOut.Printf("No changes.\n")
			case req.GetStat():
				a.printWorkStat(resp)
			default:
				a.printWorkPatch(resp, exact)
			}
		})
	})
	return cmd
}

func (a *app) printWorkStat(resp *coordv1.DiffWorkResponse) {
	table := a.out.Table()
	var added, removed int64
	for _, file := range resp.GetFiles() {
		path := file.GetPath()
		if file.GetOldPath() != "" {
			path = file.GetOldPath() + " => " + path
		}
		if file.GetBinary() {
			table.Row(path, "binary", "")
		} else {
			table.Row(path,
				terminal.Green.Of(fmt.Sprint("+", file.GetAdded())), terminal.Red.Of(fmt.Sprint("-", file.GetRemoved())))
		}
		added += file.GetAdded()
		removed += file.GetRemoved()
	}
	table.Print()

	a.out.Printf("%s changed, +%d -%d\n", plural(len(resp.GetFiles()), "file"), added, removed)
	if resp.GetMoreFiles() > 0 {
		a.errOut.Printf("%d more are left out; see all with: git diff --stat %s %s\n",
			resp.GetMoreFiles(), resp.GetBase(), resp.GetCommit())
	}
}

// printWorkPatch gives a pipe the very bytes of the patch, so that git apply takes it. A terminal
// gets colour, and no control characters.
func (a *app) printWorkPatch(resp *coordv1.DiffWorkResponse, exact []byte) {
	switch {
	case a.out.IsTerminal():
		for line := range strings.Lines(resp.GetPatch()) {
			a.out.Printf("%s\n", styledPatchLine(strings.TrimSuffix(line, "\n")))
		}
	case exact != nil:
		_, _ = a.out.Write(exact) // The screen keeps the error.
	default:
		_, _ = a.out.Write([]byte(resp.GetPatch()))
	}
	if resp.GetTruncated() {
		a.errOut.Printf("The patch is cut at 1 MiB; name some paths, or see all with: git diff %s %s\n",
			resp.GetBase(), resp.GetCommit())
	}
}
