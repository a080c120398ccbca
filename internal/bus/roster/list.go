package roster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/incidents"
	"github.com/agentcoord/coord/internal/bus/limits"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/bus/wakelimit"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxAbandoned is how many agents a list shows whose session ended while they had
// only a provisional name.
const maxAbandoned = 5

// ListAgents implements [coordv1.DRPCAgentServiceServer]. It also evicts the agents
// that have been gone for too long, and takes the writer only if there are some.
func (s *Service) ListAgents(ctx context.Context, req *coordv1.ListAgentsRequest) (*coordv1.ListAgentsResponse, error) {
	var found listing
	var pausedBy string
	err := s.ws.Read(ctx, func(q store.Querier) (err error) {
		found, err = list(q, time.Now().UnixMilli(), req.GetAll())
		if err != nil {
			return err
		}
		pausedBy, err = identity.PausedBy(q, identity.Everyone)
		return err
	})
	if err != nil {
		return nil, err
	}
	if req.GetPeek() {
		found.overdue = nil
	}
	if len(found.overdue) > 0 {
		found, err = s.listAndEvict(ctx, req.GetAll())
		if err != nil {
			return nil, err
		}
	}

	resp := &coordv1.ListAgentsResponse{Bus: s.bus, PausedBy: pausedBy, Agents: found.shown, Omitted: found.omitted}
	for _, a := range found.overdue {
		resp.Evicted = append(resp.Evicted, a.Name)
	}
	return resp, nil
}

// listAndEvict lists the roster again as the writer, since an agent may have come
// back meanwhile, and evicts those that are still overdue.
func (s *Service) listAndEvict(ctx context.Context, all bool) (listing, error) {
	var found listing
	err := s.ws.Write(ctx, func(tx *store.Tx) (err error) {
		found, err = list(tx, tx.Now(), all)
		if err != nil {
			return err
		}
		for _, a := range found.overdue {
			if err := identity.Evict(tx, a); err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

// WatchAgents implements [coordv1.DRPCAgentServiceServer].
func (s *Service) WatchAgents(_ *coordv1.WatchAgentsRequest, stream coordv1.DRPCAgentService_WatchAgentsStream) error {
	return s.ws.Watch(stream.Context(), []string{identity.Topic, audit.Topic}, func() error {
		return stream.Send(&coordv1.WatchAgentsResponse{})
	})
}

// listing is the roster in three parts.
type listing struct {
	shown []*coordv1.Agent
	// overdue are the agents that have been gone for too long to stay.
	overdue []*identity.Agent
	// omitted counts the abandoned agents that are left out.
	omitted int64
}

func list(q store.Querier, now int64, all bool) (listing, error) {
	roster, err := identity.Roster(q)
	if err != nil {
		return listing{}, err
	}
	var omit map[string]bool
	if !all {
		omit, err = idsToOmit(q, roster)
		if err != nil {
			return listing{}, err
		}
	}

	var found listing
	for _, a := range roster {
		if omit[a.ID] && !a.IsDueForEviction(now) {
			found.omitted++
			continue
		}
		row, _, err := describe(q, a, now)
		if err != nil {
			return listing{}, err
		}
		if row.GetState() == identity.Gone && a.IsDueForEviction(now) {
			found.overdue = append(found.overdue, a)
		} else {
			found.shown = append(found.shown, row)
		}
	}
	return found, nil
}

// idsToOmit returns the abandoned agents that nobody needs to see. Only the latest
// few are shown, and those that direct mail waits for.
func idsToOmit(q store.Querier, roster []*identity.Agent) (map[string]bool, error) {
	abandoned := slices.DeleteFunc(slices.Clone(roster), func(a *identity.Agent) bool { return !a.IsAbandoned() })
	slices.SortStableFunc(abandoned, func(a, b *identity.Agent) int { return cmp.Compare(b.LeftAt, a.LeftAt) })
	older := abandoned[min(maxAbandoned, len(abandoned)):]

	omit := map[string]bool{}
	for _, a := range older {
		backlog, err := messaging.BacklogOf(q, a.ID)
		if err != nil {
			return nil, err
		}
		omit[a.ID] = backlog.InboxUnread == 0
	}
	return omit, nil
}

// GetAgent implements [coordv1.DRPCAgentServiceServer].
func (s *Service) GetAgent(ctx context.Context, req *coordv1.GetAgentRequest) (*coordv1.GetAgentResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.GetAgentResponse, error) {
		row, backlog, err := describe(tx, me.Agent, tx.Now())
		if err != nil {
			return nil, err
		}
		depth, err := messaging.InboxDepth(tx, me.ID)
		if err != nil {
			return nil, err
		}
		return &coordv1.GetAgentResponse{Agent: row, InboxDepth: depth, InboxUnread: backlog.InboxUnread}, nil
	})
}

// describe returns an agent's row in the roster, and its unread mail.
func describe(q store.Querier, a *identity.Agent, now int64) (*coordv1.Agent, messaging.Backlog, error) {
	backlog, err := messaging.BacklogOf(q, a.ID)
	if err != nil {
		return nil, backlog, err
	}
	transport, err := liveTransport(q, a, now)
	if err != nil {
		return nil, backlog, err
	}
	// A pane outlives its editor, so it counts only for an agent that has not left since.
	hasPane := transport != nil && a.LeftAt < transport.GetSince()
	state := identity.Gone
	if a.Present(now) || hasPane {
		state = a.State()
	}

	row := &coordv1.Agent{
		Id:             a.ID,
		Name:           a.Name,
		Role:           a.Role,
		Project:        a.Project,
		State:          state,
		Unread:         backlog.Unread,
		OldestUnreadAt: backlog.OldestAt,
		Registered:     a.Registered(),
		RegisteredAt:   a.RegisteredAt,
		SeenAt:         a.SeenAt,
		Client:         a.Client,
		Host:           a.Host,
		Checkout:       a.Checkout,
		Provisional:    a.Provisional,
		Transport:      transport,
	}
	if err := wakelimit.Describe(q, a, row); err != nil {
		return nil, backlog, err
	}
	row.Trouble, row.State, err = incidents.TroubleOf(q, a, state)
	if err != nil {
		return nil, backlog, err
	}
	if err := describeCutOff(q, a, row); err != nil {
		return nil, backlog, err
	}
	if row.GetState() == identity.Limited {
		row.Limit, err = limits.Of(q, a)
		if err != nil {
			return nil, backlog, err
		}
	}
	if err := describeBaseline(q, row); err != nil {
		return nil, backlog, err
	}
	return row, backlog, nil
}
