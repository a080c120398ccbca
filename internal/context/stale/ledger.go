package stale

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A Ledger knows of the context that is on a target and not in a checkout, and of who has seen it.
type Ledger interface {
	// OnDisk returns the hash of a checkout's snapshot without its incoming rows.
	OnDisk(ctx context.Context, checkout, hash string) (string, error)
	// CaughtUp records that an agent has looked at the snapshot in its baseline. It returns the
	// changes beyond that snapshot for which its work was held.
	CaughtUp(ctx context.Context, b *coordv1.Baseline) ([]*coordv1.ResourceChange, error)
}

// UseLedger has to be called before the service gets its first request, if at all.
func (s *Service) UseLedger(l Ledger) { s.ledger = l }

// noLedger is the [Ledger] of a service that knows of no target.
type noLedger struct{}

func (noLedger) OnDisk(_ context.Context, _, hash string) (string, error) { return hash, nil }

func (noLedger) CaughtUp(context.Context, *coordv1.Baseline) ([]*coordv1.ResourceChange, error) {
	return nil, nil
}
