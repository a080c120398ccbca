package mcpbridge

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// localFleetTools returns the tools for what only an agent on this machine can do. Name is the
// parameter that names the agent.
func localFleetTools(name param) []tool {
	return []tool{{
		name:   "sync_agent",
		doc:    "Bring the target branch into a fleet agent's worktree. If they conflict, nothing changes.",
		effect: openWorld,
		params: []param{name},
		run:    syncAgent,
	}, {
		name:   "stop_agent",
		doc:    "End a fleet agent's editor. Its worktree and its tasks wait for restart_agent.",
		effect: openWorld,
		params: []param{name},
		run:    stopAgent,
	}, {
		name:   "restart_agent",
		doc:    "Launch a stopped or failed fleet agent again. It resumes its conversation and its task.",
		effect: openWorld,
		params: []param{name, flag("stale", "For a running agent: restart it afresh between tasks, if its context has changed")},
		run:    restartAgent,
	}}
}

func syncAgent(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.SyncFleetAgent(ctx, &coordv1.SyncFleetAgentRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Name:    c.text("agent_name"),
	})
	return fields{"ok": true, "agent": fleetAgentFields(resp.GetAgent()), "message": resp.GetMessage()}, err
}

func stopAgent(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.StopFleetAgent(ctx, &coordv1.StopFleetAgentRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Name:    c.text("agent_name"),
	})
	return fields{"ok": true, "agent": fleetAgentFields(resp.GetAgent()), "message": resp.GetMessage()}, err
}

func restartAgent(ctx context.Context, c *call) (fields, error) {
	resp, err := c.fleet.RestartFleetAgent(ctx, &coordv1.RestartFleetAgentRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Name:    c.text("agent_name"),
		Stale:   c.flag("stale", false),
	})
	return fields{"ok": true, "agent": fleetAgentFields(resp.GetAgent()), "message": resp.GetMessage()}, err
}
