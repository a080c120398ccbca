// Package stale finds the agents on this machine that work from context which has changed
// since they started, and tells each of them once.
//
// Each agent has a baseline: the hash of the snapshot that it started from or last looked
// at, the hash that it was last told about, and a summary of what has changed. This package
// does the comparing. The baselines are stored on the bus, so that the roster shows who is
// stale through a hub too.
package stale

import (
	"context"
	"os"
	"sync"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// compareTimeout is the longest that a hook or a tool result waits for a comparison. What
	// an agent is not told this time, it is told the next.
	compareTimeout = 1200 * time.Millisecond
	// rescanTimeout is the part of that which a new scan of the checkout may take.
	rescanTimeout = compareTimeout / 2
)

// Contexts keeps the snapshots, and knows which variables each agent's editor has.
type Contexts interface {
	coordv1.DRPCContextServiceServer

	// HasEnvironment reports whether SetEnvironment has been called for an agent, and keeps that from expiring.
	HasEnvironment(ctx context.Context, agentID string) bool
	// SetEnvironment makes later snapshots and comparisons follow the variables of an agent's editor.
	SetEnvironment(ctx context.Context, agentID string, env editors.Environment)
}

// Options is what a [Service] needs from the daemon.
type Options struct {
	Contexts Contexts
	// Authority reaches the bus, whether that is in this daemon or on a hub.
	Authority drpc.Conn
	// Checkouts lists the roots of the workspace's checkouts, each main one before its worktrees.
	Checkouts func() []string
	Log       slog.Logger
}

// Service implements StaleService.
type Service struct {
	opts        Options
	baselines   coordv1.DRPCBaselineServiceClient
	ledger      Ledger
	onRefresh   func(context.Context)
	awaitAgents func(context.Context)
	// host is this machine's name, as a caller's origin has it.
	host string

	lifetime context.Context //nolint:containedctx // A watch outlives the call that starts it.
	watchers sync.WaitGroup

	// upToDate spares most calls a request to the bus.
	upToDate upToDateCache

	mu sync.Mutex
	// watched holds the checkouts that have a watcher.
	watched map[string]bool
	// offers holds, by agent id, the notices that were handed out and await confirmation.
	offers map[string]*receipt
	// subagentActive holds the ids of the agents in whose name a subagent is calling.
	subagentActive map[string]bool
}

var _ coordv1.DRPCStaleServiceServer = (*Service)(nil)

// New returns a service that watches checkouts until lifetime ends.
func New(lifetime context.Context, opts Options) *Service {
	host, _ := os.Hostname() // If this fails, origins have an empty host too.
	return &Service{
		opts:           opts,
		baselines:      coordv1.NewDRPCBaselineServiceClient(opts.Authority),
		ledger:         noLedger{},
		onRefresh:      func(context.Context) {},
		awaitAgents:    func(context.Context) {},
		host:           host,
		lifetime:       lifetime,
		upToDate:       upToDateCache{hashes: map[string]string{}},
		watched:        map[string]bool{},
		offers:         map[string]*receipt{},
		subagentActive: map[string]bool{},
	}
}

// SetSubagentActive says whether the calls in an agent's name are at present a subagent's.
// The agent never hears what that is told. So meanwhile it gets no notice, and a look at the
// context does not move its baseline.
func (s *Service) SetSubagentActive(agentID string, active bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if active {
		s.subagentActive[agentID] = true
	} else {
		delete(s.subagentActive, agentID)
	}
}

func (s *Service) isSubagentActive(agentID string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.subagentActive[agentID]
}

// currentHash returns the hash of a checkout's latest snapshot.
func (s *Service) currentHash(ctx context.Context, checkout string) (string, error) {
	got, err := s.opts.Contexts.GetSnapshot(ctx, &coordv1.GetSnapshotRequest{Checkout: checkout, HashesOnly: true})
	return got.GetSnapshot().GetAggregateHash(), err
}

// rescan brings a checkout's snapshot up to the present, if that is quick. If it is not,
// the snapshot that the file watcher keeps has to do.
func (s *Service) rescan(ctx context.Context, checkout string) {
	ctx, cancel := context.WithTimeout(ctx, rescanTimeout)
	defer cancel()
	_, _ = s.opts.Contexts.GetSnapshot(ctx, &coordv1.GetSnapshotRequest{Checkout: checkout, HashesOnly: true, Resync: true})
}
