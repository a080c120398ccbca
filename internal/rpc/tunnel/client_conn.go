package tunnel

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/protobuf/proto"
	"storj.io/drpc"
	"storj.io/drpc/drpcconn"

	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// maxOutage is how long the hub can be unreachable before calls fail. It counts
	// from the first failure of any call, so that later commands and hooks do not each
	// hang on a hub that is down.
	maxOutage = 15 * time.Second
	// minRetryTime is how long a call is retried even after that.
	minRetryTime = 500 * time.Millisecond
)

// ClientConn is a [drpc.Conn] over the tunnel of a [Client], which retries unary calls.
// The hub takes its closing for the hang-up of one client.
type ClientConn struct {
	*rpc.Pool

	client *Client
}

// NewConn returns a connection that shares the client's tunnel, and that can be
// closed without closing the others.
func (c *Client) NewConn() *ClientConn {
	pool := rpc.NewPool(func(ctx context.Context) (*drpcconn.Conn, error) {
		t, err := c.awaitTunnel(ctx)
		if err != nil {
			return nil, err
		}
		return t.Open()
	})
	return &ClientConn{Pool: pool, client: c}
}

// Invoke implements [drpc.Conn]. All attempts have the same idempotency key, and
// together they wait no longer than the request asks.
func (c *ClientConn) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	in = rpc.WithCaller(in, c.client.fillCaller)
	began := time.Now()
	return c.retry(ctx, requestedWait(in), func(isFirst bool) error {
		request := in
		if !isFirst {
			request = rpc.WithTimeSpent(in, time.Since(began))
		}
		return c.invokeOnce(ctx, name, enc, request, out)
	})
}

func (c *ClientConn) invokeOnce(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	if timeout := c.client.opts.Timeout; timeout > 0 {
		cause := errcode.Unavailable.Errorf("no answer came within %s", timeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout+requestedWait(in), cause)
		defer cancel()
	}
	return c.Pool.Invoke(ctx, name, enc, in, out)
}

// NewStream implements [drpc.Conn]. It does not retry, since whoever holds a stream
// has to open it again when it breaks anyway.
func (c *ClientConn) NewStream(ctx context.Context, name string, enc drpc.Encoding) (drpc.Stream, error) {
	stream, err := c.Pool.NewStream(ctx, name, enc)
	if isTransient(err) {
		return nil, c.client.awayError(err)
	}
	if err != nil {
		return nil, err
	}
	return callerStream{Stream: stream, client: c.client}, nil
}

// retry calls try until its error is not transient, or it is time to give up. Unless
// the number of attempts is fixed, it does not give up before wait has passed.
func (c *ClientConn) retry(ctx context.Context, wait time.Duration, try func(isFirst bool) error) error {
	maxAttempts := c.client.opts.Attempts
	pauses := newBackoff(maxAttempts)
	began := time.Now()
	var failingSince time.Time
	for attempt := 1; ; attempt++ {
		attemptBegan := time.Now()
		err := try(attempt == 1)
		if ctx.Err() != nil {
			return err
		}
		awayFor := c.client.recordOutcome(err)
		if !isTransient(err) {
			return err
		}

		// An attempt that lasted long was a wait on a hub that worked, so its failure
		// starts a new outage. That lets a long wait outlast any number of them.
		if failingSince.IsZero() || time.Since(attemptBegan) > maxOutage {
			failingSince = time.Now()
		}
		failingFor := time.Since(failingSince)
		isOutOfTime := max(awayFor, failingFor) > maxOutage && failingFor > minRetryTime && time.Since(began) >= wait
		if attempt == maxAttempts || (maxAttempts == 0 && isOutOfTime) {
			return c.client.awayError(err)
		}

		select {
		case <-time.After(pauses.NextBackOff()):
		case <-c.Closed():
			return errClosed
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// newBackoff returns the pauses between attempts. They are longer if the number of
// attempts is fixed, so that a few of them still span a restart.
func newBackoff(maxAttempts int) backoff.ExponentialBackOff {
	pauses := backoff.ExponentialBackOff{
		InitialInterval:     25 * time.Millisecond,
		RandomizationFactor: 0.5,
		Multiplier:          2,
		MaxInterval:         time.Second,
	}
	if maxAttempts > 0 {
		pauses.InitialInterval = time.Second
		pauses.MaxInterval = 8 * time.Second
	}
	return pauses
}

// awayError tells the user that the hub cannot be reached. It does not wrap err,
// because a caller that saw [rpc.ErrLost] would retry the call all over again.
func (c *Client) awayError(err error) error {
	outcome := ""
	if errors.Is(err, rpc.ErrLost) {
		outcome = ", so it may have been carried out"
	}
	return errcode.Unavailable.Errorf("the hub at %s is away: %s%s; try again once it is back",
		c.dialer.urls[0], err.Error(), outcome)
}

// requestedWait returns how long a request asks the hub to wait.
func requestedWait(msg drpc.Message) time.Duration {
	req, ok := msg.(interface{ GetWaitMs() int64 })
	if !ok || req.GetWaitMs() <= 0 {
		return 0
	}
	const maxWait = 365 * 24 * time.Hour // This keeps the duration from overflowing.
	return time.Duration(min(req.GetWaitMs(), maxWait.Milliseconds())) * time.Millisecond
}

// fillCaller returns a copy of given, whose origin is completed from the client's.
func (c *Client) fillCaller(given *coordv1.Caller) *coordv1.Caller {
	caller := &coordv1.Caller{Origin: proto.CloneOf(c.opts.Origin)}
	if given != nil {
		proto.Merge(caller, given)
	}
	return caller
}

// callerStream fills in the Caller of each request of a stream.
type callerStream struct {
	drpc.Stream
	client *Client
}

func (s callerStream) MsgSend(msg drpc.Message, enc drpc.Encoding) error {
	return s.Stream.MsgSend(rpc.WithCaller(msg, s.client.fillCaller), enc)
}
