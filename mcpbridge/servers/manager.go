// Package servers runs the MCP servers that a checkout's configs name, keeps
// their tool sets in its snapshot, and shares their tools between agents.
//
// A checkout has one server for each distinct entry. A server has one instance
// for each way in which callers' environments expand it, and for each agent if it
// is per agent. An instance keeps one process or connection alive while in use.
package servers

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/shellwords"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/oauth"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const defaultIdle = 10 * time.Minute

// Contexts is the part of the context manager that finds the config files.
type Contexts interface {
	// GetSnapshot calls [Manager.Rows] if the checkout is new, changed or resynced.
	GetSnapshot(context.Context, *coordv1.GetSnapshotRequest) (*coordv1.GetSnapshotResponse, error)
	// ProviderChanged asks for a scan of a checkout, or of all for "". It does not block.
	ProviderChanged(checkout string)
}

// Roster says who a caller is.
type Roster interface {
	WhoAmI(context.Context, *coordv1.WhoAmIRequest) (*coordv1.WhoAmIResponse, error)
}

// Options are what a [Manager] needs.
type Options struct {
	// Store is the daemon's own, also when it is linked to a hub.
	Store    *store.Workspace
	Trust    *trust.Store
	Roster   Roster
	Contexts Contexts
	Log      slog.Logger
	// Started, if set, is given the id of each server's process before that gets a call.
	Started func(pid int) error
	// LoginDir holds the logins to remote servers, which all workspaces share.
	LoginDir string
	// Idle is how long an unused server keeps running. It defaults to 10 minutes.
	Idle time.Duration
}

// Manager implements [coordv1.DRPCServerServiceServer] for all checkouts of a workspace.
type Manager struct {
	opts Options
	// logQueue holds the calls that have yet to be written to the call log.
	logQueue chan logEntry
	logins   logins

	// lifetime ends when Run does.
	lifetime    context.Context //nolint:containedctx // Instances outlive the requests that start them.
	endLifetime context.CancelFunc
	supervisors sync.WaitGroup

	// mu guards the rest, and every checkout, server and instance. It is never held across I/O.
	mu        sync.Mutex
	checkouts map[string]*checkout     // by root
	accepted  map[string]acceptedTools // by the id of a server's seal
	// changed is closed and replaced at every change.
	changed chan struct{}
}

// New returns a manager. It starts no server before a caller sends an environment.
func New(opts Options) *Manager {
	opts.Idle = cmp.Or(opts.Idle, defaultIdle)
	m := &Manager{
		opts:      opts,
		logQueue:  make(chan logEntry, logQueueSize),
		logins:    logins{store: oauth.NewStore(opts.LoginDir)},
		checkouts: map[string]*checkout{},
		accepted:  map[string]acceptedTools{},
		changed:   make(chan struct{}),
	}
	m.lifetime, m.endLifetime = context.WithCancel(context.Background())
	return m
}

// Run writes the call log until ctx ends, and then stops every server.
func (m *Manager) Run(ctx context.Context) error {
	m.writeLog(ctx)

	m.mu.Lock()
	m.endLifetime() // No instance starts after this.
	m.mu.Unlock()
	m.supervisors.Wait()

	m.flushLog(ctx, nil)
	return nil
}

// Rows is a [snapshot.Provider]. It brings the checkout's servers in line with
// its configs, and waits for none of them.
func (m *Manager) Rows(ctx context.Context, root string, configs []snapshot.Config) ([]snapshot.Row, error) {
	_, statErr := os.Stat(root)
	deleted := len(configs) == 0 && errors.Is(statErr, fs.ErrNotExist)

	declared := declaredServers(root, slices.Concat(configs, m.readRelocatedRules(root)))
	for _, s := range declared {
		if err := m.prepare(ctx, s); err != nil {
			return nil, err
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.checkoutAt(root)
	c.replaceServers(declared)
	m.startNewServers(c)
	m.broadcast()
	if deleted { // Its callers' variables must not outlive it.
		delete(m.checkouts, root)
	}

	rows := make([]snapshot.Row, len(c.servers))
	for i, s := range c.servers {
		rows[i] = s.row()
	}
	return rows, nil
}

// prepare decides whether a server that was just read from the configs may run, and
// if so loads what the store knows of its tools.
func (m *Manager) prepare(ctx context.Context, s *server) error {
	if s.isBlocked() {
		return nil
	}
	err := m.checkTrust(ctx, s)
	if errcode.Of(err) == errcode.Refused {
		advice := "; review it, then run `coord servers trust " + shellwords.Join(s.name) + "`"
		s.block(snapshot.Untrusted, err.Error()+advice)
		return nil
	}
	if err != nil {
		return err
	}

	m.mu.Lock()
	known := slices.ContainsFunc(m.checkoutAt(s.root).servers, s.isSameAs)
	m.mu.Unlock()
	if known {
		return nil
	}
	return m.loadTools(ctx, s)
}

// checkoutAt returns the checkout at root, which it adds if need be. The caller holds m.mu.
func (m *Manager) checkoutAt(root string) *checkout {
	if m.checkouts[root] == nil {
		m.checkouts[root] = &checkout{root: root}
	}
	return m.checkouts[root]
}

// startNewServers starts the trusted servers that have not run in this daemon's life,
// once a caller has sent an environment. The caller holds m.mu.
func (m *Manager) startNewServers(c *checkout) {
	if c.env == nil {
		return
	}
	for _, s := range c.servers {
		if !s.isBlocked() && s.primary == nil {
			m.ensureInstance(s, c.env, noOwner)
		}
	}
}

// broadcast wakes every call of waitUntil. The caller holds m.mu.
func (m *Manager) broadcast() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// waitUntil returns once condition, which runs under the lock, reports true.
func (m *Manager) waitUntil(ctx context.Context, condition func() bool) error {
	for {
		m.mu.Lock()
		met := condition()
		changed := m.changed
		m.mu.Unlock()
		if met {
			return nil
		}

		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-m.lifetime.Done():
			return errcode.Unavailable.Errorf("the daemon is stopping; try again")
		}
	}
}

// openCheckout returns the caller's checkout, with its servers read from the configs.
// With resync it reads those anew, and does not rely on the file watcher.
func (m *Manager) openCheckout(ctx context.Context, caller *coordv1.Caller, environ []byte, resync bool) (*checkout, error) {
	resp, err := m.opts.Contexts.GetSnapshot(ctx, &coordv1.GetSnapshotRequest{
		Checkout:   caller.GetOrigin().GetCheckout(),
		Resync:     resync,
		HashesOnly: true,
	})
	if err != nil {
		return nil, err
	}

	m.mu.Lock()
	c := m.checkoutAt(resp.GetSnapshot().GetCheckout())
	hasNewRules := c.addRelocatedRules(proc.UnpackEnv(environ))
	if hasNewRules {
		m.opts.Contexts.ProviderChanged(c.root) // Whoever opens the checkout next waits for that scan.
	}
	m.mu.Unlock()

	if hasNewRules {
		return m.openCheckout(ctx, caller, nil, false)
	}
	return c, nil
}
