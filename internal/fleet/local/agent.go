package local

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// The states in the roster of an editor that is in the middle of a turn.
const (
	rosterWorking = "working"
	rosterWaiting = "waiting" // It waits for a person.
)

// An agent is one member of the fleet.
type agent struct {
	*Fleet

	supervisorDir string
	// cancelCreate ends the call that creates the agent. It is nil if an earlier daemon made the agent.
	cancelCreate context.CancelCauseFunc
	// operation is the lock of [agent.lock]. It is a channel so that a wait for it can be canceled.
	operation chan struct{}
	// changed holds a value when the worker has something new to look at.
	changed chan struct{}
	// command is what it was last launched with. It is guarded by [agent.lock].
	command rememberedCommand
	// saveMu keeps an older record from being stored after a newer one.
	saveMu sync.Mutex

	// mu guards the fields below. It is never held while waiting, so hooks and lists go on
	// during a long operation.
	mu           sync.Mutex
	rec          record
	dirty        bool   // rec is newer than the store
	waitReason   string // why the worker cannot go on
	isOverBudget bool   // that is a budget of tokens
	hasWorker    bool
	quotations   quotations
}

func (f *Fleet) newAgent(r record) *agent {
	return &agent{
		Fleet:         f,
		supervisorDir: filepath.Join(supervisorRoot(f.opts.Workspace), agentKey(r.Name)),
		operation:     make(chan struct{}, 1),
		changed:       make(chan struct{}, 1),
		rec:           r,
	}
}

// lock waits until neither a request nor the worker acts on the agent.
func (a *agent) lock(ctx context.Context) (unlock func(), err error) {
	select {
	case a.operation <- struct{}{}:
		return func() { <-a.operation }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// record returns a copy of the agent's record.
func (a *agent) record() record {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.rec
}

// update changes the record and stores it, even if ctx has ended. Whoever changes
// the turn or the stage holds [agent.lock].
func (a *agent) update(ctx context.Context, change func(*record)) error {
	defer a.membersChanged()
	a.saveMu.Lock()
	defer a.saveMu.Unlock()

	a.mu.Lock()
	change(&a.rec)
	r := a.rec
	a.dirty = false
	a.mu.Unlock()

	return saveRecord(context.WithoutCancel(ctx), a.opts.Store, r)
}

// flush stores what hooks have changed in the record. The caller holds [agent.lock].
func (a *agent) flush(ctx context.Context) error {
	a.mu.Lock()
	dirty := a.dirty
	a.mu.Unlock()
	if !dirty {
		return nil
	}
	return a.update(ctx, func(*record) {})
}

// notify ends the worker's pause, if there is a worker. It does not block.
func (a *agent) notify() {
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

// rosterEntry returns the agent as the bus knows it, or nil.
func (a *agent) rosterEntry(ctx context.Context) (*coordv1.Agent, error) {
	roster, err := a.rosterByID(ctx)
	return roster[a.record().ID], err
}

// rosterName returns the agent's name on the bus, where it may have been renamed. If that
// cannot be found, it returns its name in the fleet.
func (a *agent) rosterName(ctx context.Context) (string, error) {
	entry, err := a.rosterEntry(ctx)
	return cmp.Or(entry.GetName(), a.record().Name), err
}

// isInTurn reports whether the bus has an agent's editor in the middle of a turn.
func isInTurn(entry *coordv1.Agent) bool {
	return entry.GetState() == rosterWorking || entry.GetState() == rosterWaiting
}
