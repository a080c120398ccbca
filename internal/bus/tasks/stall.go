package tasks

// A task is stalled while its holder is there but shows no activity. That is only a
// mark for the sender to act on: the task keeps its status and its holder.

import (
	"context"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// ReportStall implements [coordv1.DRPCTaskServiceServer].
func (s *Service) ReportStall(ctx context.Context, req *coordv1.ReportStallRequest) (*coordv1.ReportStallResponse, error) {
	quiet := time.Duration(req.GetQuietMs()) * time.Millisecond
	resp := &coordv1.ReportStallResponse{}
	err := s.ws.Write(ctx, func(tx *store.Tx) (err error) {
		resp.Changed, err = updateStallMarks(tx, req.GetAgent(), quiet)
		return err
	})
	return resp, err
}

// updateStallMarks marks the tasks that an agent is working on as stalled or, if it has
// not been quiet, clears the mark of all that it holds. It returns the ids of those that
// have changed.
func updateStallMarks(tx *store.Tx, agentName string, quiet time.Duration) ([]string, error) {
	holder, err := identity.Require(tx, agentName)
	if err != nil {
		return nil, err
	}
	held, err := heldTasks(tx, holder.ID)
	if err != nil {
		return nil, err
	}

	var changedIDs []string
	for _, t := range held {
		switch {
		case quiet > 0 && !t.Stalled && t.Status == inProgress && !t.waitsForCheck():
			err = t.markStalled(tx, quiet)
		case quiet <= 0 && t.Stalled:
			t.Stalled = false
			err = t.saveWithEvent(tx, nil, "resume", "")
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		changedIDs = append(changedIDs, t.Id)
	}
	return changedIDs, nil
}

func (t *task) markStalled(tx *store.Tx, quiet time.Duration) error {
	t.Stalled = true
	cause := fmt.Sprintf("%s has shown no activity for %s", t.GetAssignedAgent(), quiet.Round(time.Second))
	if err := t.saveWithEvent(tx, nil, "stall", cause); err != nil {
		return err
	}
	return t.sendNotice(tx, nil, t.senderID, withReason("seems stalled", cause))
}
