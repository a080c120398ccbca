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

// An Overrun is why no turn may start. The zero value is none.
type Overrun struct {
	// TaskID is the task that it holds back. It is empty if it holds back all.
	TaskID string
	// Reason is a clause that stays the same for as long as the overrun lasts.
	Reason string
	// Remedy is the clause that tells the person how to go on.
	Remedy string
}

func (s Overrun) String() string { return s.Reason + "; " + s.Remedy }

// A Turn is one that an agent is about to start.
type Turn struct {
	AgentID  string
	Checkout string
	TaskID   string
	// LastActive is when the agent's editor last fired a hook.
	LastActive time.Time
}

// Check returns what keeps an agent from starting a turn on a task, by the budgets of the
// repository that its checkout belongs to. It is cheap to repeat.
func (s *Service) Check(ctx context.Context, turn Turn) (Overrun, error) {
	budgets, err := settings.ReadBudgets(ctx, turn.Checkout)
	if err != nil {
		overrun := Overrun{Reason: fmt.Sprintf("the token budgets cannot be read (%v)", err), Remedy: "mend that file"}
		return overrun, ctx.Err()
	}
	if budgets == (settings.Budgets{}) {
		return Overrun{}, nil
	}

	q := question{budgets: budgets, taskID: turn.TaskID}
	return s.answers.get(q, turn.LastActive, func() (Overrun, error) { return s.findOverrun(ctx, budgets, turn) })
}

// findOverrun counts what the agent has used so far, and asks the bus for the sums.
func (s *Service) findOverrun(ctx context.Context, budgets settings.Budgets, turn Turn) (Overrun, error) {
	catchUpCtx, cancel := context.WithTimeout(ctx, maxAgentCatchUp)
	defer cancel()
	s.meter.CatchUpWith(catchUpCtx, turn.AgentID) // What it cannot count shows in GetUsage.

	resp, err := s.usage.ListOverruns(ctx, &coordv1.ListOverrunsRequest{
		MaxDailyTokens: budgets.Daily,
		MaxTaskTokens:  budgets.Task,
		TaskId:         turn.TaskID,
	})
	if err != nil || len(resp.GetOverruns()) == 0 {
		return Overrun{}, err
	}
	return overrunOf(resp.GetOverruns()[0]), nil
}

func overrunOf(o *coordv1.Overrun) Overrun {
	budget := humanize.Comma(o.GetBudget())
	if o.GetTaskId() == "" {
		return Overrun{
			Reason: fmt.Sprintf("the daily budget of %s tokens is spent", budget),
			Remedy: "raise max_daily_tokens in the main checkout's " + settings.FileName +
				", or wait until the last 24 hours are under it",
		}
	}
	return Overrun{
		TaskID: o.GetTaskId(),
		Reason: fmt.Sprintf("task %.8s has spent its budget of %s tokens", o.GetTaskId(), budget),
		Remedy: fmt.Sprintf("raise max_task_tokens in the main checkout's %s, or run `coord task cancel %.8s`",
			settings.FileName, o.GetTaskId()),
	}
}
