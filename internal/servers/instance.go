package servers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cdr.dev/slog/v3"
	"github.com/cenkalti/backoff/v5"

	"github.com/agentcoord/coord/internal/servers/upstream"
	"github.com/agentcoord/coord/internal/snapshot"
)

// steady is how long a connection must last for its end to be no crash loop.
const steady = 30 * time.Second

// instance keeps one process or connection alive until nobody has used it for a while.
type instance struct {
	server *server
	key    string
	cancel context.CancelFunc
	retry  chan struct{} // cuts the wait before the next attempt short

	// The manager's lock guards the rest.
	env     environ
	conn    *upstream.Conn
	mask    func(string) string
	tools   *toolSet
	failure error // why the last attempt ended; nil during an attempt
	problem error // the failure that is reported, which lasts until a success
	stopped bool
	calls   int
	usedAt  time.Time
	idle    *time.Timer
}

func (in *instance) starting() bool { return in.conn == nil && in.failure == nil && !in.stopped }

func (in *instance) stop() {
	if in.stopped {
		return
	}
	in.stopped, in.conn = true, nil
	in.idle.Stop()
	in.cancel()
	delete(in.server.instances, in.key)
}

// instance returns the server's instance for an environment and an owner. It
// starts one that is missing, and retries one that failed. The caller holds m.mu.
func (m *Manager) instance(s *server, env environ, owner string) *instance {
	key := env.key(s.variables, owner)
	in := s.instances[key]
	if in == nil {
		in = m.launch(s, key)
	}
	if in.usedAt = time.Now(); in.conn == nil {
		in.env = env
	}
	if in.failure != nil {
		in.failure = nil
		select {
		case in.retry <- struct{}{}:
		default:
		}
	}
	if in != s.primary && key == m.checkout(s.root).env.key(s.variables, "") {
		if s.primary != nil && in.starting() {
			in.problem = s.primary.problem // It stands until this one knows better.
		}
		s.primary = in
		m.opts.Contexts.Changed(s.root)
	}
	return in
}

func (m *Manager) launch(s *server, key string) *instance {
	ctx, cancel := context.WithCancel(m.ctx)
	in := &instance{server: s, key: key, cancel: cancel, retry: make(chan struct{}, 1)}
	in.idle = time.AfterFunc(m.opts.Idle, func() { m.stopIfIdle(in) })
	if ctx.Err() != nil || s.retired {
		in.stop()
		return in
	}
	if s.instances == nil {
		s.instances = map[string]*instance{}
	}
	s.instances[key] = in
	m.running.Go(func() {
		m.keepAlive(ctx, in)
		m.update(in, in.stop)
	})
	return in
}

func (m *Manager) stopIfIdle(in *instance) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch left := m.opts.Idle - time.Since(in.usedAt); {
	case in.stopped:
	case in.calls > 0 || in.starting():
		in.idle.Reset(m.opts.Idle)
	case left > 0:
		in.idle.Reset(left)
	default:
		in.stop()
		m.announce()
	}
}

// update changes an instance, and asks for a scan if that shows in its server's row.
func (m *Manager) update(in *instance, change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := in.server
	before := s.row()
	if in.stopped {
		return
	}
	if change(); in == s.primary && in.tools != nil {
		s.tools = in.tools
	}
	if now := s.row(); now.ContentHash != before.ContentHash || now.Status != before.Status || now.Error != before.Error {
		m.opts.Contexts.Changed(s.root)
	}
	m.announce()
}

func (m *Manager) keepAlive(ctx context.Context, in *instance) {
	delay := &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: time.Minute}
	for forgiving := true; ; forgiving = false {
		up, err := m.serve(ctx, in)
		if ctx.Err() != nil {
			return
		}
		if up > steady {
			delay.Reset()
			forgiving = true
		}
		m.opts.Log.Warn(ctx, "MCP server failed", slog.F("server", in.server.entry.Name), slog.F("error", err.Error()))
		m.update(in, func() {
			// One lost connection that a restart mends is no change of context.
			if in.conn, in.failure = nil, err; up == 0 || !forgiving {
				in.problem = err
			}
		})
		var later <-chan time.Time
		if !errors.Is(err, errEntry) { // Only another environment or entry mends that.
			later = time.After(delay.NextBackOff())
		}
		select {
		case <-ctx.Done():
			return
		case <-in.retry:
		case <-later:
			m.update(in, func() { in.failure = nil })
		}
	}
}

// serve is one life of the process. It returns how long that was usable, and
// why it ended, with secrets masked.
func (m *Manager) serve(ctx context.Context, in *instance) (up time.Duration, err error) {
	target, mask, err := m.target(ctx, in)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.New(snapshot.Clip(mask(err.Error()))) }()
	starting, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("it did not answer within %v", startTimeout))
	defer cancel()
	conn, err := upstream.Dial(starting, target)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	tools, err := m.list(starting, in, conn)
	if err != nil {
		return 0, err
	}
	m.update(in, func() { in.conn, in.mask, in.tools, in.failure, in.problem = conn, mask, tools, nil, nil })
	began := time.Now()
	err = m.follow(ctx, in, conn)
	m.update(in, func() { in.conn, in.failure = nil, errors.New(snapshot.Clip(mask(err.Error()))) })
	return time.Since(began), err
}

// follow lists the tools again whenever the server says that they changed.
func (m *Manager) follow(ctx context.Context, in *instance, conn *upstream.Conn) error {
	// A server that answers each listing with more news is asked ever more slowly.
	pace := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: time.Minute}
	var due <-chan time.Time
	for listedAt := time.Now(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-conn.Done():
			return conn.Err()
		case <-conn.Changed():
			if due == nil {
				if time.Since(listedAt) > time.Second {
					pace.Reset()
				}
				due = time.After(pace.NextBackOff())
			}
		case <-due:
			if _, err := m.relist(ctx, in, conn); err != nil {
				return err
			}
			due, listedAt = nil, time.Now()
		}
	}
}

func (m *Manager) relist(ctx context.Context, in *instance, conn *upstream.Conn) (*toolSet, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("it did not answer within %v", startTimeout))
	defer cancel()
	tools, err := m.list(ctx, in, conn)
	if err == nil {
		m.update(in, func() { in.tools = tools })
	}
	return tools, err
}

func (m *Manager) list(ctx context.Context, in *instance, conn *upstream.Conn) (*toolSet, error) {
	definitions, err := conn.Tools(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := newToolSet(definitions)
	if err != nil {
		return nil, fmt.Errorf("its tool list is malformed: %w", err)
	}
	m.mu.Lock()
	primary := in == in.server.primary
	m.mu.Unlock()
	return tools, m.save(ctx, in.server, tools, primary)
}
