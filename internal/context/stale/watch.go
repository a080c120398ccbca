package stale

import (
	"context"
	"errors"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// This file keeps the baselines' summaries up to date without any call from their agents, so
// that the roster shows who is stale.

// retryDelay is the pause after a comparison that failed, or that waits for a rebase to end.
const retryDelay = time.Second

// Run returns once ctx has ended and all watchers have too. Ctx has to be the lifetime that
// [New] was given.
func (s *Service) Run(ctx context.Context) error {
	<-ctx.Done()

	// A watcher starts under the lock, and only within the lifetime. So none starts after this.
	s.mu.Lock()
	clear(s.watched)
	s.mu.Unlock()

	s.watchers.Wait()
	return nil
}

// Watch compares the baselines of a checkout's agents at each of its snapshots from now on.
func (s *Service) Watch(checkout string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched[checkout] || s.lifetime.Err() != nil {
		return
	}
	s.watched[checkout] = true

	s.watchers.Go(func() {
		req := &coordv1.WatchSnapshotsRequest{Checkout: checkout}
		err := s.opts.Contexts.WatchSnapshots(req, watcher{service: s, checkout: checkout})
		s.opts.Log.Debug(s.lifetime, "checkout no longer watched", slog.F("checkout", checkout), slog.Error(err))

		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watched, checkout)
	})
}

// watcher stands in for the stream of WatchSnapshots, so that the context service calls it
// directly. Of a stream, that service uses only Context and Send.
type watcher struct {
	drpc.Stream

	service  *Service
	checkout string
}

func (w watcher) Context() context.Context { return w.service.lifetime }

// Send is called for each new snapshot, and returns once the baselines reflect it.
func (w watcher) Send(*coordv1.WatchSnapshotsResponse) error {
	ctx := w.Context()
	for {
		c, err := w.service.refresh(ctx, w.checkout)
		if err == nil && !c.postponed {
			return nil
		}
		if err := retry.Sleep(ctx, retryDelay); err != nil {
			return err
		}
	}
}

// OnRefresh has fn called at the start of RefreshStale, so that the baselines which fn makes are
// compared too. Call it before the service gets its first request.
func (s *Service) OnRefresh(fn func(context.Context)) { s.onRefresh = fn }

// UseAwaitAgents has RefreshStale wait for fn first, since only agents that are present are
// compared. Call it before the service gets its first request.
func (s *Service) UseAwaitAgents(fn func(context.Context)) { s.awaitAgents = fn }

// RefreshStale implements [coordv1.DRPCStaleServiceServer].
func (s *Service) RefreshStale(ctx context.Context, _ *coordv1.RefreshStaleRequest) (*coordv1.RefreshStaleResponse, error) {
	s.awaitAgents(ctx)
	prepareCtx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	s.onRefresh(prepareCtx)

	c, err := s.refresh(ctx, "")
	return &coordv1.RefreshStaleResponse{Changed: c.summaries}, err
}

// refresh compares the baselines in one checkout or, if that is empty, in all on this machine.
// The latter is asked for by a person, who may have saved a file this instant, so it scans each
// checkout first. A failure for one agent does not keep the others from being compared.
func (s *Service) refresh(ctx context.Context, checkout string) (*comparison, error) {
	c := s.newComparison()
	list, err := s.baselines.ListBaselines(ctx, &coordv1.ListBaselinesRequest{Host: s.host})
	if err != nil {
		return c, err
	}
	if checkout == "" {
		c.rescanAll(ctx, list.GetBaselines())
	}

	compare := func(b *coordv1.Baseline) error {
		if !isStored(b) {
			return nil
		}
		_, err := c.compare(ctx, b)
		return err
	}
	for _, listed := range list.GetBaselines() {
		if checkout == "" || listed.GetCheckout() == checkout {
			updateErr := s.updateBaseline(ctx, &coordv1.Caller{AgentId: listed.GetAgentId()}, compare)
			err = errors.Join(err, updateErr)
		}
	}
	return c, err
}
