package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/host/buildinfo"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc"
)

// errPartFailed is in the cause of a shutdown that [Run] reports as an error.
var errPartFailed = errors.New("a part failed")

// daemon owns the life cycle of the parts, and the socket on which they are served.
type daemon struct {
	services

	// ws is the workspace as seen from its main checkout, whoever started the daemon.
	ws      *workspace.Workspace
	log     slog.Logger
	started time.Time
	// socket is the path that the daemon listens on. It is set once all parts have started.
	socket string

	// serving ends when the daemon begins to shut down. The context that the parts get
	// ends later, once the clients are gone.
	serving context.Context //nolint:containedctx // Parts that start later need it.
	// shutDown ends serving, with the reason as its cause.
	shutDown context.CancelCauseFunc
	// idle counts the reasons for the daemon to keep running.
	idle idleTracker
	// successor is the path of the binary to start after the shutdown, if any.
	successor atomic.Pointer[string]

	workers sync.WaitGroup
	closers []func() error
}

func newDaemon(ws *workspace.Workspace, log slog.Logger) *daemon {
	if checkouts := ws.Checkouts(); len(checkouts) > 0 {
		main, err := workspace.ResolveIn(ws.Home, checkouts[0])
		if err == nil && main.Name == ws.Name {
			ws = main
		}
	}
	return &daemon{ws: ws, log: log, started: time.Now()}
}

// run starts the parts, serves until there is a reason to shut down, and stops them.
func (d *daemon) run(ctx context.Context, ready func()) error {
	idleLimit, err := idleTimeout()
	if err != nil {
		return err
	}
	d.serving, d.shutDown = context.WithCancelCause(ctx)
	defer d.shutDown(nil)

	// Parts stop only after the clients are gone, so that a client sees a lost
	// connection, which it retries, and never a half-stopped service.
	partsCtx, stopParts := context.WithCancel(context.WithoutCancel(ctx))
	defer d.closeParts(partsCtx)
	defer stopParts()
	for _, start := range parts() {
		if err := start(partsCtx, d); err != nil {
			return err
		}
	}

	ln, err := agentsocket.Listen(d.ws.Sockets()...)
	if err != nil {
		return err
	}
	d.socket = ln.Addr().String()
	d.startWorker(partsCtx, "idle watch", func(ctx context.Context) error { return d.shutDownWhenIdle(ctx, idleLimit) })
	d.startWorker(partsCtx, "socket watch", d.shutDownWhenUnreachable)
	d.log.Info(ctx, "started",
		slog.F("pid", os.Getpid()),
		slog.F("version", buildinfo.Version()),
		slog.F("workspace", d.ws.Name),
		slog.F("socket", d.socket))
	if ready != nil {
		ready()
	}

	if err := rpc.Accept(d.serving, d.log, ln, d.serveClient); err != nil {
		return err
	}
	reason := context.Cause(d.serving)
	d.log.Info(ctx, "leaving", slog.F("reason", reason.Error()))
	if errors.Is(reason, errPartFailed) {
		return reason
	}
	return nil
}

// serveClient answers one connection to the socket. The guard checks each of its calls.
func (d *daemon) serveClient(ctx context.Context, conn net.Conn) {
	release := d.idle.Hold()
	defer release()
	pid, err := proc.PeerPID(conn)
	if err != nil {
		d.log.Debug(ctx, "cannot tell which process connected", slog.Error(err))
		_ = conn.Close()
		return
	}
	handler := d.guard.Gate(pid, d.router)
	rpc.ServeConn(proc.WithPeer(ctx, pid), d.log, conn, withTracing(d.log, handler))
}

// startWorker runs work in a goroutine that the daemon waits for when it shuts down. Work
// has to end with ctx. If it fails or panics before that, the daemon shuts down, and its
// clients start a new one.
func (d *daemon) startWorker(ctx context.Context, name string, work func(context.Context) error) {
	d.workers.Go(func() {
		defer func() {
			if v := recover(); v != nil {
				d.shutDown(fmt.Errorf("%w: %s: panic: %v\n%s", errPartFailed, name, v, debug.Stack()))
			}
		}()
		if err := work(ctx); err != nil && ctx.Err() == nil {
			d.shutDown(fmt.Errorf("%w: %s: %w", errPartFailed, name, err))
		}
	})
}

// onClose has fn called once all calls and workers have ended. The function that was added
// last is called first.
func (d *daemon) onClose(fn func() error) { d.closers = append(d.closers, fn) }

func (d *daemon) closeParts(ctx context.Context) {
	d.workers.Wait()
	for _, fn := range slices.Backward(d.closers) {
		if err := fn(); err != nil {
			d.log.Warn(ctx, "cannot close a part", slog.Error(err))
		}
	}
}
