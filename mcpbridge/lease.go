package mcpbridge

import (
	"context"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/rpc"
)

// A lease is what a call has taken for its result, such as mail, a notice or a
// task. To settle it is to confirm that the result was written out, or to give
// back what was taken. Whoever opens one calls exactly one of [lease.close],
// [lease.settle] and [lease.settleAfterReply].
type lease struct {
	call   *call
	closed chan struct{}
}

// openLease is called before the RPC that takes something for the call's result.
func (c *call) openLease(ctx context.Context) *lease {
	c.session.awaitAbandonedLeases(ctx)

	l := &lease{call: c, closed: make(chan struct{})}
	c.openLeases.add()
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	c.session.leases[l] = struct{}{}
	return l
}

// close ends a lease that has nothing to settle.
func (l *lease) close() {
	s := l.call.session
	s.mu.Lock()
	delete(s.leases, l)
	s.mu.Unlock()

	close(l.closed)
	l.call.openLeases.done()
}

// settle makes the RPC that ends the lease, without holding up the reply. If that
// fails, the server's lease runs out and its messages come again, marked: they can
// repeat, but not be lost.
func (l *lease) settle(end func(context.Context) error) {
	go func() { // Bridge.Close waits for it, through Bridge.openLeases.
		growStack(0)
		defer l.close()
		// After this long the server has ended the lease by itself.
		ctx, cancel := context.WithTimeout(l.call.lifetime, rpc.ConfirmTimeout)
		defer cancel()
		_ = end(ctx)
	}()
}

// settleAfterReply is [lease.settle] once it is known whether the result was written out.
func (l *lease) settleAfterReply(end func(ctx context.Context, written bool) error) {
	l.call.reply.onFinish(func(written bool) {
		l.settle(func(ctx context.Context) error { return end(ctx, written) })
	})
}

// awaitAbandonedLeases waits until the session's cancelled calls have given back
// what they took, since whoever cancels a call and makes another must find that there.
func (s *session) awaitAbandonedLeases(ctx context.Context) {
	s.awaitLeases(ctx, func(l *lease) bool { return l.call.reply.isAbandoned() })
}

// awaitLeases waits until the session's open leases that match are closed.
func (s *session) awaitLeases(ctx context.Context, matches func(*lease) bool) {
	s.mu.Lock()
	open := slices.Collect(maps.Keys(s.leases))
	s.mu.Unlock()

	for _, l := range open {
		if matches(l) {
			select {
			case <-l.closed:
			case <-ctx.Done():
			}
		}
	}
}
