package mcpbridge

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A conflictWatcher knows whether any agent has yet to be told of a conflict, so that most
// calls need no RPC to find that theirs has not.
type conflictWatcher struct {
	start sync.Once
	// latest is nil while there is no stream from the daemon.
	latest atomic.Pointer[coordv1.WatchConflictNoticesResponse]
}

// takeConflictNotices returns what the agent has yet to be told of conflicts. While the daemon's
// news arrives, each session asks at most once for each piece of it.
func (c *call) takeConflictNotices(ctx context.Context) []string {
	c.watchConflicts()
	news := c.conflictNews.latest.Load()
	isQuiet := news != nil && (!news.GetAnyDue() || news == c.session.askedForConflicts.Load())
	if isQuiet || ctx.Err() != nil {
		return nil
	}

	l := c.openLease(ctx)
	// The call's cancellation must not cut this short, or the receipt would be lost.
	resp, err := c.conflicts.TakeConflictNotice(c.lifetime, &coordv1.TakeConflictNoticeRequest{Caller: c.caller()})
	if resp.GetNotice() == "" {
		if err == nil {
			c.session.askedForConflicts.Store(news)
		}
		l.close()
		return nil
	}
	l.settleAfterReply(func(ctx context.Context, written bool) error {
		req := &coordv1.SettleConflictNoticeRequest{Receipt: resp.GetReceipt(), Written: written}
		_, err := c.conflicts.SettleConflictNotice(ctx, req)
		return err
	})
	return []string{resp.GetNotice()}
}

// watchConflicts starts the watcher, unless it runs. It outlasts restarts of the daemon.
func (b *Bridge) watchConflicts() {
	b.conflictNews.start.Do(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.startWorker(func(ctx context.Context) {
			// It fails only when the bridge closes.
			_ = retry.Until(ctx, maxRetryDelay, func() error { return b.receiveConflictNews(ctx) })
		})
	})
}

// receiveConflictNews reads one stream until it fails.
func (b *Bridge) receiveConflictNews(ctx context.Context) error {
	stream, err := b.conflicts.WatchConflictNotices(ctx, &coordv1.WatchConflictNoticesRequest{})
	if err != nil {
		return err
	}
	defer stream.Close()
	defer b.conflictNews.latest.Store(nil)

	for {
		news, err := stream.Recv()
		if err != nil {
			return err
		}
		b.conflictNews.latest.Store(news)
	}
}
