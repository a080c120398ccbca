package conflicts

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/store"
)

// A tracker holds the records, and the notices that are on their way to agents.
type tracker struct {
	store *store.Workspace
	// editing is held from reading the records until their change is stored. So mu, which
	// every hook takes, is never held while the disk is written.
	editing sync.Mutex

	mu sync.Mutex
	// records is replaced, and never changed in place.
	records map[recordKey]record
	// due has the ids of the agents that have yet to be told of something.
	due map[string]bool
	// news is closed, and replaced, whenever a notice may have become due.
	news chan struct{}
	// offers has the notices that await confirmation, by agent id.
	offers map[string]*offer
	// subagentActive has the ids of the agents in whose name a subagent is calling.
	subagentActive map[string]bool
}

// An offer is a notice that has been handed to a hook or a bridge.
type offer struct {
	agentID string
	receipt string
	// records are the agent's that have untold paths.
	records map[recordKey]record
}

func openTracker(ctx context.Context, ws *store.Workspace) (*tracker, error) {
	t := &tracker{
		store:          ws,
		news:           make(chan struct{}),
		offers:         map[string]*offer{},
		subagentActive: map[string]bool{},
	}
	records, err := loadRecords(ctx, ws)
	t.publish(records)
	return t, err
}

// all returns the records, which the caller must not change.
func (t *tracker) all() map[recordKey]record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.records
}

// update takes in what a refresh has found.
func (t *tracker) update(ctx context.Context, f findings) error { return t.edit(ctx, f.applyTo) }

// edit replaces the records by what change makes of them, unless that cannot be stored.
func (t *tracker) edit(ctx context.Context, change func(map[recordKey]record) map[recordKey]record) error {
	t.editing.Lock()
	defer t.editing.Unlock()
	old := t.all()
	next := change(old)
	if maps.EqualFunc(old, next, record.equal) {
		return nil
	}
	if err := saveRecords(ctx, t.store, old, next); err != nil {
		return err
	}
	t.publish(next)
	return nil
}

func (t *tracker) publish(records map[recordKey]record) {
	due := map[string]bool{}
	for key, r := range records {
		if len(r.untold()) > 0 {
			due[key.agentID] = true
		}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.records = records
	t.due = due
	t.announceLocked()
}

func (t *tracker) announceLocked() {
	close(t.news)
	t.news = make(chan struct{})
}

// watch reports whether any notice is due, and returns a channel that is closed at the next news.
func (t *tracker) watch() (anyDue bool, news <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.due) > 0, t.news
}

func (t *tracker) setSubagentActive(agentID string, active bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case active:
		t.subagentActive[agentID] = true
	case t.subagentActive[agentID]:
		delete(t.subagentActive, agentID)
		if t.due[agentID] {
			t.announceLocked()
		}
	}
}

// openOffer returns what an agent has yet to be told, or nil. Its other hooks and tool calls get
// nothing until the client of ctx answers, hangs up or runs out of time.
func (t *tracker) openOffer(ctx context.Context, agentID string) *offer {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.due[agentID] || t.offers[agentID] != nil || t.subagentActive[agentID] {
		return nil
	}
	o := &offer{agentID: agentID, receipt: rand.Text(), records: map[recordKey]record{}}
	for key, r := range t.records {
		if key.agentID == agentID && len(r.untold()) > 0 {
			o.records[key] = r
		}
	}
	t.offers[agentID] = o

	stop := rpc.OnHangup(ctx, func() { t.closeOffer(o) })
	time.AfterFunc(rpc.ConfirmTimeout, func() {
		stop()
		t.closeOffer(o)
	})
	return o
}

// findOffer returns nil if no open offer has that receipt.
func (t *tracker) findOffer(receipt string) *offer {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range t.offers {
		if o.receipt == receipt {
			return o
		}
	}
	return nil
}

// closeOffer makes whatever an offer's agent has not been told due again.
func (t *tracker) closeOffer(o *offer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.offers[o.agentID] == o {
		delete(t.offers, o.agentID)
		t.announceLocked()
	}
}

// markTold records that an offer has reached its agent.
func (t *tracker) markTold(ctx context.Context, o *offer) error {
	return t.edit(ctx, func(old map[recordKey]record) map[recordKey]record {
		next := maps.Clone(old)
		for key, offered := range o.records {
			if r, stands := next[key]; stands {
				r.told = slices.Concat(r.told, common(r.untold(), offered.paths))
				slices.Sort(r.told)
				next[key] = r
			}
		}
		return next
	})
}
