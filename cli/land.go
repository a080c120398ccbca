package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) landCommand() *cobra.Command {
	req := &coordv1.LandRequest{}
	var cancel bool
	cmd := &cobra.Command{
		Use:   "land [ID|NAME...]",
		Short: "Put completed work on its target, checked",
		Long: `Land tasks, or all that agents have, in order and after what they build on. Each
is merged, checked and becomes one commit. Work that conflicts or fails the check
goes back to its author. The exit status is 0 only if all has landed. What has not
stays queued, also if this command is interrupted.

With no argument, list what is ready, queued and sent back. An agent that runs this
asks the person for approval, unless [land] auto is set.`,
		Example: `  coord land
  coord land 3f2a91c0 ada
  coord land ada --onto release
  coord land --cancel 3f2a91c0`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: a.completeWith(landableNames),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			changesHow := req.GetOnto() != "" || req.GetForce()
			switch {
			case len(args) == 0 && (cancel || changesHow):
				return usagef("name a task or an agent")
			case cancel && changesHow:
				return usagef("--cancel goes with neither --onto nor --force")
			case len(args) == 0:
				return a.listLandings(ctx, c)
			case cancel:
				return a.cancelLandings(ctx, c, args)
			}
			req.Names = args
			req.Environ = packedEnviron()
			return a.land(ctx, c, req)
		}),
	}
	cmd.Flags().StringVar(&req.Onto, "onto", "", "the branch to land on (default: the work's target)")
	cmd.Flags().BoolVar(&req.Force, "force", false, "land work whose author has not seen changed instructions")
	cmd.Flags().BoolVar(&cancel, "cancel", false, "take the work out of the queue")
	return cmd
}

// land follows a request to its end. If the daemon is replaced, the request is made again, which
// gives the next daemon this command's environment.
func (a *app) land(ctx context.Context, c *agentsocket.Client, req *coordv1.LandRequest) error {
	progress := &landProgress{app: a, stop: a.errOut.Progress("Queueing"), printed: map[string]bool{}}
	var last *coordv1.LandResponse
	err := followWithReconnect(ctx, func() (received bool, _ error) {
		stream, err := c.Land().Land(ctx, req)
		if err != nil {
			return false, err
		}
		defer stream.Close()
		for !last.GetDone() {
			resp, err := stream.Recv()
			if err != nil {
				return received, err
			}
			received = true
			last = resp
			progress.show(resp)
		}
		return true, nil
	})
	progress.stop()
	if err != nil {
		if last != nil {
			a.errOut.Printf("The work stays queued. `coord land` shows it, and `coord land --cancel` takes it out.\n")
		}
		return err
	}

	a.warn(last.GetWarning())
	if err := a.print(last, func() {}); err != nil {
		return err
	}
	return waitStatus(last.GetAllLanded(), false)
}

// landProgress prints each piece of work once it has an outcome, and meanwhile says which is under way.
type landProgress struct {
	app *app
	// stop clears the line that shows what is under way, and label is that line.
	stop    func()
	label   string
	printed map[string]bool
}

func (p *landProgress) show(resp *coordv1.LandResponse) {
	p.stop()
	p.stop = func() {}

	var label string
	for i, item := range resp.GetLandings() {
		count := fmt.Sprintf("%s (%d of %d)", landingName(item), i+1, len(resp.GetLandings()))
		switch {
		case item.GetState() == "landed", resp.GetDone():
			if !p.printed[landingName(item)] && !p.app.json {
				p.app.printLanding(item)
			}
			p.printed[landingName(item)] = true
		case item.GetState() == "checking":
			label = "Checking " + count
		case item.GetState() == "queued" && item.GetReason() == "" && label == "":
			label = "Landing " + count
		}
	}

	// A check can be long, so a log gets a line for it too.
	if label != p.label && strings.HasPrefix(label, "Checking") && !p.app.errOut.IsTerminal() {
		p.app.errOut.Printf("%s\n", label)
	}
	p.label = label
	if label != "" {
		p.stop = p.app.errOut.Progress(label)
	}
}

// landingName is what the command takes for a piece of work.
func landingName(item *coordv1.LandItem) string {
	return terminal.CleanLine(cmp.Or(shortID(item.GetTaskId()), item.GetAgent()))
}

func (a *app) printLanding(item *coordv1.LandItem) {
	a.out.Printf("%s %s", landingName(item), styledLanding(item.GetState()))
	if item.GetLanded() != "" {
		a.out.Printf(" on %s as %.12s", terminal.CleanLine(item.GetOnto()), item.GetLanded())
	}
	if item.GetTaskId() != "" {
		a.out.Printf(": %s", terminal.CleanLine(item.GetTitle()))
	}
	a.out.Printf("\n")

	a.printField("why", item.GetReason())
	if !strings.HasSuffix(item.GetReason(), strings.ReplaceAll(item.GetDetail(), "\n", ", ")) {
		a.printField("detail", item.GetDetail())
	}
	switch {
	case item.GetFollowUp() != "":
		a.printField("next", "task "+shortID(item.GetFollowUp())+" is to mend it, and it stays queued")
	case item.GetState() == "sent_back" && item.GetTaskId() == "":
		a.printField("next", "mend the branch, and land it again")
	}
}

func styledLanding(state string) terminal.Styled {
	words := strings.ReplaceAll(state, "_", " ")
	switch state {
	case "landed", "ready":
		return terminal.Green.Of(words)
	case "sent_back", "refused":
		return terminal.Red.Of(words)
	case "waiting", "held", "needs_approval":
		return terminal.Yellow.Of(words)
	case "canceled", "no_change":
		return terminal.Dim.Of(words)
	}
	return terminal.Cyan.Of(words)
}

func (a *app) listLandings(ctx context.Context, c *agentsocket.Client) error {
	resp, err := c.Land().ListLandings(ctx, &coordv1.ListLandingsRequest{})
	if err != nil {
		return err
	}
	return a.print(resp, func() { a.printLandings(resp.GetLandings()) })
}

func (a *app) printLandings(items []*coordv1.LandItem) {
	if len(items) == 0 {
		a.out.Printf("Nothing is ready to land, queued or sent back.\n")
		return
	}
	table := a.out.Table("TASK", "STATE", "AGENT", "ONTO", "TITLE")
	for _, item := range items {
		id := orDash(shortID(item.GetTaskId()))
		table.Row(id, styledLanding(item.GetState()), item.GetAgent(), orDash(item.GetOnto()), item.GetTitle())
	}
	table.Print()

	// A reason names the way out, so it is not cut to fit a column.
	for _, item := range items {
		if item.GetReason() != "" {
			a.out.Printf("%s: %s\n", landingName(item), terminal.CleanLine(item.GetReason()))
		}
	}
}

func (a *app) cancelLandings(ctx context.Context, c *agentsocket.Client, names []string) error {
	resp, err := c.Land().CancelLanding(ctx, &coordv1.CancelLandingRequest{Names: names})
	if err != nil {
		return err
	}
	return a.print(resp, func() {
		for _, item := range resp.GetLandings() {
			a.printLanding(item)
		}
	})
}

// landableNames lists the tasks that have not landed, and the fleet's agents, for completion.
func landableNames(ctx context.Context, c *agentsocket.Client) ([]string, error) {
	resp, err := c.Land().ListLandings(ctx, &coordv1.ListLandingsRequest{})
	if err != nil {
		return nil, err
	}
	names, err := fleetAgentNames(ctx, c)
	for _, item := range resp.GetLandings() {
		names = append(names, cobra.CompletionWithDesc(landingName(item), terminal.CleanLine(item.GetTitle())))
	}
	return names, err
}
