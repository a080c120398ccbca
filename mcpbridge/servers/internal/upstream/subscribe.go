package upstream

// This file shares a server's subscriptions to resources between callers.

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
)

// A subscriber is one caller's interest in a resource.
type subscriber struct {
	uri     string
	updated chan struct{}
}

// subscribers are all those of a connection.
type subscribers struct {
	// turn is held while the server is told of a change, so that it learns of them in order.
	turn sync.Mutex

	mu  sync.Mutex
	all map[*subscriber]struct{}
}

// Watch subscribes to a resource until ctx or the connection ends, or notify fails. It calls
// notify once the server has agreed, and then whenever the resource has been updated.
func (c *Conn) Watch(ctx context.Context, uri string, notify func() error) error {
	s := &subscriber{uri: uri, updated: make(chan struct{}, 1)}
	c.subscribers.add(s)
	defer c.unsubscribe(s)

	var listener sync.WaitGroup
	defer listener.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if c.isStateless() {
		listener.Go(func() { cancel(c.listenToResource(ctx, s)) })
	} else if err := c.subscribe(ctx, s); err != nil {
		return err
	}

	for {
		select {
		case <-s.updated:
			if err := notify(); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.Done():
			return c.Err()
		}
	}
}

// subscribe asks a server with sessions. That keeps one subscription however often it is asked.
func (c *Conn) subscribe(ctx context.Context, s *subscriber) error {
	c.subscribers.turn.Lock()
	defer c.subscribers.turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, backgroundWriteTimeout)
	defer cancel()
	_, err := c.request(ctx, "resources/subscribe", map[string]any{"uri": s.uri}, nil)
	trySend(s.updated, struct{}{})
	return err
}

// listenToResource holds open the request that is a subscription in the stateless revision.
func (c *Conn) listenToResource(ctx context.Context, s *subscriber) error {
	params := map[string]any{"notifications": map[string]any{"resourceSubscriptions": []string{s.uri}}}
	acknowledged := func(json.RawMessage) { trySend(s.updated, struct{}{}) }
	if _, err := c.request(ctx, "subscriptions/listen", params, acknowledged); err != nil {
		return err
	}
	return errors.New("it ended the subscription")
}

// unsubscribe removes a subscriber, and tells the server if that was the resource's last.
func (c *Conn) unsubscribe(s *subscriber) {
	c.subscribers.turn.Lock()
	defer c.subscribers.turn.Unlock()
	if wasLast := c.subscribers.remove(s); !wasLast || c.isStateless() || c.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, backgroundWriteTimeout)
	defer cancel()
	_, _ = c.request(ctx, "resources/unsubscribe", map[string]any{"uri": s.uri}, nil) // Updates for nobody are dropped.
}

func (ss *subscribers) add(s *subscriber) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.all == nil {
		ss.all = map[*subscriber]struct{}{}
	}
	ss.all[s] = struct{}{}
}

func (ss *subscribers) remove(s *subscriber) (wasLast bool) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	delete(ss.all, s)
	for other := range ss.all {
		if other.uri == s.uri {
			return false
		}
	}
	return true
}

// announce tells the subscribers of a resource, and those of a resource that it lies in.
func (ss *subscribers) announce(uri string) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	for s := range ss.all {
		if uri == s.uri || strings.HasPrefix(uri, strings.TrimSuffix(s.uri, "/")+"/") {
			trySend(s.updated, struct{}{})
		}
	}
}
