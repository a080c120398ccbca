package agentcontext

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/history"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/dirwatch"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// work is what has to be done before a snapshot is current. Each value has the bits
// of those before it, so two requests are merged with a bitwise or.
type work = uint32

const (
	noWork       work = 0
	askProviders work = 0b001
	quickScan    work = 0b011
	fullScan     work = 0b111
)

// manager keeps one checkout's snapshot current.
type manager struct {
	service    *Service
	root       string
	historyKey string

	pending atomic.Uint32 // the work that has been asked for and not begun
	wake    chan struct{} // tells [manager.run] that there is some
	polling atomic.Bool   // some of the context cannot be watched
	latest  atomic.Pointer[version]
	done    chan struct{} // closed once the checkout is no longer watched

	// updateLock is held, by sending to it, while the snapshot is updated. It guards the
	// fields below, and is a channel so that waiting for it can be canceled.
	updateLock chan struct{}
	lastScan   *scan.Result
	// environmentKeys are those of the environments that lastScan knew.
	environmentKeys []string
	provided        map[int][]snapshot.Row // the last good answer of each provider, by its index
	watcher         *dirwatch.Watcher
	closed          bool
}

// version is a published snapshot, which nothing changes any more.
type version struct {
	*coordv1.Snapshot

	// replaced is closed once another is published. That may have the same hashes.
	replaced chan struct{}
}

func newManager(s *Service, root, historyKey string) *manager {
	m := &manager{
		service:    s,
		root:       root,
		historyKey: historyKey,
		wake:       make(chan struct{}, 1),
		done:       make(chan struct{}),
		updateLock: make(chan struct{}, 1),
		provided:   map[int][]snapshot.Row{},
	}
	m.pending.Store(fullScan)
	return m
}

// schedule has work done soon, and in any case before the next answer.
func (m *manager) schedule(w work) {
	m.pending.Or(w)
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// refresh returns the snapshot once w and all pending work is done. That makes
// it a barrier: whoever takes w from pending starts on it after this call began.
// Calls that queue behind one scan share the next.
func (m *manager) refresh(ctx context.Context, w work) (*version, error) {
	m.pending.Or(w)
	select {
	case m.updateLock <- struct{}{}:
		defer func() { <-m.updateLock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	if taken := m.pending.Swap(noWork); taken != noWork {
		if err := m.update(ctx, taken); err != nil {
			m.schedule(taken)
			return nil, err
		}
	}
	return m.latest.Load(), nil
}

// update does the work, saves the resulting snapshot in the history, and publishes it.
func (m *manager) update(ctx context.Context, w work) error {
	if w != askProviders {
		sources, err := m.service.storedSources(ctx)
		if err != nil {
			return err
		}
		environments := m.service.environments.all()
		result, err := scan.Scan(ctx, scan.Request{
			Checkout:     m.root,
			Home:         m.service.opts.Home,
			Sources:      sources,
			Environments: environments,
			Previous:     m.lastScan,
			Quick:        w != fullScan,
		})
		if err != nil {
			return err
		}
		defer result.DropContent()
		m.lastScan = result
		m.environmentKeys = keysOf(environments)
		m.updateWatches(ctx)
	}

	incoming, err := m.incomingRows(ctx)
	if err != nil {
		return err
	}
	snap, content := m.buildSnapshot(ctx, incoming)
	if err := m.service.history.Save(ctx, m.historyKey, snap, content); err != nil {
		return err
	}
	previous := m.latest.Swap(&version{Snapshot: snap, replaced: make(chan struct{})})
	if previous != nil {
		close(previous.replaced)
	}
	return nil
}

// buildSnapshot makes a snapshot of the latest scan, the providers' rows and the incoming ones. The
// function that it returns gives the content that belongs to a hash in those rows.
func (m *manager) buildSnapshot(ctx context.Context, incoming snapshot.Bundle) (*coordv1.Snapshot, history.ContentFunc) {
	providerWarnings := m.callProviders(ctx, m.lastScan.Configs)
	rows := slices.Concat(m.lastScan.Rows, incoming.Rows)
	providedContent := map[string][]byte{}
	maps.Copy(providedContent, incoming.Contents)
	for i := range len(m.provided) {
		for _, row := range m.provided[i] {
			rows = append(rows, row.Resource)
			if row.Content != nil {
				providedContent[row.ContentHash] = row.Content
			}
		}
	}

	snap := snapshot.New(rows)
	snap.Search = loadrules.Edition
	snap.Environments = m.environmentKeys
	snap.Checkout = strings.ToValidUTF8(m.root, "\ufffd")
	snap.Error = snapshot.Clip(strings.Join(slices.Concat(m.lastScan.Warnings, providerWarnings), "; "))
	return snap, func(hash string) ([]byte, bool) {
		if content, ok := providedContent[hash]; ok {
			return content, true
		}
		return m.lastScan.Content(hash)
	}
}

// callProviders renews m.provided. A provider that fails keeps its rows, and gives a warning.
func (m *manager) callProviders(ctx context.Context, configs []snapshot.Config) (warnings []string) {
	m.service.mu.Lock()
	providers := m.service.providers
	m.service.mu.Unlock()

	for i, provide := range providers {
		rows, err := provide(ctx, m.root, configs)
		if err != nil {
			warnings = append(warnings, err.Error())
			rows = m.provided[i]
		}
		m.provided[i] = rows
	}
	return warnings
}
