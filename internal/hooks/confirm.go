package hooks

import (
	"context"
	"crypto/rand"

	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// unlessConfirmed returns a receipt, and calls undo if the hook hangs up without
// having confirmed that.
func (s *Service) unlessConfirmed(ctx context.Context, undo func()) (receipt string) {
	receipt = rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unconfirmed[receipt] = true
	rpc.OnHangup(ctx, func() {
		if s.redeem(receipt) {
			undo()
		}
	})
	return receipt
}

// redeem reports whether a receipt was still open.
func (s *Service) redeem(receipt string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.unconfirmed[receipt]
	delete(s.unconfirmed, receipt)
	return open
}

// ConfirmHook implements [coordv1.DRPCHookServiceServer].
func (s *Service) ConfirmHook(ctx context.Context, req *coordv1.ConfirmHookRequest) (_ *coordv1.ConfirmHookResponse, err error) {
	if s.redeem(req.GetReceipt()); req.GetLease() != "" {
		_, err = s.mail.Confirm(ctx, &coordv1.ConfirmRequest{Lease: req.GetLease()})
	}
	return &coordv1.ConfirmHookResponse{}, err
}
