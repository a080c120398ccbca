package approvals

// This file ends the requests whose answer nobody needs any more.

import (
	"context"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Withdraw expires the pending requests of a task that has ended. It leaves the task alone.
func Withdraw(tx *store.Tx, taskID, why string) error {
	// Only a pending request has a deadline.
	requests, err := queryRequests(tx, `AND task_id = $2 AND expires_at <> 0`, taskID)
	if err != nil {
		return err
	}
	for _, r := range requests {
		if err := r.settle(tx, nil, expired, why); err != nil {
			return err
		}
	}
	return nil
}

// WithdrawApprovals implements [coordv1.DRPCApprovalServiceServer]. The requester is not told,
// since that mail would reach the next agent of its name.
func (s *Service) WithdrawApprovals(
	ctx context.Context, req *coordv1.WithdrawApprovalsRequest,
) (*coordv1.WithdrawApprovalsResponse, error) {
	if err := checkSize("reason", req.GetReason()); err != nil {
		return nil, err
	}
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.WithdrawApprovalsResponse, error) {
		requests, err := queryRequests(tx, `AND status = 'pending' AND requester_id = $2`, me.ID)
		if err != nil {
			return nil, err
		}
		for _, r := range requests {
			if err := r.storeOutcome(tx, nil, expired, me.Name+" "+req.GetReason()); err != nil {
				return nil, err
			}
			if err := s.resumeTask(tx, r, nil); err != nil {
				return nil, err
			}
		}
		return &coordv1.WithdrawApprovalsResponse{}, nil
	})
}
