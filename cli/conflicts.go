package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) conflictsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "conflicts",
		Short: "List the agents whose work would not merge",
		Long: `Merge what each agent on this machine has in its checkout, uncommitted and new files
included, with the other agents' work and with the target branch, and list the files
that clash. Nothing in the repository is changed.`,
		Example: "  coord conflicts\n  coord conflicts --json",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			done := a.errOut.Progress("Merging the agents' work")
			resp, err := c.Conflicts().ListConflicts(ctx, &coordv1.ListConflictsRequest{Environ: packedEnviron()})
			done()
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.printMergeConflicts(resp) })
		}),
	}
}

func (a *app) printMergeConflicts(resp *coordv1.ListConflictsResponse) {
	for _, skipped := range resp.GetSkipped() {
		who := cmp.Or(skipped.GetAgent(), "agents outside the fleet")
		a.warn("conflicts of " + who + " may be missing: " + skipped.GetReason())
	}
	switch {
	case len(resp.GetConflicts()) > 0:
	case len(resp.GetSkipped()) > 0:
		a.out.Printf("No conflicts are known.\n")
	default:
		a.out.Printf("No conflicts.\n")
	}

	for _, conflict := range resp.GetConflicts() {
		between := terminal.CleanLine(strings.Join(conflict.GetBetween(), " and "))
		a.out.Printf("%s\n", terminal.Bold.Of(between))
		for _, path := range conflict.GetPaths() {
			a.out.Printf("  %s\n", terminal.CleanLine(path))
		}
		if more := conflict.GetMorePaths(); more > 0 {
			a.out.Printf("  and %d more\n", more)
		}
	}
}

// printConflictNotice tells an agent that has no hooks of its new conflicts. If anything fails, the
// notice comes with a later command.
func (a *app) printConflictNotice(ctx context.Context, c *agentsocket.Client) {
	resp, _ := c.Conflicts().TakeConflictNotice(ctx, &coordv1.TakeConflictNoticeRequest{})
	if resp.GetNotice() == "" {
		return
	}
	a.errOut.Printf("%s\n", terminal.CleanLine(resp.GetNotice()))
	settle := &coordv1.SettleConflictNoticeRequest{Receipt: resp.GetReceipt(), Written: true}
	_, _ = c.Conflicts().SettleConflictNotice(context.WithoutCancel(ctx), settle)
}
