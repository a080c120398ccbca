package mcpbridge

import (
	"context"

	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func agentTools() []tool {
	role := text("role", "")
	project := text("project", "").unlisted()

	return []tool{{
		name:   "join",
		doc:    "Take a name, if you have none, and get your mail. Later calls need no name.",
		sets:   Core | AgentCoord,
		effect: additive,
		params: []param{
			text("agentId", "Your name").nonEmpty(),
			role,
			project,
			flag("force", "Take a name in use"),
			flag("readInbox", "Default true").unlisted(),
			options("attach", "Have mail typed into your tmux pane. Default: if you run in one",
				paneParams()...).unlisted(),
		},
		run: join,
	}, {
		name:   "list_agents",
		doc:    "List the agents, their roles and who is online.",
		sets:   Core | AgentCoord | Fleet,
		effect: readOnly,
		actor:  noActor,
		params: []param{offsetParam()},
		run:    listAgents,
	}, {
		name:   "register",
		doc:    "Put yourself on the roster, or update your role or project. join does this and more.",
		sets:   AgentCoord,
		effect: additive,
		params: []param{role, project},
		run:    register,
	}, {
		name:   "unregister",
		doc:    "Leave the roster and your rooms. Your inbox is kept for when you return.",
		sets:   AgentCoord,
		effect: additive,
		run:    unregister,
	}, {
		name:   "status",
		doc:    "Show whether you are registered and attached, and how much mail waits.",
		sets:   AgentCoord,
		effect: readOnly,
		run:    status,
	}, {
		name:   "heartbeat",
		doc:    "Stay online for five more minutes. An open connection needs none.",
		sets:   AgentCoord,
		effect: additive,
		run:    heartbeat,
	}, {
		name:   "rename_agent",
		doc:    "Change your name. Your mail, rooms and token go with you, and the old name forwards.",
		sets:   AgentCoord,
		effect: additive,
		params: []param{text("newAgentId", "The new name").required()},
		run:    renameAgent,
	}}
}

func join(ctx context.Context, c *call) (fields, error) {
	registered, err := c.agents.Register(ctx, &coordv1.RegisterRequest{
		Caller:    c.caller(),
		Role:      c.text("role"),
		Project:   c.text("project"),
		Exclusive: !c.flag("force", false),
	})
	if err != nil {
		return nil, err
	}
	general, err := c.messages.JoinRoom(ctx, &coordv1.JoinRoomRequest{Caller: c.caller(), Room: names.General})
	if err != nil {
		return nil, err
	}
	pane := c.attachPaneOnJoin(ctx)

	f := fields{
		"ok":          true,
		"bus":         registered.GetBus(),
		"registered":  agentFields(registered.GetAgent()),
		"attach":      pane,
		"attached":    pane["ok"] == true,
		"inTmux":      c.ownPane() != "",
		"defaultRoom": roomFields(general.GetRoom()),
		"inbox":       nil,
		"warning":     registered.GetWarning(),
	}
	if !c.flag("readInbox", true) {
		return f, nil
	}

	// Reading comes last, so that no later failure can keep the mail from the result.
	inbox, err := c.takeMail(ctx, &coordv1.ReadRequest{Source: "inbox", MaxBytes: int32(roomLeft(f))})
	f["inbox"] = mailFields(inbox)
	return f, err
}

func register(ctx context.Context, c *call) (fields, error) {
	resp, err := c.agents.Register(ctx, &coordv1.RegisterRequest{
		Caller:  c.caller(),
		Role:    c.text("role"),
		Project: c.text("project"),
	})
	return fields{"ok": true, "agent": agentFields(resp.GetAgent()), "warning": resp.GetWarning()}, err
}

func unregister(ctx context.Context, c *call) (fields, error) {
	detached, err := detachAgent(ctx, c)
	if err != nil {
		return nil, err
	}
	resp, err := c.agents.Unregister(ctx, &coordv1.UnregisterRequest{Caller: c.caller()})
	return fields{"ok": true, "removed": resp.GetRemoved(), "detach": detached, "leftRooms": resp.GetLeftRooms()}, err
}

func status(ctx context.Context, c *call) (fields, error) {
	resp, err := c.agents.GetAgent(ctx, &coordv1.GetAgentRequest{Caller: c.caller()})
	if err != nil {
		return nil, err
	}

	agent := resp.GetAgent()
	f := fields{
		"agentId":     agent.GetName(),
		"registered":  agent.GetRegistered(),
		"attached":    agent.GetTransport() != nil,
		"inboxDepth":  resp.GetInboxDepth(),
		"inboxUnread": resp.GetInboxUnread(),
		"inTmux":      c.ownPane() != "",
		"tmuxPane":    c.ownPane(),
	}
	setNonZero(f, "oldestUnreadAt", agent.GetOldestUnreadAt())
	if agent.GetRegistered() {
		f["entry"] = agentFields(agent)
	}
	if agent.GetTransport() != nil {
		f["transport"] = transportFields(agent.GetName(), agent.GetTransport())
	}
	return f, nil
}

func heartbeat(ctx context.Context, c *call) (fields, error) {
	_, err := c.agents.Heartbeat(ctx, &coordv1.HeartbeatRequest{Caller: c.caller()})
	return fields{"ok": true}, err
}

func renameAgent(ctx context.Context, c *call) (fields, error) {
	resp, err := c.agents.Rename(ctx, &coordv1.RenameRequest{Caller: c.caller(), NewName: c.text("newAgentId")})
	if err != nil {
		return nil, err
	}
	f := fields{
		"ok":                true,
		"from":              resp.GetFrom(),
		"to":                resp.GetTo(),
		"rooms":             resp.GetRooms(),
		"detachedTransport": false,
	}

	// What goes by the agent's name in the bridge follows it: its binding and, over
	// HTTP, its session and its token.
	c.session.rebind(resp.GetTo())
	if c.auth != nil {
		c.rekeySession(c.session, resp.GetTo())
		if err := c.auth.Rename(ctx, resp.GetFrom(), resp.GetTo()); err != nil {
			f["warning"] = err.Error()
		}
	}
	return f, nil
}

func agentFields(a *coordv1.Agent) fields {
	return fields{
		"agentId":       a.GetName(),
		"project":       a.GetProject(),
		"role":          a.GetRole(),
		"registeredAt":  a.GetRegisteredAt(),
		"lastHeartbeat": a.GetSeenAt(),
	}
}
