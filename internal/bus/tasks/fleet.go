package tasks

// This file has what differs for an agent of the fleet. The fleet claims its tasks for it, and types
// them into its terminal. A command that fires no hooks may not read that, and wait for mail or claim
// in a loop instead.

import (
	"context"
	"errors"
	"slices"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// isOwnQueue reports whether a queue has what was sent to an agent by name.
func isOwnQueue(a *identity.Agent, queue identity.Queue) bool {
	return slices.Contains(identity.OwnQueues(a), queue)
}

// AnnounceTasks implements [coordv1.DRPCTaskServiceServer].
func (s *Service) AnnounceTasks(
	ctx context.Context,
	req *coordv1.AnnounceTasksRequest,
) (*coordv1.AnnounceTasksResponse, error) {
	if len(req.GetIds()) > maxReady {
		return nil, errcode.TooLarge.Errorf("%d tasks are too many to announce; give at most %d", len(req.GetIds()), maxReady)
	}
	err := s.ws.Write(ctx, func(tx *store.Tx) error {
		for _, id := range req.GetIds() {
			if err := announceOnce(tx, id, req.GetAgentId()); err != nil {
				return err
			}
		}
		return nil
	})
	return &coordv1.AnnounceTasksResponse{}, err
}

// announceOnce tells an agent of a task that is ready for it, unless it has been told.
func announceOnce(tx *store.Tx, id, agentID string) error {
	t, err := loadTask(tx, id)
	if errors.Is(err, store.ErrNoRows) {
		return nil // It has ended, and was pruned.
	}
	if err != nil || t.Status != pending || t.wasAnnouncedTo(agentID) {
		return err
	}
	agent, err := identity.ByID(tx, agentID)
	if err != nil || agent == nil || !serves(agent, t.queue) {
		return err
	}
	if err := t.announceTo(tx, nil, agentID); err != nil {
		return err
	}
	return tx.Exec(`UPDATE tasks SET told_ids = $3 WHERE ws = $1 AND seq = $2`, t.seq, t.announcedTo)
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
