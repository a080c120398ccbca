package agentsocket

import (
	"cmp"
	"context"
	"errors"
	"time"

	"storj.io/drpc/drpcconn"

	"github.com/agentcoord/coord/internal/host/buildinfo"
	"github.com/agentcoord/coord/internal/host/pollio"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// startTimeout is how long a new daemon has to become ready. It is longer than
// hangTimeout, since the daemon may have a large store to migrate, and it reports its
// own failure.
const startTimeout = time.Minute

// resolveWorkspace finds the client's workspace. It runs for each new connection, since
// the repository may have been moved or put in another workspace since the last.
func (c *Client) resolveWorkspace() error {
	var ws *workspace.Workspace
	var err error
	switch {
	case c.opts.Workspace != "":
		ws, err = workspace.ByName(c.opts.Home, c.opts.Workspace)
	case c.opts.Home != "":
		ws, err = workspace.ResolveIn(c.opts.Home, cmp.Or(c.opts.Dir, "."))
	default:
		ws, err = workspace.Resolve(c.opts.Dir)
	}
	if err != nil {
		return err
	}
	c.ws.Store(ws)
	return nil
}

// connect returns a connection to a daemon that is fit to serve this client, which it
// starts if need be.
func (c *Client) connect(ctx context.Context) (*drpcconn.Conn, error) {
	for range maxAttempts {
		conn, lock, err := c.connectOrLock(ctx)
		if lock == nil {
			return conn, err
		}
		if err := c.startDaemon(ctx, lock); err != nil {
			return nil, err
		}
	}
	return nil, errcode.Unavailable.Errorf("the daemon stops as soon as it starts; see: coord daemon logs")
}

// connectOrLock waits for a connection, or else for the workspace's lock, which is the
// right to start the daemon. It stops an outdated daemon on the way.
func (c *Client) connectOrLock(ctx context.Context) (conn *drpcconn.Conn, lock *workspace.Lock, _ error) {
	err := c.poll(ctx, func(ctx context.Context) (done bool, err error) {
		_ = c.resolveWorkspace() // If the worktree was deleted, the last answer still holds.
		ws := c.ws.Load()

		var daemon *coordv1.HelloResponse
		conn, daemon, err = handshake(ctx, ws)
		if err == nil && c.isOutdated(ws, daemon) {
			c.replaceDaemon(ctx, ws, conn, daemon)
			return false, nil
		}
		if !errors.Is(err, ErrNotRunning) || c.opts.NoStart {
			return true, err
		}

		if err := ws.Create(); err != nil {
			return false, startError(err)
		}
		lock, err = workspace.TryLock(ws)
		return lock != nil, startError(err)
	})
	return conn, lock, err
}

// handshake connects and calls Hello. It fails with [ErrNotRunning] if nobody listens
// or the daemon is stopping.
func handshake(ctx context.Context, ws *workspace.Workspace) (*drpcconn.Conn, *coordv1.HelloResponse, error) {
	socket, err := dial(ctx, ws.Sockets())
	if err != nil {
		return nil, nil, err
	}
	conn := rpc.NewConn(pollio.WrapConn(socket))
	daemon, err := coordv1.NewDRPCDaemonServiceClient(conn).Hello(ctx, &coordv1.HelloRequest{Api: buildinfo.API})
	if err == nil {
		return conn, daemon, nil
	}

	defer conn.Close()
	switch {
	case ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case rpc.IsBroken(conn, err):
		return nil, nil, ErrNotRunning
	default:
		pid := workspace.LockHolder(ws)
		return nil, nil, errcode.Unavailable.Errorf("the daemon (pid %d) failed to say hello: %w", pid, err)
	}
}

// startDaemon hands the lock to a new daemon, and returns once that serves.
func (c *Client) startDaemon(ctx context.Context, lock *workspace.Lock) error {
	ws := c.ws.Load()
	tooSlow := errors.New("it is not ready after a minute; see: coord daemon logs")
	limited, cancel := context.WithTimeoutCause(ctx, startTimeout, tooSlow)
	defer cancel()

	err := workspace.SpawnDaemon(limited, ws, lock, cmp.Or(c.opts.Program, "coord"))
	lock.Release()
	if errors.Is(err, workspace.ErrSpawn) && c.opts.Fallback != nil {
		err = c.opts.Fallback(limited, ws.Root)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return startError(err)
}

// startError words a failure to start the daemon. It returns nil if err only says that
// another process was quicker.
func startError(err error) error {
	if err == nil || errors.Is(err, workspace.ErrLockHeld) {
		return nil
	}
	return errcode.Unavailable.Errorf("cannot start the daemon: %w", err)
}
