package roster

import (
	"cmp"
	"context"
	"time"

	"github.com/agentcoord/coord/internal/audit"
	"github.com/agentcoord/coord/internal/baselines"
	"github.com/agentcoord/coord/internal/brake"
	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/internal/messaging"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// evictAfter is how long an agent that is gone stays on the roster.
const evictAfter = 24 * time.Hour

// ListAgents implements [coordv1.DRPCAgentServiceServer].
func (s *Service) ListAgents(ctx context.Context, _ *coordv1.ListAgentsRequest) (*coordv1.ListAgentsResponse, error) {
	resp := &coordv1.ListAgentsResponse{Bus: s.bus}
	var silent []*identity.Agent
	err := s.ws.Read(ctx, func(q store.Querier) (err error) {
		resp.Agents, silent, err = list(q, time.Now().UnixMilli())
		if err == nil {
			resp.PausedBy, err = identity.PausedBy(q, identity.Everyone)
		}
		return err
	})
	if err != nil || len(silent) == 0 {
		return resp, err
	}
	return resp, s.ws.Write(ctx, func(tx *store.Tx) (err error) {
		resp.Agents, silent, err = list(tx, tx.Now())
		for _, a := range silent {
			resp.Evicted = append(resp.Evicted, a.Name)
			err = cmp.Or(err, identity.Dismiss(tx, a, audit.System))
		}
		return err
	})
}

// WatchAgents implements [coordv1.DRPCAgentServiceServer].
func (s *Service) WatchAgents(_ *coordv1.WatchAgentsRequest, stream coordv1.DRPCAgentService_WatchAgentsStream) error {
	return s.ws.Follow(stream.Context(), []string{identity.Topic, audit.Topic}, func() error {
		return stream.Send(&coordv1.WatchAgentsResponse{})
	})
}

// list parts the roster into those who stay and those silent for too long.
func list(q store.Querier, now int64) (listed []*coordv1.Agent, silent []*identity.Agent, err error) {
	all, err := identity.Roster(q)
	if err != nil {
		return nil, nil, err
	}
	for _, a := range all {
		agent, _, err := describe(q, a, now)
		switch {
		case err != nil:
			return nil, nil, err
		case agent.GetState() == identity.Gone && now-a.SeenAt > evictAfter.Milliseconds():
			silent = append(silent, a)
		default:
			listed = append(listed, agent)
		}
	}
	return listed, silent, nil
}

// GetAgent implements [coordv1.DRPCAgentServiceServer].
func (s *Service) GetAgent(ctx context.Context, req *coordv1.GetAgentRequest) (*coordv1.GetAgentResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.GetAgentResponse, error) {
		agent, backlog, err := describe(tx, me.Agent, tx.Now())
		if err != nil {
			return nil, err
		}
		depth, err := messaging.InboxDepth(tx, me.ID)
		return &coordv1.GetAgentResponse{Agent: agent, InboxDepth: depth, InboxUnread: backlog.InboxUnread}, err
	})
}

func describe(q store.Querier, a *identity.Agent, now int64) (*coordv1.Agent, messaging.Backlog, error) {
	backlog, err := messaging.BacklogOf(q, a.ID)
	if err != nil {
		return nil, backlog, err
	}
	transport, err := liveTransport(q, a, now)
	state := identity.Gone
	// A pane outlives its editor, so it vouches only for an agent that has not left since.
	if a.Present(now) || (transport != nil && a.LeftAt < transport.GetSince()) {
		state = a.State()
	}
	agent := &coordv1.Agent{
		Id: a.ID, Name: a.Name, Role: a.Role, Project: a.Project, State: state,
		Unread: backlog.Unread, OldestUnreadAt: backlog.OldestAt,
		Registered: a.Registered(), RegisteredAt: a.RegisteredAt, SeenAt: a.SeenAt,
		Client: a.Client, Host: a.Host, Checkout: a.Checkout, Provisional: a.Provisional, Transport: transport,
	}
	return agent, backlog, cmp.Or(err, brake.Describe(q, a, agent), baselines.Describe(q, agent))
}
