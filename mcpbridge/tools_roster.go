package mcpbridge

// This file is list_agents, which shows the roster and the fleet as one list. An
// entry has the fields that the clients of agent-coord-mcp and of Fleet MCP expect.

import (
	"context"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/text/agentlist"
	"github.com/agentcoord/coord/internal/text/failure"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func listAgents(ctx context.Context, c *call) (fields, error) {
	roster, err := c.agents.ListAgents(ctx, &coordv1.ListAgentsRequest{})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(roster.GetAgents(), agentlist.PresentFirst)

	// The daemon asks Coder only if it gets an environment, which holds the token.
	req := &coordv1.ListFleetAgentsRequest{Caller: c.caller()}
	if c.opts.Sets.hasAny(Fleet) {
		req.Environ = c.packedEnviron()
	}
	fleet, err := c.fleet.ListFleetAgents(ctx, req)
	if err != nil && errcode.Of(err) != errcode.Unsupported { // A hub has no fleet.
		return nil, err
	}

	entries := mergeAgents(roster.GetAgents(), fleet.GetAgents())
	f := fields{
		"bus":         roster.GetBus(),
		"evicted":     truncateNames(roster.GetEvicted()),
		"total_count": len(entries),
	}
	setNonZero(f, "omitted", roster.GetOmitted())
	addPage(f, "agents", entries, c.integer("offset"), asIs)
	return f, nil
}

// mergeAgents returns an entry for each agent on the roster, and then one for each
// fleet agent that is not on it.
func mergeAgents(roster []*coordv1.Agent, fleet []*coordv1.FleetAgent) []fields {
	var entries []fields
	for _, a := range roster {
		entries = append(entries, rosterFields(a))
	}

	for _, a := range fleet {
		i := slices.IndexFunc(roster, func(other *coordv1.Agent) bool {
			return names.Fold(other.GetName()) == names.Fold(a.GetName())
		})
		if i < 0 {
			i = len(entries)
			entries = append(entries, fields{"agentId": a.GetName(), "name": a.GetName(), "online": false})
		}

		f := entries[i]
		f["status"] = a.GetStatus()
		f["project"] = a.GetProject()
		f["last_task"] = keepEmpty(a.GetLastTask())
		f["backend"] = a.GetBackend()
		f["reason"] = a.GetReason()
		setNonZero(f, "stalled", a.GetStalled())
	}
	return entries
}

func rosterFields(a *coordv1.Agent) fields {
	silence := time.Since(time.UnixMilli(a.GetSeenAt()))

	f := agentFields(a)
	f["name"] = a.GetName()
	f["online"] = a.GetState() != "gone"
	f["state"] = a.GetState()
	f["status"] = fleetStatus(a.GetState())
	f["secondsSinceHeartbeat"] = max(0, int64(silence.Seconds()))
	f["changed"] = a.GetChanged()
	f["held"] = a.GetHeld()
	setNonZero(f, "unread", a.GetUnread())
	setNonZero(f, "stale", a.GetStale())
	setNonZero(f, "paused", a.GetPaused())

	if a.GetLimit() != nil {
		f["limit"] = failure.DescribeLimit(a, time.Now())
	}
	if t := a.GetTransport(); t != nil {
		f["capabilities"] = []string{t.GetKind()}
		f["transport"] = fields{
			"kind":       t.GetKind(),
			"tmuxTarget": t.GetTmuxTarget(),
			"pid":        t.GetPid(),
			"held":       t.GetHeld(),
		}
	}
	return f
}

// fleetStatus returns the fleet's word for a state of the roster.
func fleetStatus(state string) string {
	switch state {
	case "working", "waiting", "limited":
		return "busy"
	case "gone":
		return "stopped"
	default:
		return state
	}
}
