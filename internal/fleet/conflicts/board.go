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

// A board holds the records, and the notices that are on their way to agents.
type board struct {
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

func openBoard(ctx context.Context, ws *store.Workspace) (*board, error) {
	b := &board{
		store:          ws,
		news:           make(chan struct{}),
		offers:         map[string]*offer{},
		subagentActive: map[string]bool{},
	}
	records, err := loadRecords(ctx, ws)
	b.publish(records)
	return b, err
}

// all returns the records, which the caller must not change.
func (b *board) all() map[recordKey]record {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.records
}

// update takes in what a look has found.
func (b *board) update(ctx context.Context, f findings) error { return b.edit(ctx, f.applyTo) }

// edit replaces the records by what change makes of them, unless that cannot be stored.
func (b *board) edit(ctx context.Context, change func(map[recordKey]record) map[recordKey]record) error {
	b.editing.Lock()
	defer b.editing.Unlock()
	old := b.all()
	next := change(old)
	if maps.EqualFunc(old, next, record.equal) {
		return nil
	}
	if err := saveRecords(ctx, b.store, old, next); err != nil {
		return err
	}
	b.publish(next)
	return nil
}

func (b *board) publish(records map[recordKey]record) {
	due := map[string]bool{}
	for key, r := range records {
		if len(r.untold()) > 0 {
			due[key.agentID] = true
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.records = records
	b.due = due
	b.announceLocked()
}

func (b *board) announceLocked() {
	close(b.news)
	b.news = make(chan struct{})
}

// watch reports whether any notice is due, and returns a channel that is closed at the next news.
func (b *board) watch() (anyDue bool, news <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.due) > 0, b.news
}

func (b *board) setSubagentActive(agentID string, active bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case active:
		b.subagentActive[agentID] = true
	case b.subagentActive[agentID]:
		delete(b.subagentActive, agentID)
		if b.due[agentID] {
			b.announceLocked()
		}
	}
}

// openOffer returns what an agent has yet to be told, or nil. Its other hooks and tool calls get
// nothing until the client of ctx answers, hangs up or runs out of time.
func (b *board) openOffer(ctx context.Context, agentID string) *offer {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.due[agentID] || b.offers[agentID] != nil || b.subagentActive[agentID] {
		return nil
	}
	o := &offer{agentID: agentID, receipt: rand.Text(), records: map[recordKey]record{}}
	for key, r := range b.records {
		if key.agentID == agentID && len(r.untold()) > 0 {
			o.records[key] = r
		}
	}
	b.offers[agentID] = o

	stop := rpc.OnHangup(ctx, func() { b.closeOffer(o) })
	time.AfterFunc(rpc.ConfirmTimeout, func() {
		stop()
		b.closeOffer(o)
	})
	return o
}

// findOffer returns nil if no open offer has that receipt.
func (b *board) findOffer(receipt string) *offer {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, o := range b.offers {
		if o.receipt == receipt {
			return o
		}
	}
	return nil
}

// closeOffer makes whatever an offer's agent has not been told due again.
func (b *board) closeOffer(o *offer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.offers[o.agentID] == o {
		delete(b.offers, o.agentID)
		b.announceLocked()
	}
}

// markTold records that an offer has reached its agent.
func (b *board) markTold(ctx context.Context, o *offer) error {
	return b.edit(ctx, func(old map[recordKey]record) map[recordKey]record {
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
