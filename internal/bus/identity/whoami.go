package identity

// The functions of this file say who a call would act as. Unlike [Write], they
// bind no session and create no agent.

import (
	"cmp"
	"context"
	"errors"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// WhoAmI describes the agent or person that a call would act as.
func WhoAmI(q store.Querier, c *coordv1.Caller) (*coordv1.WhoAmIResponse, error) {
	sessions, err := callerSessions(q, c)
	if err != nil {
		return nil, err
	}
	who, err := identify(q, c, sessions)
	if err != nil || who.GetPerson() {
		return who, err
	}
	a, err := ByName(q, who.GetName())
	if err != nil {
		return nil, err
	}
	me := &Actor{Agent: cmp.Or(a, &Agent{})}
	who.AgentId = me.ID
	who.Role = me.Role
	who.Project = me.Project
	who.Provisional = me.Provisional

	me.enclosingIDs, err = enclosingAgentIDs(q, me.ID, sessions)
	if err != nil {
		return nil, err
	}
	me.addEnclosingFleetAgent(c.GetOrigin())
	state, err := me.pauseState(q)
	if err != nil {
		return nil, err
	}
	who.PausedBy = state.PausedBy
	return who, nil
}

// identify returns a caller's name, and whether it is the person or in a session.
// Sessions are those of the caller.
func identify(q store.Querier, c *coordv1.Caller, sessions []*session) (*coordv1.WhoAmIResponse, error) {
	origin := c.GetOrigin()
	isBridge := c.GetSession() != "" || c.GetBound() != ""
	name, err := presentName(q, cmp.Or(c.GetBound(), c.GetName()))
	if err != nil {
		return nil, err
	}
	who := &coordv1.WhoAmIResponse{
		Name:      name,
		InSession: isBridge || len(sessions) > 0 || c.GetAgentId() != "" || origin.GetInSession(),
	}

	var a *Agent
	switch {
	case c.GetAgentId() != "":
		a, err = ByID(q, c.GetAgentId())
	case len(sessions) == 1 && (isBridge || name == ""):
		a, err = agentOfSession(q, sessions[0], name)
	case isBridge:
		// It has yet to act, and so has only the name that it gives.
	case len(sessions) == 0 && name == "" && origin.GetInSession():
		a, err = ByID(q, origin.GetFleetAgentId())
	default:
		login := origin.GetLogin()
		who.Name = cmp.Or(name, login)
		who.Person = !who.GetInSession() && login != "" && names.Fold(who.GetName()) == names.Fold(login)
	}
	if err != nil {
		return nil, err
	}
	if a != nil {
		who.Name = a.Name
	}
	return who, nil
}

// Peek returns the agent that a call would act as, or nil if its first write has
// yet to decide that.
func Peek(q store.Querier, c *coordv1.Caller) (*Agent, error) {
	if c.GetAgentId() != "" {
		return ByID(q, c.GetAgentId())
	}
	sessions, err := callerSessions(q, c)
	if err != nil {
		return nil, err
	}
	who, err := identify(q, c, sessions)
	if err != nil {
		return nil, err
	}
	return ByName(q, who.GetName())
}

// ResolveReader is [Peek] for a call that only reads, held to the call's [Scope]. Where
// Peek has no agent, Reader returns one without an id.
func ResolveReader(ctx context.Context, q store.Querier, c *coordv1.Caller) (*Agent, error) {
	scope := scopeOf(ctx)
	c, err := scope.withDefaultName(q, c)
	if err != nil {
		return nil, err
	}
	a, err := Peek(q, c)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(c.GetBound(), c.GetName())
	if a == nil && name == "" && c.GetSession() != "" {
		a, err = agentOfEditor(q, c.GetOrigin())
		if err != nil {
			return nil, err
		}
	}
	if a == nil {
		a = &Agent{Name: name}
	}
	return a, scope.admit(&Actor{Agent: a})
}

// agentOfEditor returns the agent that a new session in an editor is going to carry
// on, or nil.
func agentOfEditor(q store.Querier, o *coordv1.Origin) (*Agent, error) {
	sessions, err := editorSessions(q, o)
	if err != nil || len(sessions) != 1 || sessions[0].thread != o.GetThread() {
		return nil, err
	}
	return agentOfSession(q, sessions[0], "")
}

// callerSessions returns a caller's own session or, for a command, those of its editor.
func callerSessions(q store.Querier, c *coordv1.Caller) ([]*session, error) {
	if c.GetSession() == "" {
		return editorSessions(q, c.GetOrigin())
	}
	s, err := scanSession(q.Row(selectSessions+`AND id = $2`, c.GetSession()))
	if errors.Is(err, store.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []*session{s}, nil
}
