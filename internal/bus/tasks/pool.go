package tasks

// This file decides which tasks of the pool the fleet hands to which of its agents.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// placementColumns are the fields of a [placement], in their order.
const placementColumns = `declined_ids, repository_name, carried_host`

// A placement is what narrows down the agents for a task, besides its queue.
type placement struct {
	// declinedIDs has the ids of the agents that have given it back, each followed by a space.
	declinedIDs string
	// repository is the project that it is about. It is empty if the workspace has only one.
	repository string
	// host is the machine that has the work which it carries, if it is a follow-up.
	host string
}

func (p *placement) wasDeclinedBy(agentID string) bool {
	return strings.Contains(p.declinedIDs, agentID)
}

func (p *placement) decline(agentID string) {
	if !p.wasDeclinedBy(agentID) {
		p.declinedIDs += agentID + " "
	}
}

// An offer is as much of a pending task as it takes to choose its agent.
type offer struct {
	placement

	id       string
	seq      int64
	rank     int64
	queue    identity.Queue
	senderID string
}

// misfit returns why the fleet does not hand a task to an agent that serves its queue, as the rest
// of a sentence that starts with the agent. It returns "" if the two fit. Readers are all who serve the queue.
func (o *offer) misfit(a *identity.Agent, readers []*identity.Agent) string {
	switch {
	case o.wasDeclinedBy(a.ID):
		return "gave it back"
	case isOwnQueue(a, o.queue):
		return ""
	case o.senderID == a.ID:
		return "sent it"
	case o.host != "" && a.Host != "" && o.host != a.Host:
		return "is not on the machine that has its work"
	case o.isTiedToRepository(readers) && o.repository != a.Project:
		return "does not work in " + o.repository
	}
	return ""
}

// isTiedToRepository reports whether only the agents in the task's repository fit. That is not so
// for a role that is only found in other repositories, which its sender must then have meant.
func (o *offer) isTiedToRepository(readers []*identity.Agent) bool {
	worksThere := func(a *identity.Agent) bool { return a.Project == o.repository }
	isFollowUp := o.host != ""
	return o.repository != "" && (o.queue == identity.Anyone || isFollowUp || slices.ContainsFunc(readers, worksThere))
}

// WatchPoolTasks implements [coordv1.DRPCTaskServiceServer].
func (s *Service) WatchPoolTasks(
	req *coordv1.WatchPoolTasksRequest,
	stream coordv1.DRPCTaskService_WatchPoolTasksStream,
) error {
	topics := []string{anyoneTopic, namedQueuesTopic, agentTopic(req.GetAgentId())}
	return sendChanges(stream.Context(), s.ws, topics, stream.Send, func(q store.Querier) (*coordv1.WatchPoolTasksResponse, error) {
		return readPool(q, req)
	})
}

func readPool(q store.Querier, req *coordv1.WatchPoolTasksRequest) (*coordv1.WatchPoolTasksResponse, error) {
	stored, err := watchedAgent(q, req.GetAgentId())
	if err != nil {
		return nil, err
	}
	agent := *stored
	agent.Host = req.GetHost() // The bus learns it only from the agent's first call.

	queues := slices.DeleteFunc(identity.QueuesOf(&agent), func(queue identity.Queue) bool { return isOwnQueue(&agent, queue) })
	if !req.GetLeads() {
		queues = append(queues, identity.Anyone)
	}
	var offers []offer
	for _, queue := range queues {
		first, err := firstOffers(q, &agent, queue)
		if err != nil {
			return nil, err
		}
		offers = append(offers, first...)
	}
	slices.SortFunc(offers, func(a, b offer) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.seq, b.seq)) })

	resp := &coordv1.WatchPoolTasksResponse{}
	for _, o := range offers[:min(len(offers), maxReady)] {
		resp.Ids = append(resp.Ids, o.id)
	}
	return resp, nil
}

// firstOffers returns the first tasks of a queue that fit an agent. It reads no further than it must.
func firstOffers(q store.Querier, agent *identity.Agent, queue identity.Queue) ([]offer, error) {
	readers, err := identity.QueueReaders(q, queue)
	if err != nil {
		return nil, err
	}
	const query = `SELECT id, seq, rank, source_id, ` + placementColumns + ` FROM tasks WHERE ws = $1 ` + wherePendingInQueue
	var fitting []offer
	for row, err := range q.Query(query, queue) {
		if err != nil {
			return nil, err
		}
		o := offer{queue: queue}
		if err := row.Scan(&o.id, &o.seq, &o.rank, &o.senderID, &o.declinedIDs, &o.repository, &o.host); err != nil {
			return nil, err
		}
		if o.misfit(agent, readers) == "" {
			fitting = append(fitting, o)
		}
		if len(fitting) == maxReady {
			break
		}
	}
	return fitting, nil
}

// watchedAgent returns the agent that a watch is for.
func watchedAgent(q store.Querier, id string) (*identity.Agent, error) {
	agent, err := identity.ByID(q, id)
	if err == nil && agent == nil {
		return nil, errcode.NotFound.Errorf("no agent has the id %.64q", id)
	}
	return agent, err
}
