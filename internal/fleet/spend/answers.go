package spend

// This file keeps the answers of checks for a while, since every idle agent asks about the same task.

import (
	"maps"
	"sync"
	"time"

	"github.com/agentcoord/coord/internal/fleet/settings"
)

const (
	// overrunLife is how long an overrun is kept. With the same budgets, only the passing of the day ends one.
	overrunLife = time.Minute
	// allClearLife is how long it is kept that there is none. The meter is no quicker during a turn.
	allClearLife = 5 * time.Second
	// settleTime is how long after an agent's last hook its transcript has all of the turn.
	settleTime = 500 * time.Millisecond
)

type question struct {
	budgets settings.Budgets
	taskID  string
}

type answer struct {
	overrun Overrun
	askedAt time.Time
}

// holdsFor reports whether the answer is still right for an agent that was last active at that time.
func (a answer) holdsFor(lastActive time.Time) bool {
	if a.overrun != (Overrun{}) {
		return time.Since(a.askedAt) < overrunLife
	}
	return time.Since(a.askedAt) < allClearLife && a.askedAt.After(lastActive.Add(settleTime))
}

// answers is empty as its zero value.
type answers struct {
	// mu is held while an answer is found, so that those who ask meanwhile get the same.
	mu    sync.Mutex
	known map[question]answer
}

// get returns the known answer to a question if that still holds, and else that of find.
func (as *answers) get(q question, lastActive time.Time, find func() (Overrun, error)) (Overrun, error) {
	as.mu.Lock()
	defer as.mu.Unlock()
	if known := as.known[q]; known.holdsFor(lastActive) {
		return known.overrun, nil
	}

	askedAt := time.Now()
	overrun, err := find()
	if err != nil {
		return Overrun{}, err
	}
	if as.known == nil {
		as.known = map[question]answer{}
	}
	maps.DeleteFunc(as.known, func(_ question, old answer) bool { return time.Since(old.askedAt) > overrunLife })
	as.known[q] = answer{overrun: overrun, askedAt: askedAt}
	return overrun, nil
}
