package night

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/torture/internal/check/landcheck"
	"github.com/agentcoord/coord/torture/internal/job"
)

const (
	// answerPause is the least time between two things that the person does for one task.
	answerPause = 5 * time.Second
	// maxWait is how long the person waits for a check or a landing, which then goes on without them.
	maxWait = 2 * time.Second
	// restarts names the count of restarted fleets.
	restarts = "the person restarted agents"
)

// A person sends the jobs, and does what coord or git asks of them and no more. So work that coord
// has forgotten stays where it is, for the checker to find.
type person struct {
	*Night

	rand    *rand.Rand
	batches [][]job.Job // batches have yet to be sent.
	// answered has the time at which the person last did something for a task.
	answered map[string]time.Time
	// locks are those that the repository had at the last look.
	locks map[string]lock
}

// look deals with all that waits for the person.
func (p *person) look(ctx context.Context, tasks landcheck.Tasks) error {
	p.restartAgents(ctx)
	for _, t := range tasks {
		what, args := answerTo(t)
		if what != "" && time.Since(p.answered[t.ID]) > answerPause {
			p.answered[t.ID] = time.Now()
			p.note(what, t)
			waitCtx, stopWaiting := context.WithTimeout(ctx, maxWait)
			p.run(waitCtx, args...)
			stopWaiting()
		}
	}
	return p.removeStaleLocks(ctx)
}

// answerTo returns the command that a task waits for, if any, and the name under which that is counted.
func answerTo(t landcheck.Task) (what string, args []string) {
	switch {
	case t.Status == "failed":
		return "the person retried a task", []string{"task", "retry", t.ID}
	case t.Status == "blocked" && t.IsHeld:
		return "the person released a blocked task", []string{"task", "release", t.ID, "--force"}
	case t.Status == "in_progress" && t.Check == "needs_person":
		return "the person checked a task again", []string{"task", "done", t.ID}
	case t.Landing == "waiting" && strings.Contains(t.LandingReason, "`coord land "):
		return "the person landed a task", []string{"land", t.ID}
	}
	return "", nil
}

func (p *person) restartAgents(ctx context.Context) {
	type agent struct{ Name, Status string }
	var fleet struct{ Agents []agent }
	if err := p.Machine.JSON(ctx, &fleet, "fleet", "list"); err != nil {
		p.log.Printf("person: %v", err)
	}
	if slices.ContainsFunc(fleet.Agents, func(a agent) bool { return a.Status == "stopped" || a.Status == "failed" }) {
		p.note(restarts, fleet.Agents)
		p.run(ctx, "fleet", "restart", "--all")
	}
}

// run runs a command of coord. If a fault makes that fail, a later look brings it again.
func (p *person) run(ctx context.Context, args ...string) {
	if err := p.Machine.Coord(ctx, args...); err != nil {
		p.log.Printf("person: %v", err)
	}
}
