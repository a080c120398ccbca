package crowd

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/torture/internal/check"
)

// An agent acts as an editor does, and starts another bridge whenever its own is
// killed. Only one goroutine at a time uses it.
type agent struct {
	crowd   *Crowd
	machine *testenv.Machine
	name    string
	role    string
	rand    *rand.Rand
	// approvals are the latest requests for approval by the agents of its role.
	approvals *recentIDs
	// cancelsCalls is true of only some agents, since a cancelled read excuses much in the checks.
	cancelsCalls bool
	// hasHooks is true of the agents that get most of their mail from hooks.
	hasHooks bool
	// roves is true of those whose machine is unlinked now and then.
	roves bool

	bridge    *bridge       // bridge is nil once it has died.
	calls     []*check.Call // calls are the agent's part of the journal.
	heldTasks []string      // heldTasks are the ids of the tasks that it believes it holds.
	tagCount  int
	// lastHookTook is how long its last hook ran, of those that it did not kill.
	lastHookTook time.Duration
}

func (a *agent) join(ctx context.Context) error {
	// No check needs this call, so it stays out of the journal.
	register := a.newRequest(check.Call{}, "register", object{"agentId": a.name, "role": a.role})
	if err := a.exchange(ctx, register); err != nil {
		return err
	}
	if register.Outcome != check.Done {
		return fmt.Errorf("register: %s: %s", register.Outcome, register.Text)
	}
	return nil
}

// work takes random steps until stop is closed.
func (a *agent) work(ctx context.Context, stop <-chan struct{}) error {
	for {
		select {
		case <-time.After(a.nextPause()):
		case <-stop:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := a.step(ctx); err != nil {
			return err
		}
	}
}

// nextPause returns the time until the next step. An agent whose bridge has died
// sometimes stays away for long enough to lose its reservations, or its tasks too.
func (a *agent) nextPause() time.Duration {
	const (
		losesTasks        = 35 * time.Second
		losesReservations = 6 * time.Second
		afterFailure      = 50 * time.Millisecond
	)
	percent := a.rand.IntN(100)
	lastCallFailed := len(a.calls) > 0 && a.calls[len(a.calls)-1].Outcome == check.Failed
	switch {
	case a.bridge == nil && percent < 2:
		return losesTasks
	case a.bridge == nil && percent < 10:
		return losesReservations
	case lastCallFailed:
		return afterFailure
	}
	return a.randomDuration(2 * time.Duration(a.crowd.thinkTime.Load()))
}

// randomDuration returns a time from zero to limit, both included.
func (a *agent) randomDuration(limit time.Duration) time.Duration {
	return time.Duration(a.rand.Int64N(int64(limit) + 1))
}

// oneIn is true once in n calls, on average.
func (a *agent) oneIn(n int) bool { return a.rand.IntN(n) == 0 }

// newTag returns a text that no other write has, by which the checker finds the write in the store.
func (a *agent) newTag() string {
	a.tagCount++
	return fmt.Sprintf("%s/%d", a.name, a.tagCount)
}

// do makes the requests concurrently, and records them in the journal.
func (a *agent) do(ctx context.Context, requests ...*request) error {
	trips := a.crowd.trips.Load()
	err := a.exchange(ctx, requests...)
	for _, r := range requests {
		a.record(r.Call, trips)
		if r.failedForFullDisk() {
			a.crowd.DiskFull.Add(1)
		}
	}
	return err
}

// record adds a call that has ended to the journal. TripsBefore is what [Crowd.trips] held when it began.
func (a *agent) record(call *check.Call, tripsBefore int64) {
	call.Apart = a.wasApart(tripsBefore)
	a.calls = append(a.calls, call)
	a.crowd.Calls.Add(1)
}

// exchange makes the requests through the agent's bridge. It is no error if the
// bridge is killed: the requests then stay unanswered.
func (a *agent) exchange(ctx context.Context, requests ...*request) error {
	if err := a.ensureBridge(ctx); err != nil {
		return err
	}
	err := a.bridge.exchange(ctx, requests)
	if errors.Is(err, errKilled) {
		a.bridge = nil
		return nil
	}
	return err
}

// ensureBridge starts a bridge if the agent has none, and tries again for as long
// as the new one is killed while it starts.
func (a *agent) ensureBridge(ctx context.Context) error {
	for a.bridge == nil {
		// The bridge outlives this call, and [Crowd.Leave] ends it.
		cmd := a.machine.Command(context.WithoutCancel(ctx),
			a.machine.Bin, "mcp", "--as", a.name, "--tools", "core,agent-coord,servers")
		cmd.Stderr = a.crowd.opts.Stderr
		started, err := startBridge(cmd, a.crowd.Now)
		if err != nil && !errors.Is(err, errKilled) {
			return err
		}
		a.bridge = started
	}
	return nil
}
