package servers

// This file is the goroutine behind each instance, which starts it, restarts it and
// keeps its list of tools current.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cdr.dev/slog/v3"
	"github.com/cenkalti/backoff/v5"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
)

// healthyUptime is how long a connection must last for its end to be no crash loop.
const healthyUptime = 30 * time.Second

// supervise starts the instance, and again whenever it ends, until ctx does.
func (m *Manager) supervise(ctx context.Context, in *instance) {
	delay := &backoff.ExponentialBackOff{
		InitialInterval:     250 * time.Millisecond,
		Multiplier:          2,
		RandomizationFactor: 0.2,
		MaxInterval:         time.Minute,
	}
	for attempt := 1; ; attempt++ {
		uptime, err := m.runOnce(ctx, in)
		if ctx.Err() != nil {
			return
		}
		m.opts.Log.Warn(ctx, "MCP server failed", slog.F("server", in.server.entry.Name), slog.F("error", err.Error()))

		wasHealthy := uptime > healthyUptime
		if wasHealthy {
			delay.Reset()
		}
		// One lost connection that a restart mends is no change of context, so it is not reported.
		isolatedLoss := uptime > 0 && (attempt == 1 || wasHealthy || errors.Is(err, upstream.ErrSessionLost))
		m.updateInstance(in, func() {
			in.endAttempt(err)
			if !isolatedLoss {
				in.reportedErr = err
			}
		})

		var retryDue <-chan time.Time
		if !errors.Is(err, errMisconfigured) { // Only another environment or entry mends that.
			retryDue = time.After(delay.NextBackOff())
		}
		select {
		case <-ctx.Done():
			return
		case <-in.retryNow:
		case <-retryDue:
			m.updateInstance(in, func() { in.attemptErr = nil })
		}
	}
}

// runOnce is one life of the process or connection. It returns how long that was
// usable, and why it ended, with secrets masked. The error is never nil.
func (m *Manager) runOnce(ctx context.Context, in *instance) (uptime time.Duration, _ error) {
	spec, err := m.resolveSpec(ctx, in)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", errMisconfigured, err)
	}
	login := m.openLogin(in, spec.Spec)
	mask := func(text string) string { return spec.Mask(login.Mask(text)) }
	masked := func(err error) error { return errors.New(snapshot.Clip(mask(err.Error()))) }

	starting, cancel := m.withStartupTimeout(ctx, in.server)
	defer cancel()
	conn, err := upstream.Dial(starting, upstream.Target{Spec: spec.Spec, Root: in.server.root, Started: m.opts.Started, Login: login})
	if err != nil {
		return 0, masked(err)
	}
	defer conn.Close()
	tools, err := m.listTools(starting, in, conn)
	if err != nil {
		return 0, masked(err)
	}
	m.updateInstance(in, func() {
		in.conn = conn
		in.maskSecrets = mask
		in.tools = tools
		in.info = conn.Info()
		in.server.changes = changedNow()
		in.attemptErr = nil
		in.reportedErr = nil
	})

	began := time.Now()
	cause := m.watchLists(ctx, in, conn)
	err = masked(cause)
	if errors.Is(cause, upstream.ErrSessionLost) {
		err = upstream.ErrSessionLost
	}
	// Closing the connection takes a while, and no call may use it meanwhile.
	m.updateInstance(in, func() { in.endAttempt(err) })
	return time.Since(began), err
}

// watchLists lists the tools again whenever the server says that they changed, and tells the
// bridges when its other lists do. It returns why the connection or ctx ended.
func (m *Manager) watchLists(ctx context.Context, in *instance, conn *upstream.Conn) error {
	// A server that answers each listing with another change is asked ever more slowly.
	delay := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: time.Minute}
	lastListed := time.Now()
	var listingDue <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-conn.Done():
			return conn.Err()
		case <-conn.ToolsChanged():
			if listingDue != nil {
				continue
			}
			if time.Since(lastListed) > time.Second {
				delay.Reset()
			}
			listingDue = time.After(delay.NextBackOff())
		case <-conn.PromptsChanged():
			m.updateInstance(in, func() { in.server.changes.prompts = time.Now().UnixNano() })
		case <-conn.ResourcesChanged():
			m.updateInstance(in, func() { in.server.changes.resources = time.Now().UnixNano() })
		case <-listingDue:
			_, err := m.refreshTools(ctx, in, conn)
			if upstream.IsHiccup(err) {
				listingDue = time.After(time.Second + delay.NextBackOff())
				continue
			}
			if err != nil {
				return err
			}
			listingDue = nil
			lastListed = time.Now()
		}
	}
}

// refreshTools lists the tools of an instance that is up, and makes them its own.
func (m *Manager) refreshTools(ctx context.Context, in *instance, conn *upstream.Conn) (*snapshot.ToolSet, error) {
	ctx, cancel := m.withStartupTimeout(ctx, in.server)
	defer cancel()
	tools, err := m.listTools(ctx, in, conn)
	if err != nil {
		return nil, err
	}
	m.updateInstance(in, func() { in.tools = tools })
	return tools, nil
}

// listTools asks the server for its tools, and stores them.
func (m *Manager) listTools(ctx context.Context, in *instance, conn *upstream.Conn) (*snapshot.ToolSet, error) {
	definitions, leftOut, err := conn.Tools(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := snapshot.NewToolSet(definitions)
	if err != nil {
		return nil, fmt.Errorf("its tool list is malformed: %w", err)
	}

	m.mu.Lock()
	in.leftOut = leftOut
	isPrimary := in == in.server.primary
	m.mu.Unlock()
	if err := m.saveTools(ctx, in.server, tools, conn.Info().Instructions, isPrimary); err != nil {
		return nil, err
	}
	return tools, nil
}
