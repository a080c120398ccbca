package agentsocket

import (
	"cmp"
	"context"
	"errors"

	"storj.io/drpc/drpcconn"

	"github.com/agentcoord/coord/internal/buildinfo"
	"github.com/agentcoord/coord/internal/launch"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// resolve runs for each new connection, since the repository may have been moved
// or put in another workspace since the last.
func (c *Client) resolve() (err error) {
	var ws *workspace.Workspace
	switch {
	case c.opts.Workspace != "":
		ws, err = workspace.Named(c.opts.Home, c.opts.Workspace)
	case c.opts.Home != "":
		ws, err = workspace.ResolveIn(c.opts.Home, cmp.Or(c.opts.Dir, "."))
	default:
		ws, err = workspace.Resolve(c.opts.Dir)
	}
	if err == nil {
		c.ws.Store(ws)
	}
	return err
}

// connect returns a connection to a daemon that is fit to serve this client.
func (c *Client) connect(ctx context.Context) (*drpcconn.Conn, error) {
	var conn *drpcconn.Conn
	err := c.poll(ctx, func(ctx context.Context) (done bool, err error) {
		_ = c.resolve() // If the worktree was deleted, the last answer still holds.
		ws := c.ws.Load()
		var daemon *coordv1.HelloResponse
		conn, daemon, err = greet(ctx, ws)
		switch {
		case err == nil && c.outdated(ws, daemon):
			c.replace(ctx, ws, conn, daemon)
			return false, nil
		case !errors.Is(err, ErrNotRunning) || c.opts.NoStart:
			return true, err
		default:
			return false, c.start(ctx, ws)
		}
	})
	return conn, err
}

// greet connects and says hello. It fails with [ErrNotRunning] if nobody listens
// or the daemon is leaving.
func greet(ctx context.Context, ws *workspace.Workspace) (*drpcconn.Conn, *coordv1.HelloResponse, error) {
	socket, err := dial(ctx, ws.Sockets())
	if err != nil {
		return nil, nil, err
	}
	conn := rpc.NewConn(socket)
	daemon, err := coordv1.NewDRPCDaemonServiceClient(conn).Hello(ctx, &coordv1.HelloRequest{Api: buildinfo.API})
	if err == nil {
		return conn, daemon, nil
	}
	_ = conn.Close()
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	return nil, nil, ErrNotRunning
}

// start starts a daemon unless another process is doing so.
func (c *Client) start(ctx context.Context, ws *workspace.Workspace) error {
	err := c.spawn(ctx, ws)
	if errors.Is(err, launch.ErrSpawn) && c.opts.Fallback != nil {
		err = c.opts.Fallback(ctx, ws.Root)
	}
	switch {
	case err == nil, errors.Is(err, launch.ErrHeld):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return errcode.Unavailable.Errorf("cannot start the daemon: %w", err)
	}
}

func (c *Client) spawn(ctx context.Context, ws *workspace.Workspace) error {
	if err := ws.Create(); err != nil {
		return err
	}
	lock, err := launch.TryLock(ws)
	if err != nil {
		return err
	}
	defer lock.Release()
	return launch.Spawn(ctx, ws, lock, cmp.Or(c.opts.Program, "coord"))
}
