package tasks

// This file has what concerns all the tasks of one holder at once.

import (
	"cmp"
	"context"
	"fmt"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// whereHeld selects the open tasks that the agent $2 holds.
const whereHeld = `AND holder_id = $2 AND outcome = ''`

// whereOpenInQueue selects the open tasks of the queue $2.
const whereOpenInQueue = `AND queue = $2 AND outcome = ''`

// heldTasks returns the open tasks that an agent holds, oldest first.
func heldTasks(q store.Querier, agentID string) ([]*task, error) {
	return queryTasks(q, whereHeld+` ORDER BY seq`, agentID)
}

// HeldBy returns a line for each task that an agent holds, for the recap that
// reminds the agent of its work.
func HeldBy(q store.Querier, agentID string) ([]string, error) {
	held, err := heldTasks(q, agentID)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, t := range held {
		lines = append(lines, fmt.Sprintf("%s %s (%s)", t.GetId(), modeltext.QuoteName(t.GetTitle()), t.GetStatus()))
	}
	return lines, nil
}

// FreeTasks implements [coordv1.DRPCTaskServiceServer]. It is for an agent that will
// not return, so it first cancels the tasks that no other agent could claim. A follow-up
// carries finished work, so that goes to the pool instead.
func (s *Service) FreeTasks(ctx context.Context, req *coordv1.FreeTasksRequest) (*coordv1.FreeTasksResponse, error) {
	if err := checkNote(req.GetReason()); err != nil {
		return nil, err
	}
	why := cmp.Or(req.GetReason(), "has gone")
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.FreeTasksResponse, error) {
		pooledIDs, err := passWorkToPool(tx, me.ID)
		if err != nil {
			return nil, err
		}
		ownQueue := identity.AgentQueue(me.ID)
		canceledIDs, err := forEachTask(tx, whereOpenInQueue, ownQueue, func(t *task) error {
			t.Note = me.Name + " " + why
			return t.finish(tx, nil, canceled, "")
		})
		if err != nil {
			return nil, err
		}

		returnedIDs, err := revokeClaims(tx, me.ID, why)
		if err != nil {
			return nil, err
		}
		return &coordv1.FreeTasksResponse{Returned: append(returnedIDs, pooledIDs...), Canceled: canceledIDs}, nil
	})
}

// revokeClaimsOnLeave takes its tasks from an agent that leaves the bus.
func revokeClaimsOnLeave(tx *store.Tx, agentID string) error {
	if _, err := passWorkToPool(tx, agentID); err != nil {
		return err
	}
	_, err := revokeClaims(tx, agentID, "has left")
	return err
}

// revokeClaims calls [task.revokeClaim] on all that an agent holds, and returns their ids.
func revokeClaims(tx *store.Tx, agentID, why string) ([]string, error) {
	return forEachTask(tx, whereHeld, agentID, func(t *task) error { return t.revokeClaim(tx, why) })
}
