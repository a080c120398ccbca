package spend

import (
	"context"
	"maps"
	"sync"
	"time"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Action is what the audit trail calls an overrun. Its detail is [Overrun.String].
const Action = "agent.budget"

const (
	// retellAfter is when the person is told again of an overrun that lasts, or has come back.
	retellAfter = 24 * time.Hour
	// maxEvents is the most that the audit trail returns at once.
	maxEvents = 1000
)

// told knows the overruns that the person has been told of. The audit trail has those from before a
// restart, and those of other machines.
type told struct {
	audit coordv1.DRPCAuditServiceClient

	// mu is held while the person is told, since many agents meet the daily budget at once.
	mu sync.Mutex
	at map[string]time.Time // by the text of an overrun
}

func newTold(audit coordv1.DRPCAuditServiceClient) *told {
	return &told{audit: audit, at: map[string]time.Time{}}
}

// TellOnce calls tell, which must record the overrun under [Action], unless the person has been told
// of it within a day.
func (s *Service) TellOnce(ctx context.Context, overrun Overrun, tell func() error) error {
	t := s.told
	t.mu.Lock()
	defer t.mu.Unlock()

	since := time.Now().Add(-retellAfter)
	maps.DeleteFunc(t.at, func(_ string, at time.Time) bool { return at.Before(since) })
	if t.has(overrun) {
		return nil
	}
	if err := t.load(ctx, since); err != nil || t.has(overrun) {
		return err
	}
	if err := tell(); err != nil {
		return err
	}
	t.at[overrun.String()] = time.Now()
	return nil
}

func (t *told) has(overrun Overrun) bool { return !t.at[overrun.String()].IsZero() }

// load adds the overruns that the audit trail has.
func (t *told) load(ctx context.Context, since time.Time) error {
	filter := &coordv1.AuditFilter{Action: Action, SinceTs: since.UnixMilli()}
	resp, err := t.audit.ListEvents(ctx, &coordv1.ListEventsRequest{Filter: filter, Limit: maxEvents})
	for _, e := range resp.GetEvents() {
		t.at[e.GetDetail()] = time.UnixMilli(e.GetTs())
	}
	return err
}
