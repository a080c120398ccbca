package mcpbridge

// This file holds a client's subscriptions to the resources of shared servers. The SDK
// knows who subscribes to what, and each subscription has a stream from the daemon.

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// maxSubscriptions bounds those of one client, since each takes a connection to the daemon.
const maxSubscriptions = 256

var errTooManySubscriptions = errcode.Invalid.Errorf(
	"a client can subscribe to %d resources of shared servers; unsubscribe from some", maxSubscriptions)

// subscriptions are those that resources/subscribe made. Each has the function that ends it.
type subscriptions struct {
	mu        sync.Mutex
	bySession map[mcp.Session]map[string]context.CancelFunc
}

// subscribeShared holds a subscription until the client unsubscribes or leaves.
func (b *Bridge) subscribeShared(ctx context.Context, req *mcp.SubscribeRequest) error {
	lasting, err := b.subscriptions.open(b.lifetime, req.Session, req.Params.URI)
	if lasting == nil {
		return err
	}
	if err := b.watchShared(ctx, lasting, req, req.Params.URI); err != nil {
		b.subscriptions.end(req.Session, req.Params.URI)
		return err
	}
	return nil
}

// listenShared holds the subscriptions that a request of the stateless revision names, for
// as long as that is open. One that fails must not fail the others, so it stays silent.
func (b *Bridge) listenShared(ctx context.Context, req mcp.Request, uris []string) error {
	if len(uris) > maxSubscriptions {
		return errTooManySubscriptions
	}
	for _, uri := range uris {
		_ = b.watchShared(ctx, ctx, req, uri)
	}
	return nil
}

// watchShared returns once the server has agreed to a subscription, or ctx has ended. It
// then passes on updates until lasting ends, across restarts of the server and the daemon.
func (b *Bridge) watchShared(ctx, lasting context.Context, req mcp.Request, uri string) error {
	c := &call{Bridge: b}
	if err := c.findSession(ctx, req, noActor); err != nil {
		return err
	}
	if err := c.session.awaitAttached(ctx); err != nil {
		return err
	}

	outcome := make(chan error, 1)
	b.mu.Lock()
	b.startWorker(func(lifetime context.Context) {
		ctx, cancel := context.WithCancel(lasting)
		defer cancel()
		defer context.AfterFunc(lifetime, cancel)()
		c.relayUpdates(ctx, uri, outcome)
	})
	b.mu.Unlock()

	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// relayUpdates sends the outcome of its first try, and goes on only if that succeeded. The
// first message of each later stream passes for an update, since one may have been missed.
func (c *call) relayUpdates(ctx context.Context, uri string, outcome chan<- error) {
	isAgreed := false
	_ = retry.Until(ctx, maxRetryDelay, func() error { // It fails only when ctx ends.
		err := c.receiveUpdates(ctx, uri, func() {
			if isAgreed {
				c.notifySubscribers(ctx, uri)
				return
			}
			isAgreed = true
			outcome <- nil
		})
		if isAgreed {
			return err
		}
		outcome <- err
		return nil
	})
}

// receiveUpdates calls onMessage for each message of one stream, until that fails.
func (c *call) receiveUpdates(ctx context.Context, uri string, onMessage func()) error {
	stream, err := c.servers.WatchSharedResource(ctx, &coordv1.WatchSharedResourceRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Uri:     uri,
	})
	if err != nil {
		return err
	}
	defer stream.Close()

	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		onMessage()
	}
}

// open returns the context of a new subscription, or nil if the session has that already.
func (s *subscriptions) open(parent context.Context, ss *mcp.ServerSession, uri string) (context.Context, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySession == nil {
		s.bySession = map[mcp.Session]map[string]context.CancelFunc{}
	}
	if s.bySession[ss] == nil {
		s.bySession[ss] = map[string]context.CancelFunc{}
		go s.endWith(ss)
	}

	own := s.bySession[ss]
	if own[uri] != nil {
		return nil, nil
	}
	if len(own) == maxSubscriptions {
		return nil, errTooManySubscriptions
	}
	ctx, cancel := context.WithCancel(parent)
	own[uri] = cancel
	return ctx, nil
}

func (s *subscriptions) end(ss mcp.Session, uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.bySession[ss][uri]; cancel != nil {
		cancel()
		delete(s.bySession[ss], uri)
	}
}

// endWith ends all of a session's subscriptions once that has ended.
func (s *subscriptions) endWith(ss *mcp.ServerSession) {
	_ = ss.Wait() // Why it ended makes no difference.
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cancel := range s.bySession[ss] {
		cancel()
	}
	delete(s.bySession, ss)
}
