package conflicts

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// rosterLife is for how long a look goes by the last copy of the roster.
	rosterLife = 2 * time.Second
	// rosterTimeout keeps a hub that is away from holding up a look.
	rosterTimeout = 500 * time.Millisecond
)

// A roster keeps the bus's last answer to who is there.
type roster struct {
	client coordv1.DRPCAgentServiceClient
	last   atomic.Pointer[rosterCopy]
}

type rosterCopy struct {
	askedAt time.Time
	// agents is nil if the bus has never answered.
	agents map[string]*coordv1.Agent
}

// get returns the agents by id. It asks the bus unless it has done so within maxAge, and returns
// the last answer if there is no new one.
func (r *roster) get(ctx context.Context, maxAge time.Duration) map[string]*coordv1.Agent {
	last := cmp.Or(r.last.Load(), &rosterCopy{})
	if time.Since(last.askedAt) < maxAge {
		return last.agents
	}
	ctx, cancel := context.WithTimeout(ctx, rosterTimeout)
	defer cancel()

	next := &rosterCopy{askedAt: time.Now(), agents: last.agents}
	if resp, err := r.client.ListAgents(ctx, &coordv1.ListAgentsRequest{}); err == nil {
		next.agents = map[string]*coordv1.Agent{}
		for _, a := range resp.GetAgents() {
			next.agents[a.GetId()] = a
		}
	}
	r.last.Store(next)
	return next.agents
}

// idOf returns the id of a caller's agent, or "" if it has none. It binds and creates no agent.
func (r *roster) idOf(ctx context.Context, caller *coordv1.Caller) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, rosterTimeout)
	defer cancel()
	who, err := r.client.WhoAmI(ctx, &coordv1.WhoAmIRequest{Caller: caller})
	if err != nil {
		return "", err
	}
	for id, a := range r.get(ctx, 0) {
		if a.GetName() == who.GetName() {
			return id, nil
		}
	}
	return "", nil
}

// hasAt reports whether the last copy has an agent as present in a checkout. An empty id is no news.
func (r *roster) hasAt(agentID, checkout string) bool {
	a := cmp.Or(r.last.Load(), &rosterCopy{}).agents[agentID]
	return agentID == "" || (isPresent(a) && a.GetCheckout() == checkout)
}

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
	// listed has all agents on the roster, by id. It is nil if the bus has never answered.
	listed map[string]*coordv1.Agent
}

// findAgents takes a census, with a roster that is no older than maxAge.
func (s *Service) findAgents(ctx context.Context, maxAge time.Duration) census {
	c := census{present: map[string]agent{}, listed: s.roster.get(ctx, maxAge)}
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
