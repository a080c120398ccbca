package servers

import (
	"context"
	"time"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/oauth"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
)

// An instance keeps one process or connection alive until nobody has used it for a while.
type instance struct {
	server *server
	key    string
	cancel context.CancelFunc
	// retryNow cuts short the pause before the next attempt to start.
	retryNow chan struct{}

	// The manager's lock guards the rest, and callers of the methods hold it.

	env proc.Env
	// conn is nil unless the instance is up.
	conn *upstream.Conn
	// login is that of the last attempt, and nil if the server has no use for one.
	login *oauth.Session
	// maskSecrets hides the values of the instance's variables and headers in a text.
	maskSecrets func(string) string
	tools       *snapshot.ToolSet
	// leftOut are the names of the tools that the server lists, but that cannot be called.
	leftOut []string
	info    upstream.Info
	// attemptErr is why the last attempt ended. It is nil during an attempt.
	attemptErr error
	// reportedErr is the failure that the server's row shows. It lasts until a success.
	reportedErr error
	stopped     bool
	openHandles int
	lastUsed    time.Time
	idleTimer   *time.Timer
}

func (in *instance) isStarting() bool { return in.conn == nil && in.attemptErr == nil && !in.stopped }

// endAttempt marks the instance as down. It keeps err, unless a call has already
// asked for the next attempt.
func (in *instance) endAttempt(err error) {
	in.conn = nil
	if len(in.retryNow) == 0 {
		in.attemptErr = err
	}
}

// retry has an instance that failed start its next attempt at once.
func (in *instance) retry() {
	in.attemptErr = nil
	select {
	case in.retryNow <- struct{}{}:
	default:
	}
}

// stop ends the instance for good.
func (in *instance) stop() {
	if in.stopped {
		return
	}
	in.stopped = true
	in.conn = nil
	in.idleTimer.Stop()
	in.cancel()
	delete(in.server.instances, in.key)
}

// ensureInstance returns the server's instance for an environment and an owner. It
// starts one that is missing, and retries one that failed. The caller holds m.mu.
func (m *Manager) ensureInstance(s *server, env proc.Env, owner string) *instance {
	key := s.instanceKey(env, owner)
	in := s.instances[key]
	if in == nil {
		in = m.startInstance(s, key)
	}
	in.lastUsed = time.Now()

	if in.conn != nil && in.conn.Err() != nil { // Its supervisor has yet to notice.
		in.endAttempt(in.conn.Err())
	}
	if in.conn == nil {
		in.env = env
	}
	if in.attemptErr != nil {
		in.retry()
	}

	if in != s.primary && key == s.instanceKey(m.checkoutAt(s.root).env, noOwner) {
		s.setPrimary(in)
		m.opts.Contexts.ProviderChanged(s.root)
	}
	return in
}

func (s *server) setPrimary(in *instance) {
	if s.primary != nil && in.isStarting() {
		in.reportedErr = s.primary.reportedErr // It stands until the new instance knows better.
	}
	s.primary = in
	s.followPrimary()
}

// followPrimary makes what the primary instance offers the server's, once that has been up.
func (s *server) followPrimary() {
	if s.primary != nil && s.primary.tools != nil {
		s.tools = s.primary.tools
		s.info = s.primary.info
	}
}

// startInstance returns a new instance. That is stopped already if the server is
// retired or the daemon is stopping. The caller holds m.mu.
func (m *Manager) startInstance(s *server, key string) *instance {
	ctx, cancel := context.WithCancel(m.lifetime)
	in := &instance{server: s, key: key, cancel: cancel, retryNow: make(chan struct{}, 1)}
	in.idleTimer = time.AfterFunc(m.opts.Idle, func() { m.stopIfIdle(in) })
	if ctx.Err() != nil || s.retired {
		in.stop()
		return in
	}

	if s.instances == nil {
		s.instances = map[string]*instance{}
	}
	s.instances[key] = in
	m.supervisors.Go(func() {
		m.supervise(ctx, in)
		m.updateInstance(in, in.stop)
	})
	return in
}

func (m *Manager) stopIfIdle(in *instance) {
	m.mu.Lock()
	defer m.mu.Unlock()
	left := m.opts.Idle - time.Since(in.lastUsed)
	switch {
	case in.stopped:
	case in.openHandles > 0 || in.isStarting():
		in.idleTimer.Reset(m.opts.Idle)
	case left > 0:
		in.idleTimer.Reset(left)
	default:
		in.stop()
		m.broadcast()
	}
}

// updateInstance runs change under the lock, unless the instance has stopped. It
// asks for a scan if the change shows in the server's row.
func (m *Manager) updateInstance(in *instance, change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if in.stopped {
		return
	}

	s := in.server
	before := s.row()
	change()
	s.followPrimary()
	after := s.row()

	if after.ContentHash != before.ContentHash || after.Status != before.Status || after.Error != before.Error {
		m.opts.Contexts.ProviderChanged(s.root)
	}
	m.broadcast()
}
