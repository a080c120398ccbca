package identity

import (
	"cmp"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// resolve finds, binds or creates the caller's agent. If the caller gives a name
// that its session may not take, it returns the session's actor with the error.
// If joining, a command's name is also claimed for the editor that it runs in.
func (r *Registry) resolve(tx *store.Tx, c *coordv1.Caller, joining bool) (*Actor, error) {
	switch {
	case c.GetAgentId() != "":
		me, err := resolveID(tx, c.GetAgentId())
		if err == nil {
			me.byID = true
		}
		return me, err
	case c.GetSession() != "":
		s, err := openSession(tx, c)
		if err != nil {
			return nil, err
		}
		return r.resolveSession(tx, s, c)
	case c.GetBound() != "":
		return r.resolveSession(tx, &session{}, c)
	default:
		return r.resolveCommand(tx, c, joining)
	}
}

// resolveID is for a call that coord itself makes on an agent's behalf.
func resolveID(q store.Querier, agentID string) (*Actor, error) {
	a, err := ByID(q, agentID)
	if err != nil {
		return nil, err
	}
	if a == nil {
		return nil, errcode.NotFound.Errorf("no agent has the id %.64q", agentID)
	}
	return &Actor{Agent: a, InSession: true}, nil
}

// resolveCommand is for a shell command. One that gives no name acts as the agent
// of the editor or the fleet pane that it runs in.
func (r *Registry) resolveCommand(tx *store.Tx, c *coordv1.Caller, joining bool) (*Actor, error) {
	origin := c.GetOrigin()
	sessions, err := editorSessions(tx, origin)
	if err != nil {
		return nil, err
	}
	if len(sessions) == 1 && (c.GetName() == "" || joining) {
		me, err := r.resolveSession(tx, sessions[0], c)
		// If the editor's agent cannot take the name, the command joins as another agent.
		if errcode.Of(err) != errcode.Unauthenticated {
			return me, err
		}
	}
	if len(sessions) == 0 && c.GetName() == "" && origin.GetFleetAgentId() != "" {
		me, err := resolveID(tx, origin.GetFleetAgentId())
		if err != nil {
			return nil, err
		}
		return me, markSeen(tx, me.Agent, origin)
	}
	return r.resolveName(tx, c, sessions)
}

// resolveName is for a command that acts under the name that it gives, or else
// under the login name. Sessions are those that it may be running in.
func (r *Registry) resolveName(tx *store.Tx, c *coordv1.Caller, sessions []*session) (*Actor, error) {
	origin := c.GetOrigin()
	name, err := presentName(tx, c.GetName())
	if err != nil {
		return nil, err
	}
	name = cmp.Or(name, origin.GetLogin())
	if name == "" {
		return nil, errcode.Invalid.Errorf("the call names no caller; set caller.name")
	}
	a, err := r.Ensure(tx, name)
	if err != nil {
		return nil, err
	}
	if !a.Person && !a.Attached && names.Fold(name) == names.Fold(origin.GetLogin()) {
		if err := markPerson(tx, a); err != nil {
			return nil, err
		}
	}

	me := &Actor{
		Agent:     a,
		InSession: len(sessions) > 0 || origin.GetInSession(),
		Claimed:   true,
	}
	me.posesAsPerson = a.Person && me.InSession && !isScript(c, sessions)
	me.enclosingIDs, err = enclosingAgentIDs(tx, a.ID, sessions)
	if err != nil {
		return nil, err
	}
	me.borrowsName = borrowsName(me, origin, sessions)
	return me, markSeen(tx, a, origin)
}

// resolveSession acts as the session's agent, which the session's first call decides.
func (r *Registry) resolveSession(tx *store.Tx, s *session, c *coordv1.Caller) (*Actor, error) {
	before, err := agentOfSession(tx, s, cmp.Or(c.GetBound(), c.GetName()))
	if err != nil {
		return nil, err
	}
	me := &Actor{Agent: before, Session: s.id, InSession: true}
	if err := r.nameSessionActor(tx, me, s, c); err != nil {
		return me, err
	}

	if s.id != "" && me.ID != s.agentID {
		if err := checkNotStartedByPaused(tx, me, c.GetOrigin()); err != nil {
			return nil, err
		}
		// A caller that gives its name in each call registers when it chooses to. One
		// that relies on its session is registered for it.
		bind := bindAndRegister
		if c.GetName() != "" && before == nil {
			bind = bindSession
		}
		if err := bind(tx, s, me.Agent); err != nil {
			return nil, err
		}
	}

	// A late call from a bridge that has ended is no sign of life.
	if s.leftAt != 0 && c.GetSession() != "" {
		return me, nil
	}
	return me, markSeen(tx, me.Agent, c.GetOrigin())
}

// nameSessionActor claims the name that a session was started with, and then the
// one that its call gives. An actor that is left without an agent gets a new one.
func (r *Registry) nameSessionActor(tx *store.Tx, me *Actor, s *session, c *coordv1.Caller) (err error) {
	if c.GetBound() != "" && c.GetBound() != s.boundName {
		if err := r.claimName(tx, me, c.GetBound()); err != nil {
			return err
		}
		s.boundName = c.GetBound()
	}
	if name := c.GetName(); name != "" {
		hasName := me.Agent != nil && names.Fold(me.Name) == names.Fold(name)
		me.Claimed = s.boundName == "" && !hasName
		return r.claimName(tx, me, name)
	}
	if me.Agent == nil {
		me.Agent, err = r.createProvisional(tx, s.client)
	}
	return err
}

// claimName makes name the actor's. It refuses if the actor has another name that
// is not provisional.
func (r *Registry) claimName(tx *store.Tx, me *Actor, name string) error {
	name, err := presentName(tx, name)
	if err != nil {
		return err
	}
	held := me.Agent
	if held != nil && names.Fold(held.Name) == names.Fold(name) {
		return nil
	}
	if held != nil && !held.Provisional {
		return errcode.Unauthenticated.Errorf("identity bound to '%s'; rejected attempt to act as '%s'", held.Name, name)
	}
	named, err := ByName(tx, name)
	if err != nil {
		return err
	}
	if named != nil && named.Person {
		return errcode.Unauthenticated.Errorf("'%s' is a person's name; choose another", name)
	}

	if held == nil {
		if named == nil {
			named, err = r.create(tx, &Agent{Name: name})
		}
		me.Agent = named
		return err
	}
	if err := me.Record(tx, "agent.rename", name, ""); err != nil {
		return err
	}
	if named == nil || named.SeenAt == 0 {
		return r.Rename(tx, held, name)
	}
	// An agent returns, and keeps what it did under the provisional name.
	me.Agent = named
	return r.merge(tx, held, named)
}
