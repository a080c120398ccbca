package tasks

// This file has what differs for an agent of the fleet. The fleet claims its tasks for it, and types
// them into its terminal. A command that fires no hooks may not read that, and wait for mail or claim
// in a loop instead.

import (
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// isHandedTo reports whether the fleet gives t to an agent once that is free. A notice would
// have the agent claim t in the middle of other work.
func (t *task) isHandedTo(a *identity.Agent) bool {
	return a.InFleet && slices.Contains(identity.OwnQueues(a), t.queue)
}

// AnnounceTasks implements [coordv1.DRPCTaskServiceServer].
func (s *Service) AnnounceTasks(
	ctx context.Context,
	req *coordv1.AnnounceTasksRequest,
) (*coordv1.AnnounceTasksResponse, error) {
	err := s.ws.Write(ctx, func(tx *store.Tx) error {
		// The call is the fleet's, so it does not count as a sign of life of the agent.
		agent, err := identity.ByID(tx, req.GetAgentId())
		if agent == nil || err != nil {
			return err
		}
		for _, queue := range identity.OwnQueues(agent) {
			if err := announcePending(tx, agent.ID, queue); err != nil {
				return err
			}
		}
		return nil
	})
	return &coordv1.AnnounceTasksResponse{}, err
}

// announcePending tells an agent of each pending task of a queue that it has not been told of.
func announcePending(tx *store.Tx, agentID string, queue identity.Queue) error {
	ready, err := queryTasks(tx, wherePendingInQueue, queue)
	if err != nil {
		return err
	}
	for _, t := range ready {
		if t.wasAnnouncedTo(agentID) {
			continue
		}
		if err := t.announceTo(tx, nil, agentID); err != nil {
			return err
		}
		err := tx.Exec(`UPDATE tasks SET told_ids = $3 WHERE ws = $1 AND seq = $2`, t.seq, t.announcedTo)
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitsConfirmationBy reports whether the fleet has claimed t for an agent that has not begun it.
func (t *task) awaitsConfirmationBy(agentID string) bool {
	return t.unconfirmed && t.holderID == agentID && t.Status == inProgress && t.GetCheck() == nil
}

// findUnconfirmed returns the oldest task that awaits an agent's confirmation, or nil.
func findUnconfirmed(q store.Querier, agentID string) (*task, error) {
	held, err := queryTasks(q, whereHeld+` AND unconfirmed = TRUE ORDER BY seq`, agentID)
	for _, t := range held {
		if t.awaitsConfirmationBy(agentID) {
			return t, nil
		}
	}
	return nil, err
}

// confirmClaim answers the holder's own claim of a task that the fleet has claimed for it.
func (t *task) confirmClaim(tx *store.Tx, me *identity.Actor, req *coordv1.ClaimTaskRequest) error {
	t.unconfirmed = req.GetUnconfirmed()
	if req.GetLeaseMs() != 0 {
		t.leaseMs = req.GetLeaseMs()
		t.scheduleCheck(tx, t.leaseEnd(me.Agent))
	}
	return t.save(tx, me.Agent)
}
