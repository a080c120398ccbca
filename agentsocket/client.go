package agentsocket

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// ErrNotRunning is the error of a call made with [Options.NoStart] when the
// workspace has no daemon.
var ErrNotRunning = errcode.Unavailable.Errorf("the workspace's daemon is not running")

// Options configures a [Client]. The zero value acts as the person, or as the
// agent whose editor runs the program, in the working folder's workspace.
type Options struct {
	// Dir is a folder of the workspace. It defaults to COORD_WORKSPACE and then
	// to the working folder.
	Dir string
	// Home is the state folder. It defaults to COORD_HOME and then to
	// ~/.local/state/coord. With Home set, Dir ignores the environment too.
	Home string
	// Workspace picks a workspace under Home by its name, in place of Dir. With
	// no folder to start a daemon in, it implies NoStart.
	Workspace string

	// Name, Session and Bound fill those fields of each request's Caller.
	Name, Session, Bound string
	// Editor fills the client field of its Origin, such as "claude".
	Editor string

	// NoStart leaves a daemon neither started nor replaced: see [ErrNotRunning].
	NoStart bool
	// Program is the coord binary to start. It defaults to "coord" on PATH.
	Program string
	// Upgrade says that this process is Program, so that a daemon from an older
	// build is replaced.
	Upgrade bool
	// Fallback, if set, is called when Program cannot be run. It starts the
	// daemon of the given folder some other way and returns once that serves.
	Fallback func(ctx context.Context, dir string) error
}

// Client talks to one workspace's daemon. It is safe for concurrent use, and is
// a [drpc.Conn] for any generated client.
type Client struct {
	opts Options
	pool *rpc.Pool
	ws   atomic.Pointer[workspace.Workspace]

	// These describe this process. They are worked out when a request first needs them.
	ownOrigin  func() *coordv1.Origin
	ownLineage func() []*coordv1.Process

	// replacedBuild is the build time of the daemon that the client last replaced.
	replacedBuild atomic.Int64
}

// New returns a client that connects at its first call.
func New(opts Options) (*Client, error) {
	if opts.Workspace != "" {
		opts.NoStart = true
	}
	c := &Client{
		opts:       opts,
		ownOrigin:  sync.OnceValue(func() *coordv1.Origin { return proc.Origin(os.Getenv) }),
		ownLineage: sync.OnceValue(func() []*coordv1.Process { return proc.Ancestors(os.Getpid()) }),
	}
	c.pool = rpc.NewPool(c.connect)
	if err := c.resolveWorkspace(); err != nil {
		return nil, err
	}
	return c, nil
}

// Checkout is the root of the checkout that the client works in.
func (c *Client) Checkout() string { return c.ws.Load().Checkout }

// Checkouts are the roots of all of the workspace's checkouts, a main one first.
func (c *Client) Checkouts() []string { return c.ws.Load().Checkouts() }

// Close ends all calls and hangs up. The daemon stays until it is idle.
func (c *Client) Close() error { return c.pool.Close() }

// Closed implements [drpc.Conn].
func (c *Client) Closed() <-chan struct{} { return c.pool.Closed() }

// maxAttempts bounds the repeats of a call that itself brings the daemon down.
// Only losses in quick succession count, so that a long wait outlasts any number
// of restarts.
const maxAttempts = 4

// Invoke implements [drpc.Conn]. It sends a copy of in whose Caller is filled in.
// After a lost connection it sends that again, under the same key and with what
// is left of its wait_ms.
func (c *Client) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	mayRetry := ctx.Value(noRetryKey{}) == nil
	ctx, cancel := c.cancelOnHang(ctx)
	defer cancel()
	in = rpc.WithCaller(in, c.fillCaller)

	for attempt := 1; ; attempt++ {
		began := time.Now()
		err := c.pool.Invoke(ctx, name, enc, in, out)
		if !errors.Is(err, rpc.ErrLost) {
			return err
		}

		if time.Since(began) > hangTimeout {
			attempt = 1
		}
		if !mayRetry || attempt == maxAttempts {
			return errcode.Unavailable.Errorf("%w, as the daemon stopped; see: coord daemon logs", err)
		}
		in = rpc.WithTimeSpent(in, time.Since(began))
	}
}

// NewStream implements [drpc.Conn]. It fills in the Caller of each request. A
// stream that loses its daemon fails with errcode.Unavailable, and opening it
// again starts a new one.
func (c *Client) NewStream(ctx context.Context, name string, enc drpc.Encoding) (drpc.Stream, error) {
	stream, err := c.pool.NewStream(ctx, name, enc)
	if err != nil {
		return nil, err
	}
	return callerStream{Stream: stream, client: c}, nil
}

type noRetryKey struct{}

// WithoutRetry marks calls that must not be repeated after a lost connection,
// because their effect lies outside the store, as a tool's does.
func WithoutRetry(ctx context.Context) context.Context {
	return context.WithValue(ctx, noRetryKey{}, true)
}
