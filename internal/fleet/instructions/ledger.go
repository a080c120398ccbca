// Package instructions keeps agents' context in step with the target, and knows what the author of a
// piece of work had been told.
//
// A [Follower] adds what has changed on a target to the snapshot of each worktree that lacks it, as
// incoming rows. From there on it is an ordinary change of context, which makes an agent stale.
// A [Ledger] records who has looked at such changes, and holds the work of those who have not.
package instructions

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/context/history"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/context/stale"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// busTimeout is how long a call about a baseline waits for a hub that may be away.
const busTimeout = 3 * time.Second

// Contexts is the part of the context service that this package needs.
type Contexts interface {
	snapshot.Getter

	// ScanCommit returns the context that a checkout of a commit would bring.
	ScanCommit(ctx context.Context, repo git.Runner, commit string) (*snapshot.Bundle, error)
	// SetIncoming replaces the incoming rows of a checkout.
	SetIncoming(checkout string, incoming snapshot.Bundle)
}

// LedgerOptions is what a [Ledger] needs from the daemon.
type LedgerOptions struct {
	Store     *store.Workspace // this machine's store, also when a hub is linked
	Authority drpc.Conn        // the bus: the daemon's own, or the hub's
	Contexts  Contexts
	Log       slog.Logger
}

// A Ledger knows what agents have been told. The zero value knows of no context, and holds nothing.
type Ledger struct {
	opts      LedgerOptions
	history   *history.History
	baselines coordv1.DRPCBaselineServiceClient
	// host is this machine's name, as a baseline has it.
	host string

	mu sync.Mutex
	// holds has, by an author's id and the id of a resource, the changes that hold its work.
	holds     map[string]map[string]hold
	onCatchUp []func()
}

var _ stale.Ledger = (*Ledger)(nil)

// A hold is a change to one instruction file that an author has yet to see.
type hold struct {
	change *coordv1.ResourceChange
	// hash is that of the file on the target. It is empty for one that was removed.
	hash string
}

// NewLedger returns the ledger in a store.
func NewLedger(opts LedgerOptions) *Ledger {
	host, _ := os.Hostname() // If this fails, baselines have an empty host too.
	return &Ledger{
		opts:      opts,
		history:   history.New(opts.Store),
		baselines: coordv1.NewDRPCBaselineServiceClient(opts.Authority),
		host:      host,
		holds:     map[string]map[string]hold{},
	}
}

func (l *Ledger) isZero() bool { return l.history == nil }

// Told returns the aggregate hash of what an agent has been told, and keeps that snapshot for good.
// It is empty if that is not known.
func (l *Ledger) Told(ctx context.Context, agentID, checkout string) string {
	if l.isZero() {
		return ""
	}
	hash, err := l.recordTold(ctx, agentID, checkout)
	if err != nil {
		l.opts.Log.Warn(ctx, "cannot record the context of work", slog.F("checkout", checkout), slog.Error(err))
	}
	return hash
}

func (l *Ledger) recordTold(ctx context.Context, agentID, checkout string) (hash string, _ error) {
	b := l.baselineOf(ctx, agentID)
	told, err := l.snapshotOf(ctx, b, checkout)
	if told == nil {
		return "", err
	}
	if err := l.history.Keep(ctx, told); err != nil {
		return "", err
	}

	known := instructionHashes(told)
	return told.GetAggregateHash(), updateRecord(ctx, l.opts.Store, agentID, func(r *record) {
		r.setEditor(b)
		maps.DeleteFunc(r.Missed, func(id, hash string) bool { return known[id] == hash })
	})
}

// baselineOf returns nil for a person, for an agent that has none on this machine, and while a hub is away.
func (l *Ledger) baselineOf(ctx context.Context, agentID string) *coordv1.Baseline {
	if agentID == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	resp, _ := l.baselines.GetBaseline(ctx, &coordv1.GetBaselineRequest{Caller: &coordv1.Caller{AgentId: agentID}})
	if b := resp.GetBaseline(); b.GetHash() != "" && b.GetHost() == l.host {
		return b
	}
	return nil
}

