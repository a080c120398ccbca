package identity

import (
	"cmp"
	"errors"

	"github.com/agentcoord/coord/internal/names"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// WhoAmI says who a call would act as, without binding or creating anything.
func WhoAmI(q store.Querier, c *coordv1.Caller) (*coordv1.WhoAmIResponse, error) {
	sessions, err := callerSessions(q, c)
	if err != nil {
		return nil, err
	}
	bridge := c.GetSession() != "" || c.GetBound() != ""
	who := &coordv1.WhoAmIResponse{Name: cmp.Or(c.GetBound(), c.GetName()), InSession: bridge || len(sessions) > 0}
	switch {
	case len(sessions) == 1 && (bridge || who.GetName() == ""):
		a, err := agentOf(q, sessions[0], who.GetName())
		if a != nil {
			who.Name = a.Name
		}
		return who, err
	case !bridge:
		login := c.GetOrigin().GetLogin()
		who.Name = cmp.Or(who.GetName(), login)
		who.Person = !who.GetInSession() && login != "" && names.Fold(who.GetName()) == names.Fold(login)
	}
	return who, nil
}

// Peek returns the agent that a call would act as, or nil if that has yet to be
// settled. It binds and creates nothing.
func Peek(q store.Querier, c *coordv1.Caller) (*Agent, error) {
	if c.GetAgentId() != "" {
		return ByID(q, c.GetAgentId())
	}
	who, err := WhoAmI(q, c)
	if err != nil {
		return nil, err
	}
	return ByName(q, who.GetName())
}

func callerSessions(q store.Querier, c *coordv1.Caller) ([]*session, error) {
	if c.GetSession() == "" {
		return editorSessions(q, c.GetOrigin())
	}
	s, err := scanSession(q.Row(selectSessions+`AND id = $2`, c.GetSession()))
	if errors.Is(err, store.ErrNoRows) {
		return nil, nil
	}
	return []*session{s}, err
}
