package tasks

// This file says why no agent is going to take a task that is ready.

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/incidents"
	"github.com/agentcoord/coord/internal/store"
)

const (
	// dispatchTime is how long the fleet may take to hand a task to an idle agent. After that, the
	// agent has a reason that only its machine knows, such as a token budget.
	dispatchTime = 30 * time.Second
	// maxObstacles is how many agents a reason names.
	maxObstacles = 3
)

// takers finds who could take tasks. It keeps what it reads, so a list asks about each agent only once.
type takers struct {
	q        store.Querier
	byQueue  map[identity.Queue][]*identity.Agent
	standing map[string]standing // by the agent's id
}

// A standing is what matters of an agent for any task.
type standing struct {
	// state includes what only the agent's machine sees, such as a dialog.
	state    string
	isPaused bool
	hasTask  bool
}

func newTakers(q store.Querier) *takers {
	return &takers{q: q, byQueue: map[identity.Queue][]*identity.Agent{}, standing: map[string]standing{}}
}

// whyNone returns why nobody is going to take t, and what to do. It returns "" if t is not
// pending, or if an agent that fits it is free or only busy.
func (ts *takers) whyNone(t *task) (string, error) {
	if t.Status != pending || t.hasEnded() || t.queue == identity.People {
		return "", nil
	}
	readers, err := ts.readers(t.queue)
	if err != nil {
		return "", err
	}

	var obstacles []string
	for _, a := range readers {
		s, err := ts.standingOf(a)
		if err != nil {
			return "", err
		}
		// Nothing tells an agent outside the fleet of a task for anyone. One that has a task may claim another.
		if t.queue == identity.Anyone && !a.InFleet && !s.hasTask {
			continue
		}
		obstacle := t.obstacleOf(a, s, readers)
		if obstacle == "" {
			return "", nil
		}
		obstacles = append(obstacles, a.Name+" "+obstacle)
	}
	return t.describeObstacles(obstacles), nil
}

// obstacleOf returns what keeps an agent from taking t, as the rest of a sentence that starts with the agent, or "".
func (t *task) obstacleOf(a *identity.Agent, s standing, readers []*identity.Agent) string {
	if a.Person {
		return ""
	}
	now := time.Now().UnixMilli()
	o := offer{placement: t.placement, queue: t.queue, senderID: t.senderID}
	misfit := o.misfit(a, readers)
	// A fleet agent that waits for its first task makes no calls, and its machine reports its end.
	isGone := !a.Present(now) && (!a.InFleet || a.LeftAt != 0)

	switch {
	case misfit != "" && (a.InFleet || o.wasDeclinedBy(a.ID)):
		return misfit
	case a.InFleet && (isGone || s.state == identity.Gone):
		return "is not running"
	case isGone:
		return "is gone"
	case s.isPaused:
		return "is paused"
	case s.state == identity.Limited:
		return "is limited"
	case s.state == identity.Waiting:
		return "waits for a person"
	case a.InFleet && s.state == identity.Idle && !s.hasTask && now-t.UpdatedAt > dispatchTime.Milliseconds():
		return "has not been handed it (see `coord fleet list`)"
	}
	return ""
}

// describeObstacles joins what keeps each agent from t, and adds the way out.
func (t *task) describeObstacles(obstacles []string) string {
	switch {
	case len(obstacles) == 0 && t.queue == identity.Anyone:
		return "the fleet has no agent; create one with `coord fleet create NAME`, or have an agent claim it"
	case len(obstacles) == 0:
		return fmt.Sprintf("no agent has the name or role %q; create one with `coord fleet create`, or cancel it", t.Target)
	}
	if more := len(obstacles) - maxObstacles; more > 0 {
		obstacles = append(slices.Clip(obstacles[:maxObstacles]), fmt.Sprintf("and %d more cannot take it", more))
	}
	reason := strings.Join(obstacles, ", ")
	if t.placement.declinedIDs != "" {
		reason += fmt.Sprintf("; cancel it, or offer it again with `coord task update %.8s NOTE`", t.Id)
	}
	return reason
}

// readers returns the agents that serve a queue.
func (ts *takers) readers(queue identity.Queue) (readers []*identity.Agent, err error) {
	if known, ok := ts.byQueue[queue]; ok {
		return known, nil
	}
	if queue == identity.Anyone {
		readers, err = identity.Roster(ts.q)
	} else {
		readers, err = identity.QueueReaders(ts.q, queue)
	}
	ts.byQueue[queue] = readers
	return readers, err
}

func (ts *takers) standingOf(a *identity.Agent) (standing, error) {
	if known, ok := ts.standing[a.ID]; ok {
		return known, nil
	}
	pausedBy, err := identity.PausedBy(ts.q, a.ID)
	if err != nil {
		return standing{}, err
	}
	_, state, err := incidents.TroubleOf(ts.q, a, a.State())
	if err != nil {
		return standing{}, err
	}
	row := ts.q.Row(`SELECT EXISTS (SELECT 1 FROM tasks WHERE ws = $1 `+whereHeld+` AND status = 'in_progress')`, a.ID)
	hasTask, err := store.Value[bool](row)
	ts.standing[a.ID] = standing{state: state, isPaused: pausedBy != "", hasTask: hasTask}
	return ts.standing[a.ID], err
}
