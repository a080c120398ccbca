package local

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/spend"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// UseSpend gives the fleet its budgets. Call it before [Fleet.Run].
func (f *Fleet) UseSpend(service *spend.Service) { f.spend = service }

// overBudget returns why no turn may be started on a task, or "". It tells the person, and sees to
// the next poll.
func (w *worker) overBudget(_ context.Context, _ record, _ *coordv1.Task) (string, error) {
	return "", nil
} // SKELETON
