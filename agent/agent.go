package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

// Options configures [Run].
type Options struct {
	// Dir is a folder of the workspace. It defaults to COORD_WORKSPACE and then
	// to the working folder.
	Dir string
	// Log, if set, gets a copy of the daemon's log.
	Log io.Writer
	// Ready, if set, is called once the daemon accepts clients.
	Ready func()
	// Spawned says that a client started this process, and handed it the workspace's
	// lock. That client is then told of the start in place of Ready.
	Spawned bool
}

// Run is the workspace's daemon until ctx ends, a client stops it, or it has been
// idle for COORD_IDLE_TIMEOUT. It fails with errcode.Exists if there is one already.
func Run(ctx context.Context, opts Options) (err error) {
	var lock *workspace.Lock
	if opts.Spawned {
		// Only the first report counts, so the client hears either of the start or of the error.
		var report func(error)
		lock, report = workspace.InheritLock()
		opts.Ready = func() { report(nil) }
		defer func() { report(err) }()
	}

	ws, err := workspace.Resolve(opts.Dir)
	if err != nil {
		return err
	}
	if lock == nil {
		lock, err = acquireLock(ws)
		if err != nil {
			return err
		}
	}
	defer lock.Release()
	if !lock.IsFor(ws) {
		return errcode.Conflict.Errorf("the workspace of %s changed while its daemon started; try again", ws.Root)
	}

	log, closeLog, err := openLog(ws, opts)
	if err != nil {
		return err
	}
	defer closeLog()

	d := newDaemon(ws, log)
	if err := d.runWatched(ctx, opts.Ready); err != nil {
		log.Error(ctx, "failed", slog.Error(err))
		return err
	}
	d.startSuccessor(ctx, lock)
	return nil
}

// runWatched is [daemon.run] under the eyes of the fleet's supervisors, which start another daemon
// if this one fails or is killed.
func (d *daemon) runWatched(ctx context.Context, ready func()) error {
	lifeline, err := workspace.HoldLifeline(d.ws)
	if err != nil {
		d.log.Warn(ctx, "cannot be watched by the fleet's supervisors", slog.Error(err))
		return d.run(ctx, ready)
	}
	err = d.run(ctx, ready)
	lifeline.Release(err == nil)
	return err
}

// acquireLock takes the lock that only one daemon of a workspace can hold.
func acquireLock(ws *workspace.Workspace) (*workspace.Lock, error) {
	if err := ws.Create(); err != nil {
		return nil, err
	}
	lock, err := workspace.TryLock(ws)
	if errors.Is(err, workspace.ErrLockHeld) {
		holder := workspace.LockHolder(ws)
		return nil, errcode.Exists.Errorf("%w by a daemon (pid %d); stop that first: coord daemon stop", err, holder)
	}
	return lock, err
}

// startSuccessor starts the binary that a newer client named when it stopped this daemon,
// if one did. The lock is still held, so no older binary can get in between. If the start
// fails, that client finds the lock free, tries for itself and learns why.
func (d *daemon) startSuccessor(ctx context.Context, lock *workspace.Lock) {
	const timeout = 30 * time.Second
	successor := d.successor.Load()
	if successor == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := workspace.SpawnDaemon(ctx, d.ws, lock, *successor); err != nil {
		d.log.Warn(ctx, "cannot hand over", slog.Error(fmt.Errorf("start %s: %w", *successor, err)))
	}
}
