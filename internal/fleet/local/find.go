package local

// This file finds an agent by its name.

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/seen"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// agentKey returns the form of a name that maps, rows, folders and branches use.
func agentKey(name string) string { return strings.ToLower(name) }

func (f *Fleet) all() []*agent {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.agents))
}

func (f *Fleet) find(name string) (*agent, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if a := f.agents[agentKey(name)]; a != nil {
		return a, nil
	}
	known := slices.Sorted(maps.Keys(f.agents))
	return nil, fleet.NotFoundError(name, names.DidYouMean(name, known))
}

// findOrLocate is [Fleet.find] that also knows a renamed agent by its name on the bus. Its error
// says where an agent is that only the bus knows.
func (f *Fleet) findOrLocate(ctx context.Context, name string) (*agent, error) {
	a, err := f.find(name)
	if err == nil {
		return a, nil
	}
	roster, _ := f.rosterByID(ctx)
	for id, entry := range roster {
		if names.Fold(entry.GetName()) != names.Fold(name) {
			continue
		}
		if renamed := f.findByID(id); renamed != nil {
			return renamed, nil
		}
		hint := "; it is on the bus, but this machine's fleet does not run it"
		if host := entry.GetHost(); host != "" && host != proc.Origin(os.Getenv).GetHost() {
			hint += fmt.Sprintf(": it works on %.64q", host)
		}
		return nil, fleet.NotFoundError(name, hint)
	}
	return nil, err
}

// findAndLock is [Fleet.lockNamed], but refuses a caller that saw the agent otherwise than it is by then.
func (b *backend) findAndLock(ctx context.Context, name string) (_ *agent, unlock func(), _ error) {
	a, unlock, err := b.lockNamed(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	if err := b.checkSeen(ctx, a); err != nil {
		unlock()
		return nil, nil, err
	}
	return a, unlock, nil
}

// checkSeen refuses a caller that saw an agent otherwise than it is now.
func (b *backend) checkSeen(ctx context.Context, a *agent) error {
	if !seen.IsStated(b.caller) {
		return nil
	}
	view := a.describeWithRoster(ctx)
	return seen.Check(b.caller, view.GetName(), view)
}

// lockNamed finds an agent, and returns it locked once nothing else is changing it.
func (f *Fleet) lockNamed(ctx context.Context, name string) (_ *agent, unlock func(), _ error) {
	a, err := f.findOrLocate(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	unlock, err = a.lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	if current, _ := f.find(a.record().Name); current != a {
		unlock()
		return nil, nil, fleet.NotFoundError(name, "; it has just been deleted")
	}
	return a, unlock, nil
}

// refuseIfChanging returns the error that refuse makes if the agent is being created or
// deleted. That can take minutes, so a call that would fail afterwards should not wait for the lock.
func (f *Fleet) refuseIfChanging(ctx context.Context, name string, refuse func(*coordv1.FleetAgent) error) error {
	a, err := f.findOrLocate(ctx, name)
	if err != nil {
		return err
	}
	switch view := a.describe(nil); view.GetStatus() {
	case fleet.Pending, fleet.Stopping, fleet.Deleting:
		return refuse(view)
	}
	return nil
}
