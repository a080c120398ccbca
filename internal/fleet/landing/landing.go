// Package landing puts completed work on its target, as one checked commit for each task.
//
// A request becomes entries of a queue that is kept in this machine's store (plan.go, queue.go).
// One entry at a time for each target makes an attempt (attempt.go): it is merged, committed and
// checked, and then the branch moves (move.go). An attempt that does not land ends with a status
// that says who has to act, and the entry stays queued. Each status is passed on to the bus (report.go).
//
// The store holds only what was asked for, and the commit that a branch is about to move to.
// After a kill, all else is worked out again from git and the bus.
package landing

import (
	"context"
	"sync"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/instructions"
	"github.com/agentcoord/coord/internal/fleet/work"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// reconnectGrace is how long a new daemon leaves a waiting command to send its environment again.
	reconnectGrace = time.Second
	// maxBusPause is the longest pause between two calls to a hub that is away.
	maxBusPause = 10 * time.Second
)

// Options is what a [Service] needs from the daemon.
type Options struct {
	Workspace *workspace.Workspace
	Store     *store.Workspace // this machine's store, also when a hub is linked
	Trust     *trust.Store
	Authority drpc.Conn // the bus: the daemon's own, or the hub's
	Members   fleet.Members
	Worktrees Worktrees
	Checks    *check.Runner
	Ledger    Reviewer
	// WaiveNotice spares an author its notice of stale context. It can be left out.
	WaiveNotice func(ctx context.Context, agentID string) error
	// Env is the daemon's own environment. Git falls back on it, and a check or a signature never does.
	Env proc.Env
	// Hold keeps the daemon from exiting as idle, until release is called.
	Hold func() (release func())
	Log  slog.Logger
}

// Worktrees knows what the fleet's agents have. It is a [work.Service].
type Worktrees interface {
	Unlanded(ctx context.Context, member fleet.Member, env proc.Env) (work.Unlanded, error)
	SaveRest(ctx context.Context, member fleet.Member, env proc.Env) (*coordv1.Work, error)
}

// A Reviewer finds the instructions that an author has not seen. It is an [instructions.Ledger].
type Reviewer interface {
	Review(
		ctx context.Context, repo change.Repo, tip string, work *coordv1.Work, authorID string,
	) (instructions.Review, error)
}

// Service implements LandService, and runs the queue.
type Service struct {
	opts      Options
	tasks     coordv1.DRPCTaskServiceClient
	approvals coordv1.DRPCApprovalServiceClient
	// person is this machine and its user, as the bus knows them.
	person *coordv1.Origin

	// membership is held while entries join or leave the queue and the store. It is taken before mu.
	membership sync.Mutex

	mu sync.Mutex
	// queue has the entries in the order in which they are to land.
	queue []*entry
	// changed is closed and replaced whenever an entry changes.
	changed chan struct{}
	// awaited has the ids of the approvals that a goroutine waits for.
	awaited map[string]bool
	// completions are those that auto has yet to look at, and completed says that there are some.
	completions []completion
	completed   chan struct{}
}

// Open returns the service, with the queue that the last daemon left.
func Open(ctx context.Context, opts Options) (*Service, error) {
	s := &Service{
		opts:      opts,
		tasks:     coordv1.NewDRPCTaskServiceClient(opts.Authority),
		approvals: coordv1.NewDRPCApprovalServiceClient(opts.Authority),
		person:    proc.Origin(opts.Env.Get),
		changed:   make(chan struct{}),
		awaited:   map[string]bool{},
		completed: make(chan struct{}, 1),
	}
	records, err := loadRecords(ctx, opts.Store)
	for _, r := range records {
		s.queue = append(s.queue, restore(r))
	}
	return s, err
}

// Run works through the queue, and returns when ctx has ended and nothing is under way.
func (s *Service) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { s.landCompletions(ctx) })

	release := func() {}
	defer func() { release() }()
	for ctx.Err() == nil {
		next := s.dispatch(ctx, &workers)
		s.removeEnded(ctx)

		releasePrevious := release
		release = func() {}
		if next.pending {
			release = s.opts.Hold()
		}
		releasePrevious()

		var due <-chan time.Time
		if !next.due.IsZero() {
			due = time.After(time.Until(next.due))
		}
		select {
		case <-next.changed:
		case <-due:
		case <-ctx.Done():
		}
	}
	return nil
}

// ContextSeen has held work looked at again, since an agent has seen its changed context.
func (s *Service) ContextSeen() { s.wake(stateHeld) }

// wake makes the entries that have a state due.
func (s *Service) wake(state string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.queue {
		// An attempt that is under way may be about to end with that state.
		if e.status.state == state || e.running() {
			e.due = time.Now()
			e.woken = true
		}
	}
	s.announce()
}

// announce wakes all who wait for a change of the queue. The caller holds the lock.
func (s *Service) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// open returns a repository with the git of env or, if that is empty, of the daemon.
func (s *Service) open(ctx context.Context, env proc.Env, repository string) (change.Repo, error) {
	if len(env) == 0 {
		env = s.opts.Env
	}
	return change.Open(ctx, env, repository)
}