// snapshotOf returns the snapshot in a baseline. Failing that it returns what the checkout has on disk,
// or nil if that is not known either.
func (l *Ledger) snapshotOf(ctx context.Context, b *coordv1.Baseline, checkout string) (*coordv1.Snapshot, error) {
	if b != nil {
		if snap, err := l.history.Load(ctx, "", b.GetHash()); err == nil {
			return snap, nil
		}
	}
	if checkout == "" {
		return nil, nil
	}
	snap, err := snapshot.Fetch(ctx, l.opts.Contexts, &coordv1.GetSnapshotRequest{Checkout: checkout})
	if err != nil {
		return nil, err
	}
	return snapshot.WithoutIncoming(snap), nil
}

// OnDisk implements [stale.Ledger].
func (l *Ledger) OnDisk(ctx context.Context, checkout, hash string) (string, error) {
	snap, err := snapshot.Fetch(ctx, l.opts.Contexts, &coordv1.GetSnapshotRequest{Checkout: checkout, Ref: hash})
	if err != nil {
		return hash, nil //nolint:nilerr // The comparison reports a snapshot that has left the history.
	}
	onDisk := snapshot.WithoutIncoming(snap)
	if onDisk.GetAggregateHash() == snap.GetAggregateHash() {
		return hash, nil
	}
	// The checkout may never have had these rows alone, so the history need not know their hash.
	return onDisk.GetAggregateHash(), l.history.Keep(ctx, onDisk)
}

// CaughtUp implements [stale.Ledger].
func (l *Ledger) CaughtUp(ctx context.Context, b *coordv1.Baseline) ([]*coordv1.ResourceChange, error) {
	// Only authors have a record. What an agent saw before its first work is in that work's context.
	if _, exists, err := readRecord(ctx, l.opts.Store, b.GetAgentId()); !exists {
		return nil, err
	}
	snap, err := l.history.Load(ctx, "", b.GetHash())
	if err != nil {
		return nil, nil //nolint:nilerr // A snapshot that is not stored shows nobody anything.
	}
	seen := instructionHashes(snap)
	holds := l.takeHolds(b.GetAgentId())
	maps.DeleteFunc(holds, func(id string, h hold) bool { return seen[id] == h.hash })

	err = updateRecord(ctx, l.opts.Store, b.GetAgentId(), func(r *record) {
		r.setEditor(b)
		r.SeenContext = snap.GetAggregateHash()
		r.Seen = seen
		clear(r.Missed)
		for id, h := range holds {
			r.Shown[id] = h.hash
		}
	})
	if err != nil {
		return nil, err
	}
	l.announceCatchUp()
	return changesOf(holds), nil
}

func (l *Ledger) takeHolds(agentID string) map[string]hold {
	l.mu.Lock()
	defer l.mu.Unlock()
	holds := l.holds[agentID]
	delete(l.holds, agentID)
	return holds
}

func (l *Ledger) addHolds(agentID string, holds map[string]hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holds[agentID] == nil {
		l.holds[agentID] = map[string]hold{}
	}
	maps.Copy(l.holds[agentID], holds)
}

// OnCatchUp has fn called after an agent has looked at its changed context. Fn must not block.
func (l *Ledger) OnCatchUp(fn func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.onCatchUp = append(l.onCatchUp, fn)
}

func (l *Ledger) announceCatchUp() {
	l.mu.Lock()
	listeners := l.onCatchUp
	l.mu.Unlock()
	for _, fn := range listeners {
		fn()
	}
}

// instructionHashes returns, by id, the content hash of each instruction file of the repository that a
// reader of the snapshot knows.
func instructionHashes(snap *coordv1.Snapshot) map[string]string {
	hashes := map[string]string{}
	for _, r := range snapshot.ApplyIncoming(snap.GetResources()) {
		if r.GetKind() == snapshot.Instructions && r.GetPortable() {
			hashes[r.GetId()] = r.GetContentHash()
		}
	}
	return hashes
}

// launchDirOf returns the folder in which a baseline's editor started, relative to its checkout.
func launchDirOf(b *coordv1.Baseline) string {
	dir, _ := filepath.EvalSymlinks(b.GetLaunchDir()) // Without one, the editor started at the root.
	rel, err := filepath.Rel(b.GetCheckout(), dir)
	if err != nil || !filepath.IsLocal(rel) {
		return "."
	}
	return rel
}
