// Package instructions keeps agents' context in step with the target, and knows what the author of a
// piece of work had been told.
package instructions

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/change"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A Ledger knows what agents have been told.
type Ledger struct{}

// Told returns the aggregate hash of what an agent has been told, and keeps that snapshot for good.
// It is empty if that is not known.
func (l *Ledger) Told(ctx context.Context, agentID, checkout string) string { return "" } // SKELETON

// A Review compares what an author has been told with the instructions on the target.
type Review struct {
	// Summary names the instructions that have changed unseen in one line, and Diff shows how.
	// Both are empty if nothing holds the work.
	Summary string
	Diff    string
	// ContextHash is the aggregate hash of the latest context that the author has seen.
	ContextHash string
}

// Review finds the instructions at a target's tip that have changed since work was done, and that its
// author has not seen since.
func (l *Ledger) Review(ctx context.Context, repo change.Repo, tip string, work *coordv1.Work, authorID string) (Review, error) {
	return Review{ContextHash: work.GetContextHash()}, nil
} // SKELETON

// OnCatchUp has fn called after an agent has looked at its changed context. Fn must not block.
func (l *Ledger) OnCatchUp(fn func()) {} // SKELETON
