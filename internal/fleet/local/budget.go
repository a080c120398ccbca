package local

// This file holds turns back once a budget of tokens is spent.

import (
	"context"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/fleet/spend"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// budgetPoll is the pause between looks at a budget that is spent. Nothing tells when it is raised.
const budgetPoll = 3 * time.Second

// overBudget returns why no turn may be started on a task, or "". It tells the person, and sees to
// the next poll.
func (w *worker) overBudget(ctx context.Context, r record, task *coordv1.Task) (string, error) {
	holdsBack := func(o spend.Overrun) bool { return o.TaskID == "" || o.TaskID == task.GetId() }
	if i := slices.IndexFunc(w.overruns, holdsBack); i >= 0 {
		return w.overruns[i].String(), nil
	}

	next := r.nextTurn(task.GetId())
	overrun, err := w.spend.Check(ctx, next)
	if err != nil || overrun == (spend.Overrun{}) {
		return "", err
	}
	w.overruns = append(w.overruns, overrun)
	w.watchBudget(ctx, next, overrun)

	tell := func() error {
		return w.reportIncident(ctx, spend.Action, overrun.String(), "Work waits, as "+overrun.String()+".")
	}
	return overrun.String(), w.spend.TellOnce(ctx, overrun, tell)
}

// nextTurn describes a turn on a task for the check of the budgets.
func (r record) nextTurn(taskID string) spend.Turn {
	return spend.Turn{AgentID: r.ID, Checkout: workspace.RepositoryOf(r.Tree.Path), TaskID: taskID, LastActive: r.LastHookAt}
}

// watchBudget has the worker woken when an overrun no longer holds a turn back.
func (w *worker) watchBudget(ctx context.Context, next spend.Turn, overrun spend.Overrun) {
	w.watches.want(ctx, "budget "+next.TaskID+" "+overrun.String(), func(ctx context.Context) {
		for retry.Sleep(ctx, budgetPoll) == nil {
			if now, _ := w.spend.Check(ctx, next); now != overrun { // The poll meets any error again.
				w.notify()
			}
		}
	})
}

// describeBudget returns the budget that has held the agent back in this poll, with the way on, or "".
func (w *worker) describeBudget() string {
	if len(w.overruns) == 0 {
		return ""
	}
	return w.overruns[0].String()
}
