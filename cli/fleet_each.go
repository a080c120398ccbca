package cli

// This file makes one change to several agents of the fleet.

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/terminal"
	"github.com/agentcoord/coord/internal/text/userjson"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// fleetResponse is the response to a change of the fleet. Its message says what happened.
type fleetResponse interface {
	proto.Message
	GetAgent() *coordv1.FleetAgent
	GetMessage() string
}

// A fleetChange is something that a command does to each agent that it names.
type fleetChange struct {
	// progress is shown before the agent's name meanwhile.
	progress string
	call     func(ctx context.Context, c coordv1.DRPCFleetServiceClient, name string) (fleetResponse, error)
	// includes, unless it is nil, picks the agents that --all means.
	includes func(agent *coordv1.FleetAgent) bool
	// none is printed if --all means no agent.
	none string
}

// A fleetResult is what became of one of several agents.
type fleetResult struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Result is what the command prints for one name.
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// changeFleet makes a change to the named agents or, if there are no names, to all.
func (a *app) changeFleet(ctx context.Context, change fleetChange, names []string) error {
	c, err := a.connect(a.clientOptions())
	if err != nil {
		return err
	}
	if len(names) == 1 {
		resp, err := a.changeOne(ctx, c, change, names[0])
		if err != nil {
			return err
		}
		return a.print(resp, func() { a.printFleetMessage(resp) })
	}

	if len(names) == 0 {
		names, err = agentsForAll(ctx, c, change)
		if err != nil {
			return err
		}
	}
	return a.changeEach(ctx, c, change, uniqueWithSelfLast(names))
}

// changeOne does not repeat its call after a lost connection, because that may have taken effect.
func (a *app) changeOne(ctx context.Context, c *agentsocket.Client, change fleetChange, name string) (fleetResponse, error) {
	stopProgress := a.errOut.Progress(change.progress + " " + terminal.CleanLine(name))
	resp, err := change.call(agentsocket.WithoutRetry(ctx), c.Fleet(), name)
	stopProgress()
	if err != nil {
		return nil, err
	}
	for _, warning := range resp.GetAgent().GetWarnings() {
		a.warn(terminal.CleanLine(name + ": " + warning))
	}
	return resp, nil
}

// changeEach goes on after an agent that fails, and then fails at the end.
func (a *app) changeEach(ctx context.Context, c *agentsocket.Client, change fleetChange, names []string) error {
	results := []fleetResult{}
	var status error
	for _, name := range names {
		resp, err := a.changeOne(ctx, c, change, name)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			a.printError(terminal.CleanLine(name) + ": " + errorText(err))
			results = append(results, fleetResult{Name: name, Error: errorText(err)})
			status = exitFailed
		case a.json:
			results = append(results, fleetResult{Name: name, OK: true, Result: userjson.Snake(resp)})
		default:
			a.printFleetMessage(resp)
		}
	}

	err := a.print(map[string]any{"results": results}, func() {
		if len(names) == 0 {
			a.out.Printf("%s\n", change.none)
		}
	})
	if err != nil {
		return err
	}
	return status
}

func (a *app) printFleetMessage(resp fleetResponse) {
	a.out.Printf("%s\n", terminal.CleanLine(resp.GetMessage()))
}

func agentsForAll(ctx context.Context, c *agentsocket.Client, change fleetChange) (names []string, _ error) {
	resp, err := c.Fleet().ListFleetAgents(ctx, &coordv1.ListFleetAgentsRequest{Environ: packedEnviron()})
	for _, agent := range resp.GetAgents() {
		if change.includes == nil || change.includes(agent) {
			names = append(names, agent.GetName())
		}
	}
	return names, err
}

// uniqueWithSelfLast returns each name once. The agent that runs this command comes last, since the command
// ends when that agent is stopped or deleted.
func uniqueWithSelfLast(names []string) []string {
	var others, own []string
	for i, name := range names {
		isSame := func(other string) bool { return strings.EqualFold(other, name) }
		switch {
		case slices.ContainsFunc(names[:i], isSame):
		case isSame(os.Getenv("COORD_AGENT")):
			own = append(own, name)
		default:
			others = append(others, name)
		}
	}
	return append(others, own...)
}

// runOnAgentsOrAll has a command make a change to the agents that it names, or to all.
func (a *app) runOnAgentsOrAll(cmd *cobra.Command, change fleetChange, allMeans string) {
	all := cmd.Flags().Bool("all", false, allMeans)
	cmd.Args = namesOrAll("agents", all)
	cmd.ValidArgsFunction = a.completeWith(fleetAgentNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.changeFleet(cmd.Context(), change, args) }
}

// splitAtDashes reads the arguments NAME... [-- COMMAND...]. If no name comes before the dashes,
// the first word after them is one, which is how to give a name that starts with a hyphen.
func splitAtDashes(cmd *cobra.Command, args []string) (names, command []string) {
	count := cmd.ArgsLenAtDash()
	switch {
	case count < 0: // There are no dashes.
		return args, nil
	case count == 0:
		count = min(1, len(args))
	}
	return args[:count], args[count:]
}
