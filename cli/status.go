package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/agentlist"
	"github.com/agentcoord/coord/internal/text/terminal"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) statusCommand() *cobra.Command {
	var watch bool
	var since longDuration
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what waits on you, and who is doing what",
		Long: `Show what waits on you, and who is doing what. With --since it also shows what was
finished, landed, sent back, limited and spent in that time.`,
		Example: "  coord status\n  coord status --since 8h\n  coord status --watch",
	}
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
		sinceMs, err := positiveMs(cmd, "since", time.Duration(since))
		if err != nil {
			return err
		}
		if watch && sinceMs > 0 {
			return usagef("--since looks back once, and --watch follows the present; leave one of the two out")
		}
		source, err := statusSource(ctx, c)
		if err != nil {
			return err
		}
		if watch {
			return a.watchStatus(ctx, source)
		}

		o, err := source.Get(ctx)
		if err == nil && sinceMs > 0 {
			o.Digest, err = source.Digest(ctx, time.Now().UnixMilli()-sinceMs)
		}
		if err != nil {
			return err
		}
		return a.print(o, func() { printStatus(a.out, o) })
	})
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep it up to date until interrupted")
	cmd.Flags().Var(&since, "since", "also show what has happened in the last while, such as 8h")
	return cmd
}

// statusSource returns the workspace as the caller sees it from this machine.
func statusSource(ctx context.Context, c *agentsocket.Client) (overview.Source, error) {
	who, err := c.Agents().WhoAmI(ctx, &coordv1.WhoAmIRequest{})
	if err != nil {
		return overview.Source{}, err
	}
	home, err := workspace.Home()
	return overview.Source{Conn: c, Person: who.GetPerson(), Host: proc.Origin(os.Getenv).GetHost(), Home: home}, err
}

// watchStatus prints the overview again at each change, until ctx ends.
func (a *app) watchStatus(ctx context.Context, source overview.Source) error {
	// A terminal is redrawn even if nothing has changed, to update times such as "2m ago".
	alwaysRedraw := !a.json && a.out.IsTerminal()

	var last *coordv1.Overview
	return followWithReconnect(ctx, func() (received bool, err error) {
		err = source.Watch(ctx, func(o *coordv1.Overview) error {
			received = true
			unchanged := proto.Equal(o, last)
			last = o
			if unchanged && !alwaysRedraw {
				return nil
			}
			return a.print(o, func() {
				a.out.Redraw(func(s *terminal.Screen) { printStatus(s, o) })
			})
		})
		return received, err
	})
}

func printStatus(s *terminal.Screen, o *coordv1.Overview) {
	s.Printf("%s  %s\n", terminal.Bold.Of(o.GetBus()), terminal.Dim.Of(openTasksSummary(o)))
	if by := o.GetPausedBy(); by != "" {
		s.Printf("%s\n", terminal.Red.Of(`All agents were paused by `+by+`; "coord resume" ends that.`))
	}
	if why := o.GetAlertFailure(); why != "" {
		s.Printf("%s\n", terminal.Yellow.Of("Alerts do not reach you: "+terminal.CleanLine(why)))
	}
	printWaiting(s, o)
	if o.GetDigest() != nil {
		printDigest(s, o.GetDigest())
	}

	if len(o.GetAgents()) == 0 {
		s.Printf("\nNo agent is here yet. Run \"coord init\" once, and start an editor.\n")
	} else {
		s.Printf("\n")
		agents := o.GetAgents()
		shown := agentsShown(len(agents), func(i int) bool { return agentlist.IsGone(agents[i].GetAgent()) })
		printAgentWork(s, agents[:shown])
		printMoreGone(s, int64(len(agents)-shown)+o.GetOmittedAgents())
	}

	printKnownConflicts(s, o.GetConflicts())
	printUnlandedWork(s, o.GetUnlanded())
	if len(o.GetWorktrees()) > 0 {
		s.Printf("\n%s\n", terminal.Bold.Of("Worktrees that differ from the main checkout"))
		table := s.Table()
		for _, drift := range o.GetWorktrees() {
			table.Row("  "+drift.GetCheckout(), drift.GetSummary())
		}
		table.Print()
	}
}

// openTasksSummary counts the open tasks of each status, as in "tasks: 2 pending".
func openTasksSummary(o *coordv1.Overview) string {
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(o.GetOpenTasks())) {
		n := o.GetOpenTasks()[status]
		count := fmt.Sprint(n)
		if n >= overview.MaxTasks { // The overview stops counting there.
			count += "+"
		}
		parts = append(parts, count+" "+strings.ReplaceAll(status, "_", " "))
	}
	return "tasks: " + cmp.Or(strings.Join(parts, ", "), "none open")
}

// printAgentWork prints a table of the agents, with the task and the files that each holds.
func printAgentWork(s *terminal.Screen, agents []*coordv1.AgentWork) {
	table := s.Table("AGENT", "STATE", "TASK", "RESERVED", "UNREAD")
	for _, work := range agents {
		agent := work.GetAgent()
		state := agentState(agent)
		if agent.GetPaused() && agent.GetState() != "gone" {
			state = terminal.Red.Of("paused")
		}
		task := "-"
		if tasks := work.GetTasks(); len(tasks) > 0 {
			task = firstAndCount(tasks[0].GetTitle(), int64(len(tasks)))
		}
		reserved := "-"
		if globs := work.GetReserved(); len(globs) > 0 {
			reserved = firstAndCount(globs[0], int64(len(globs)))
		}
		table.Row(agent.GetName(), state, task, reserved, agentUnread(agent))
	}
	table.Print()
}

// firstAndCount shows a list of total items as its first and the number of others, as in
// "api/** (+2)".
func firstAndCount(first string, total int64) string {
	if total <= 1 {
		return first
	}
	return fmt.Sprintf("%s (+%d)", first, total-1)
}
