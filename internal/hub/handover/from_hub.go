package handover

import (
	"cmp"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/mask"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/bus/reservations"
	"github.com/agentcoord/coord/internal/bus/tasks"
	"github.com/agentcoord/coord/internal/guard"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// FromHub returns a write that makes a machine's own store go on from what the machine
// last knew of its hub: the hub's safeguards, the sessions that run here, and the
// conversations that the hooks have seen. The write says in words what it has carried over.
//
// Agents keep the ids that they have on the hub, and no event is recorded. So a later
// link finds the same agents, and nothing that looks changed on both sides.
func FromHub(
	ws *store.Workspace, known reservations.Copy, sessions []guard.Session, conversations []*coordv1.Caller,
) func(*store.Tx) ([]string, error) {
	agents := identity.New(ws, "")
	// These services register what they do when an agent is created or renamed, such
	// as giving it an inbox.
	messaging.New(ws, agents)
	reservations.New(ws, agents, tasks.LatestHeld)

	return func(tx *store.Tx) ([]string, error) {
		r := &restorer{tx: tx, agents: agents, known: known, carried: summary{modes: modesOf(known.State)}}
		if err := r.restoreAgents(sessions, conversations); err != nil {
			return nil, err
		}
		if err := r.restoreSafeguards(); err != nil {
			return nil, err
		}
		return r.carried.phrases(), nil
	}
}

// restorer is one run of the write that [FromHub] returns.
type restorer struct {
	tx      *store.Tx
	agents  *identity.Registry
	known   reservations.Copy
	carried summary
}

func (r *restorer) restoreAgents(sessions []guard.Session, conversations []*coordv1.Caller) error {
	// The store still shows the streams that were open when it was linked. If the bus
	// found them at its start, it would take their end for their agents' leaving.
	noStreamIsOpen := func(string) bool { return false }
	if err := r.agents.Interrupt(r.tx, noStreamIsOpen); err != nil {
		return err
	}
	// Renames come first, since a new agent may have taken a name that another gave up.
	if err := r.applyRenames(sessions); err != nil {
		return err
	}
	if err := r.restoreSessions(sessions); err != nil {
		return err
	}
	return r.restoreConversations(conversations)
}

// applyRenames gives the agents that the store knows the names that they have on the hub.
func (r *restorer) applyRenames(sessions []guard.Session) error {
	for _, s := range sessions {
		a, err := identity.ByID(r.tx, s.AgentID)
		if err != nil {
			return err
		}
		if a == nil {
			continue
		}
		if _, err := r.agents.Adopt(r.tx, s.AgentID, s.Name); err != nil {
			return err
		}
	}
	return nil
}

// restoreSessions puts the agent of each session on the roster, and binds the session to it.
func (r *restorer) restoreSessions(sessions []guard.Session) error {
	for _, s := range sessions {
		id := cmp.Or(s.AgentID, s.Caller.GetAgentId())
		if id == "" { // The session has not acted yet, so it has no agent.
			continue
		}
		a, err := r.agents.Adopt(r.tx, id, s.Name)
		if err != nil {
			return err
		}

		a.Role = s.Role
		a.Project = s.Project
		a.Provisional = s.Provisional
		if err := identity.RestoreAgent(r.tx, a, s.Caller); err != nil {
			return err
		}
		r.carried.agentNames = append(r.carried.agentNames, a.Name)
	}
	return nil
}

// restoreConversations binds each conversation to its agent, if that is on the roster.
// This covers those for which the guard has no session, because their editor's program
// has a name that coord does not know.
func (r *restorer) restoreConversations(conversations []*coordv1.Caller) error {
	for _, c := range conversations {
		a, err := identity.ByID(r.tx, c.GetAgentId())
		if err != nil {
			return err
		}
		if !a.Registered() {
			continue
		}
		if err := identity.RestoreAgent(r.tx, a, c); err != nil {
			return err
		}
	}
	return nil
}

// restoreSafeguards replaces the store's pauses, reservations and masking with the hub's.
func (r *restorer) restoreSafeguards() error {
	if err := r.restorePauses(); err != nil {
		return err
	}
	if err := r.restoreReservations(); err != nil {
		return err
	}
	return r.restoreMasking()
}

func (r *restorer) restorePauses() error {
	if _, err := identity.Resume(r.tx, identity.Everyone); err != nil {
		return err
	}
	for _, p := range r.known.State.GetPauses() {
		id := p.GetAgentId()
		if id != identity.Everyone {
			a, err := r.agents.Adopt(r.tx, id, p.GetName())
			if err != nil {
				return err
			}
			id = a.ID
			r.carried.pausedNames = append(r.carried.pausedNames, a.Name)
		}
		if _, err := identity.Pause(r.tx, id, p.GetPausedBy()); err != nil {
			return err
		}
	}
	return nil
}

func (r *restorer) restoreReservations() (err error) {
	idByName := map[string]string{}
	for _, holder := range r.known.State.GetHolders() {
		if idByName[holder.GetName()] == "" {
			idByName[holder.GetName()] = holder.GetId()
		}
	}
	adoptHolder := func(name string) (*identity.Agent, error) { return r.agents.Adopt(r.tx, idByName[name], name) }
	r.carried.reservations, err = r.known.Restore(r.tx, adoptHolder)
	return err
}

func (r *restorer) restoreMasking() error {
	enabled, err := mask.Enabled(r.tx)
	if err != nil || enabled == r.carried.masking {
		return err
	}
	return mask.Switch(r.tx, r.carried.masking)
}
