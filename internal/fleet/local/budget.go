package local

// This file holds turns back once a budget of tokens is spent.

import (
	"context"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/fleet/spend"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// budgetPoll is the pause between looks at a budget that is spent. Nothing tells when it is raised.
const budgetPoll = 3 * time.Second

// UseSpend gives the fleet its budgets. Call it before [Fleet.Run].
func (f *Fleet) UseSpend(service *spend.Service) { f.spend = service }

// overBudget returns why no turn may be started on a task, or "". It tells the person, and sees to
// the next poll.
func (w *worker) overBudget(ctx context.Context, r record, task *coordv1.Task) (string, error) {
	holdsBack := func(stop spend.Stop) bool { return stop.TaskID == "" || stop.TaskID == task.GetId() }
	if i := slices.IndexFunc(w.overruns, holdsBack); i >= 0 {
		return w.overruns[i].String(), nil
	}

	stop, err := w.spend.Check(ctx, workspace.RepositoryOf(r.Tree.Path), r.ID, task.GetId())
	if err != nil || stop == (spend.Stop{}) {
		return "", err
	}
	w.overruns = append(w.overruns, stop)
	w.pollIn(budgetPoll)

	tell := func() error {
		return w.reportIncident(ctx, spend.Action, stop.String(), "Work waits, as "+stop.String()+".")
	}
	return stop.String(), w.spend.TellOnce(ctx, stop, tell)
}

// describeBudget returns the budget that has held the agent back in this poll, with the way on, or "".
func (w *worker) describeBudget() string {
	if len(w.overruns) == 0 {
		return ""
	}
	return w.overruns[0].String()
}
