package mcpbridge

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxNotLoaded is how many of the instructions that a new editor lacks are named in a result.
const maxNotLoaded = 30

func handoverTools() []tool {
	return []tool{asFleetTool(tool{
		name: "hand_over_agent",
		doc: "Have another role's editor take over a fleet agent, as at a usage limit. " +
			"It keeps the name, worktree, task, reservations and inbox.",
		effect: openWorld,
		params: []param{text("agent_name", "").required(), text("role", "See list_agent_roles").required()},
		run:    handOverAgent,
	})}
}

func handOverAgent(ctx context.Context, c *call) (fields, error) {
	resp, err := c.handover.HandOver(ctx, &coordv1.HandOverRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Name:    c.text("agent_name"),
		Role:    c.text("role"),
	})
	f := fields{"ok": true, "agent": fleetAgentFields(resp.GetAgent()), "message": resp.GetMessage()}
	notLoaded := resp.GetNotLoaded()
	if len(notLoaded) > 0 {
		f["not_loaded"] = notLoaded[:min(len(notLoaded), maxNotLoaded)]
	}
	if len(notLoaded) > maxNotLoaded {
		f["more_not_loaded"] = len(notLoaded) - maxNotLoaded
	}
	return f, err
}
