package meter

import (
	"context"
	"fmt"
	"time"
)

const (
	unfinishedWarning = "this machine's transcripts are still being read, so the totals may be too low; ask again in a moment"
	unplacedWarning   = "a conversation on this machine is not counted yet, since its agent is not known; it will be at its next turn, or once its editor has ended"
)

// CatchUp returns once the bus has all that the transcripts held at the call, or when ctx ends.
// In that case the reading goes on. Its warnings say why the bus's totals may be too low, beyond
// the gaps that the bus knows of.
func (m *Meter) CatchUp(ctx context.Context) (warnings []string) {
	return m.catchUp(ctx, func(string) bool { return true })
}

// CatchUpWith is [Meter.CatchUp] for a caller who needs only one agent's counts. It does not
// wait for the other agents' editors to write their last responses.
func (m *Meter) CatchUpWith(ctx context.Context, agentID string) (warnings []string) {
	return m.catchUp(ctx, func(id string) bool { return id == agentID })
}

func (m *Meter) catchUp(ctx context.Context, matters func(agentID string) bool) (warnings []string) {
	select {
	case <-time.After(m.untilFlushed(matters)):
	case <-ctx.Done():
	}

	select {
	case result := <-m.askForRound():
		if result.err != nil {
			warnings = append(warnings, fmt.Sprintf("this machine's latest usage is not counted yet: %v", result.err))
		}
		if result.unplaced && matters("") {
			warnings = append(warnings, unplacedWarning)
		}
		return warnings
	case <-ctx.Done():
		return []string{unfinishedWarning}
	}
}

// untilFlushed returns how long it takes until the turns that have just ended are in their transcripts.
func (m *Meter) untilFlushed(matters func(agentID string) bool) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	var longest time.Duration
	for agentID, at := range m.flushed {
		if matters(agentID) {
			longest = max(longest, time.Until(at))
		}
	}
	return longest
}

// askForRound returns the channel for the outcome of a round that has not begun yet.
func (m *Meter) askForRound() <-chan outcome {
	result := make(chan outcome, 1)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waiters = append(m.waiters, result)
	notify(m.roundWanted)
	return result
}
