package spend

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/agentcoord/coord/internal/fleet/settings"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxAgentCatchUp is how long a turn waits for its agent's last one to be counted.
const maxAgentCatchUp = 2 * time.Second

// A Stop is why no turn may start. The zero value is none.
type Stop struct {
	// TaskID is the task that it holds back. It is empty if it holds back all.
	TaskID string
	// Reason is a clause that stays the same for as long as the stop lasts.
	Reason string
	// Remedy is the clause that tells the person how to go on.
	Remedy string
}

func (s Stop) String() string { return s.Reason + "; " + s.Remedy }

// Check returns what keeps an agent from starting a turn on a task, by the budgets of the
// repository that its checkout belongs to.
func (s *Service) Check(ctx context.Context, checkout, agentID, taskID string) (Stop, error) {
	budgets, err := settings.ReadBudgets(ctx, checkout)
	if err != nil {
		stop := Stop{Reason: fmt.Sprintf("the token budgets cannot be read (%v)", err), Remedy: "mend that file"}
		return stop, ctx.Err()
	}
	if budgets == (settings.Budgets{}) {
		return Stop{}, nil
	}

	catchUpCtx, cancel := context.WithTimeout(ctx, maxAgentCatchUp)
	defer cancel()
	s.meter.CatchUpWith(catchUpCtx, agentID) // What it cannot count shows in GetUsage.

	resp, err := s.usage.ListOverruns(ctx, &coordv1.ListOverrunsRequest{
		MaxDailyTokens: budgets.Daily,
		MaxTaskTokens:  budgets.Task,
		TaskId:         taskID,
	})
	if err != nil || len(resp.GetOverruns()) == 0 {
		return Stop{}, err
	}
	return stopFor(resp.GetOverruns()[0]), nil
}

func stopFor(o *coordv1.Overrun) Stop {
	budget := humanize.Comma(o.GetBudget())
	if o.GetTaskId() == "" {
		return Stop{
			Reason: fmt.Sprintf("the daily budget of %s tokens is spent", budget),
			Remedy: "raise max_daily_tokens in the main checkout's " + settings.FileName +
				", or wait until the last 24 hours are under it",
		}
	}
	return Stop{
		TaskID: o.GetTaskId(),
		Reason: fmt.Sprintf("task %.8s has spent its budget of %s tokens", o.GetTaskId(), budget),
		Remedy: fmt.Sprintf("raise max_task_tokens in the main checkout's %s, or run `coord task cancel %.8s`",
			settings.FileName, o.GetTaskId()),
	}
}
