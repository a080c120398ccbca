package overview

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// refreshEvery catches what no commit announces, such as a heartbeat running out.
	refreshEvery = 2 * time.Second
	// driftEvery paces the comparison of all worktrees.
	driftEvery = 5 * time.Second
	// minPause follows each refresh. A slower refresh gets a pause of its own length, so that
	// a busy bus does not spend its time on viewers.
	minPause = 20 * time.Millisecond
)

// Watch calls show now, after each change on the bus, and at least every two
// seconds, until ctx ends or something fails.
func (s Source) Watch(ctx context.Context, show func(*coordv1.Overview) error) error {
	group, ctx := errgroup.WithContext(ctx)
	w := &watcher{Source: s, changed: newSignal(), backlog: newBacklog(s)}
	group.Go(func() error { return w.watchBus(ctx) })
	group.Go(func() error { return w.pollDrift(ctx) })
	group.Go(func() error { return w.backlog.follow(ctx, w.changed) })
	group.Go(func() error { return w.refreshLoop(ctx, show) })
	return group.Wait()
}

type watcher struct {
	Source

	changed   signal
	backlog   *backlog
	worktrees atomic.Pointer[[]*coordv1.Drift]
}

func (w *watcher) refreshLoop(ctx context.Context, show func(*coordv1.Overview) error) error {
	for {
		if err := w.changed.await(ctx); err != nil {
			return err
		}
		began := time.Now()
		o, err := w.fromBus(ctx, nil, w.backlog.list)
		if err != nil {
			return err
		}
		if worktrees := w.worktrees.Load(); worktrees != nil {
			o.Worktrees = *worktrees
		}
		if err := show(o); err != nil {
			return err
		}
		if err := retry.Sleep(ctx, max(minPause, time.Since(began))); err != nil {
			return err
		}
	}
}

func (w *watcher) watchBus(ctx context.Context) error {
	stream, err := coordv1.NewDRPCAgentServiceClient(w.Conn).WatchAgents(ctx, &coordv1.WatchAgentsRequest{})
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		w.changed.raise()
		w.backlog.changed.raise()
	}
}

// pollDrift runs apart from the rest, since a first scan of many worktrees is slow.
func (w *watcher) pollDrift(ctx context.Context) error {
	for {
		worktrees := w.drift(ctx)
		isFirst := w.worktrees.Swap(&worktrees) == nil
		if isFirst && len(worktrees) > 0 {
			w.changed.raise()
		}
		if err := retry.Sleep(ctx, driftEvery); err != nil {
			return err
		}
	}
}

// A signal says that something has changed since it was last awaited.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await returns once the signal is raised, or after [refreshEvery]. It fails if ctx ends.
func (s signal) await(ctx context.Context) error {
	select {
	case <-s:
	case <-time.After(refreshEvery):
	case <-ctx.Done():
	}
	return ctx.Err()
}
