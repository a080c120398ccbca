// Package meter reads the counts of tokens from the transcripts of this machine's editors, and
// reports them to the bus.
package meter

import "context"

// Meter follows the transcripts of the conversations whose hooks it has seen.
type Meter struct{}

// CatchUp returns once the bus has all that the transcripts held at the call, or when ctx ends.
// Its warnings say why the bus's totals may be too low, beyond the gaps that the bus knows of.
func (m *Meter) CatchUp(_ context.Context) (warnings []string) { return nil } // SKELETON

// CatchUpWith is [Meter.CatchUp] for the conversations of one agent.
func (m *Meter) CatchUpWith(_ context.Context, _ string) (warnings []string) { return nil } // SKELETON
