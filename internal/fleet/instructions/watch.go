package instructions

import (
	"context"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/change"
)

// A branchWatch calls moved when a branch may have moved. It takes nothing from the system until it
// has a branch to watch, since most workspaces have no fleet.
type branchWatch struct {
	moved   func()
	watcher *change.Watcher
	watched map[change.Branch]bool
}

// set replaces the branches that are watched.
func (w *branchWatch) set(ctx context.Context, branches []change.Branch) (err error) {
	wanted := map[change.Branch]bool{}
	for _, branch := range branches {
		wanted[branch] = true
	}
	if maps.Equal(wanted, w.watched) {
		return nil
	}

	if w.watcher == nil {
		w.watcher, err = change.NewWatcher(ctx, func(change.Branch) { w.moved() })
		if err != nil {
			return err
		}
	}
	if err := w.watcher.Watch(slices.Collect(maps.Keys(wanted))); err != nil {
		return err
	}
	w.watched = wanted
	w.moved() // A branch may have moved between the look at it and the start of its watch.
	return nil
}
