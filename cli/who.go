package cli

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/agentlist"
	"github.com/agentcoord/coord/internal/text/failure"
	"github.com/agentcoord/coord/internal/text/terminal"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxGoneShown is how many of the agents that are gone a table shows.
const maxGoneShown = 10

func (a *app) whoCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "who",
		Short:   "List the agents, their state and their unread mail",
		Example: "  coord who\n  coord who --all\n  coord who --json",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			// If this fails, the list shows the agents that were last known to be stale.
			stale, _ := c.Stale().RefreshStale(ctx, &coordv1.RefreshStaleRequest{})
			resp, err := c.Agents().ListAgents(ctx, &coordv1.ListAgentsRequest{All: all})
			if err != nil {
				return err
			}
			overview.NameLocalChanges(resp.GetAgents(), stale)
			return a.print(resp, func() { a.printWho(resp, all) })
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every agent that has gone in the last day, and not only the latest")
	return cmd
}

// printWho prints the agents that are present and then, unless all is set, only the
// first few of those that are gone.
func (a *app) printWho(resp *coordv1.ListAgentsResponse, all bool) {
	if len(resp.GetAgents()) == 0 {
		a.out.Printf("No agent is on the bus %s. Start an editor, or run \"coord join NAME\".\n", resp.GetBus())
		return
	}

	agents := slices.SortedStableFunc(slices.Values(resp.GetAgents()), agentlist.PresentFirst)
	shown := len(agents)
	if !all {
		shown = agentsShown(len(agents), func(i int) bool { return agentlist.IsGone(agents[i]) })
	}

	a.out.Printf("%s\n", terminal.Dim.Of("Bus "+resp.GetBus()))
	a.printAgents(agents[:shown]...)
	printMoreGone(a.out, int64(len(agents)-shown)+resp.GetOmitted())
}

// agentsShown returns how many rows of a table of agents are shown. The agents that are
// present must come before those that are gone.
func agentsShown(rows int, isGone func(row int) bool) int {
	present := sort.Search(rows, isGone)
	return min(rows, present+maxGoneShown)
}

// printMoreGone says that a table has left out n agents that are gone, if any.
func printMoreGone(s *terminal.Screen, n int64) {
	if n > 0 {
		s.Printf("%s\n", terminal.Dim.Of(fmt.Sprintf("%d more gone; see: coord who --all", n)))
	}
}

func (a *app) whoamiCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "whoami",
		Short:   "Show who this shell acts as",
		Example: "  coord whoami",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			resp, err := c.Agents().GetAgent(ctx, &coordv1.GetAgentRequest{})
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.printAgents(resp.GetAgent()) })
		}),
	}
}

func (a *app) printAgents(agents ...*coordv1.Agent) {
	table := a.out.Table("NAME", "ROLE", "STATE", "UNREAD", "EDITOR", "NOTE")
	for _, agent := range agents {
		table.Row(
			agent.GetName(),
			orDash(agent.GetRole()),
			agentState(agent),
			agentUnread(agent),
			orDash(agent.GetClient()),
			agentNote(agent),
		)
	}
	table.Print()
}

func agentState(agent *coordv1.Agent) terminal.Styled {
	style := map[string]terminal.Style{
		"working": terminal.Green,
		"waiting": terminal.Yellow,
		"limited": terminal.Yellow,
		"gone":    terminal.Dim,
	}
	return style[agent.GetState()].Of(agent.GetState())
}

func agentUnread(agent *coordv1.Agent) string {
	if agent.GetUnread() == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (oldest %s)", agent.GetUnread(), terminal.Ago(agent.GetOldestUnreadAt()))
}

// agentNote says what keeps an agent from working, whether its context is stale, and what keeps
// mail from reaching it.
func agentNote(agent *coordv1.Agent) terminal.Styled {
	var notes []string
	if agent.GetLimit() != nil {
		notes = append(notes, failure.DescribeLimit(agent, time.Now()))
	}
	if trouble := agent.GetTrouble(); trouble != nil {
		notes = append(notes, trouble.GetText())
	}
	if agent.GetStale() {
		notes = append(notes, "stale: "+agent.GetChanged())
	}
	if agent.GetPaused() {
		notes = append(notes, "paused")
	} else if held := agent.GetHeld(); held != "" {
		notes = append(notes, "not woken: "+held)
	}
	if held := agent.GetTransport().GetHeld(); held != "" && held != agent.GetHeld() {
		notes = append(notes, "push held: "+held)
	}
	return terminal.Yellow.Of(strings.Join(notes, "; "))
}
