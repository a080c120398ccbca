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

// A census says who works where on this machine.
type census struct {
	// present has the fleet's members and the other agents that are at work, by id.
	present map[string]agent
	listed  listing
}

// findAgents takes a census.
func (s *Service) findAgents(listed listing) census {
	c := census{present: map[string]agent{}, listed: listed}
	ofFleet := map[string]bool{}
	for _, m := range s.opts.Members.All() {
		if workspace.GitDirOf(m.Path) != "" {
			name := cmp.Or(c.listed[m.ID].GetName(), m.Name)
			c.present[m.ID] = agent{id: m.ID, name: name, checkout: m.Path, member: &m}
			ofFleet[m.Path] = true
		}
	}

	// A hub's word is not enough to run git in a folder, so it has to be one of the workspace's.
	checkouts := s.opts.Workspace.Checkouts()
	for id, a := range c.listed {
		checkout := a.GetCheckout()
		isHere := isPresent(a) && a.GetHost() == s.host && slices.Contains(checkouts, checkout)
		_, isMember := c.present[id]
		if isHere && !isMember && !ofFleet[checkout] && workspace.GitDirOf(checkout) != "" {
			c.present[id] = agent{id: id, name: a.GetName(), checkout: checkout}
		}
	}
	return c
}

// byCheckout returns the agents that are present in each checkout.
func (c census) byCheckout() map[string][]agent {
	agents := map[string][]agent{}
	for _, a := range c.present {
		agents[a.checkout] = append(agents[a.checkout], a)
	}
	return agents
}

// isAway reports whether an agent is known to have no checkout in the forecast.
func (c census) isAway(agentID string) bool {
	_, present := c.present[agentID]
	return !present && c.listed != nil
}

// isGoneForGood reports whether an agent is away, and not on the roster either.
func (c census) isGoneForGood(agentID string) bool {
	return c.isAway(agentID) && c.listed[agentID] == nil
}

// nameOf returns an agent's present name, or else its former one.
func (c census) nameOf(agentID, former string) string {
	return cmp.Or(c.present[agentID].name, former)
}
