package conflicts

import (
	"cmp"
	"slices"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func isPresent(a *coordv1.Agent) bool { return a.GetRegistered() && a.GetState() != "gone" }

// An agent is one whose checkout takes part in the forecast.
type agent struct {
	id       string
	name     string
	checkout string
	// member is nil for an agent outside the fleet.
	member *fleet.Member
}

// A localAgents says who works where on this machine.
type localAgents struct {
	// present has the fleet's members and the other agents that are at work, by id.
	present map[string]agent
	listed  listing
}

// findAgents returns those of the fleet and of a listing that work on this machine.
func (s *Service) findAgents(listed listing) localAgents {
	l := localAgents{present: map[string]agent{}, listed: listed}
	ofFleet := map[string]bool{}
	for _, m := range s.opts.Members.All() {
		if workspace.GitDirOf(m.Path) != "" {
			name := cmp.Or(l.listed[m.ID].GetName(), m.Name)
			l.present[m.ID] = agent{id: m.ID, name: name, checkout: m.Path, member: &m}
			ofFleet[m.Path] = true
		}
	}

	// A hub's word is not enough to run git in a folder, so it has to be one of the workspace's.
	checkouts := s.opts.Workspace.Checkouts()
	for id, a := range l.listed {
		checkout := a.GetCheckout()
		isHere := isPresent(a) && a.GetHost() == s.host && slices.Contains(checkouts, checkout)
		_, isMember := l.present[id]
		if isHere && !isMember && !ofFleet[checkout] && workspace.GitDirOf(checkout) != "" {
			l.present[id] = agent{id: id, name: a.GetName(), checkout: checkout}
		}
	}
	return l
}

// byCheckout returns the agents that are present in each checkout.
func (l localAgents) byCheckout() map[string][]agent {
	agents := map[string][]agent{}
	for _, a := range l.present {
		agents[a.checkout] = append(agents[a.checkout], a)
	}
	return agents
}

// isAway reports whether an agent is known to have no checkout in the forecast.
func (l localAgents) isAway(agentID string) bool {
	_, present := l.present[agentID]
	return !present && l.listed != nil
}

// isGoneForGood reports whether an agent is away, and not on the roster either.
func (l localAgents) isGoneForGood(agentID string) bool {
	return l.isAway(agentID) && l.listed[agentID] == nil
}

// nameOf returns an agent's present name, or else its former one.
func (l localAgents) nameOf(agentID, former string) string {
	return cmp.Or(l.present[agentID].name, former)
}
