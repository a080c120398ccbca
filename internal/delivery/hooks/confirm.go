package hooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// receipts are the parts of a reply's receipt: one for each thing in it that is said only once.
type receipts struct {
	warning   string
	conflicts string
	// stale comes last, since it alone may hold the separator.
	stale string
}

const receiptSeparator = "/"

// String is empty if there is nothing to confirm.
func (r receipts) String() string {
	if r == (receipts{}) {
		return ""
	}
	return r.warning + receiptSeparator + r.conflicts + receiptSeparator + r.stale
}

func parseReceipts(text string) (r receipts) {
	r.warning, text, _ = strings.Cut(text, receiptSeparator)
	r.conflicts, r.stale, _ = strings.Cut(text, receiptSeparator)
	return r
}

// issueReceipt returns a new receipt, and calls undo if the hook of ctx hangs up without
// having confirmed it.
func (s *Service) issueReceipt(ctx context.Context, undo func()) string {
	receipt := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unconfirmed[receipt] = true
	rpc.OnHangup(ctx, func() {
		if s.closeReceipt(receipt) {
			undo()
		}
	})
	return receipt
}

// closeReceipt forgets a receipt, and reports whether it was still unconfirmed.
func (s *Service) closeReceipt(receipt string) (wasOpen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasOpen = s.unconfirmed[receipt]
	delete(s.unconfirmed, receipt)
	return wasOpen
}

// ConfirmHook implements [coordv1.DRPCHookServiceServer].
func (s *Service) ConfirmHook(ctx context.Context, req *coordv1.ConfirmHookRequest) (*coordv1.ConfirmHookResponse, error) {
	if err := s.confirm(ctx, req.GetLease(), req.GetReceipt()); err != nil {
		return nil, err
	}
	return &coordv1.ConfirmHookResponse{}, nil
}

// confirm records that a reply was printed. A failure to confirm one part of it does not
// keep the others from being confirmed.
func (s *Service) confirm(ctx context.Context, lease, receipt string) error {
	receipts := parseReceipts(receipt)
	s.closeReceipt(receipts.warning)

	var conflictsErr, mailErr, staleErr error
	if receipts.conflicts != "" {
		conflictsErr = s.conflicts().Confirm(ctx, receipts.conflicts)
	}
	if lease != "" {
		_, mailErr = s.mail.Confirm(ctx, &coordv1.ConfirmRequest{Lease: lease})
	}
	if receipts.stale != "" {
		staleErr = s.opts.Stale.Confirm(ctx, receipts.stale)
	}
	return cmp.Or(mailErr, staleErr, conflictsErr)
}
