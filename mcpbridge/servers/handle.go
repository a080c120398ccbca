package servers

// This file finds the instance that serves a caller, and keeps it up during a request.

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// noOwner is the owner of an instance that all agents share.
const noOwner = ""

// ownerFor names whose instance serves the caller. A session keeps its first owner,
// and so its state in a per-agent server, when it takes another name.
func (m *Manager) ownerFor(ctx context.Context, s *server, caller *coordv1.Caller) (string, error) {
	if !s.entry.PerAgent {
		return noOwner, nil
	}
	who, err := m.opts.Roster.WhoAmI(ctx, &coordv1.WhoAmIRequest{Caller: caller})
	if err != nil {
		return "", err
	}

	session := "session " + caller.GetSession()
	agent := "agent " + names.Fold(who.GetName())
	var aliases []string
	if caller.GetSession() != "" {
		aliases = append(aliases, session)
	}
	if who.GetName() != "" {
		aliases = append(aliases, agent)
	}
	newOwner := cmp.Or(strings.Join(aliases, ", "), agent)

	m.mu.Lock()
	defer m.mu.Unlock()
	if s.owners == nil {
		s.owners = map[string]string{}
	}
	owner := cmp.Or(s.owners[session], s.owners[agent], newOwner)
	for _, alias := range aliases {
		s.owners[alias] = owner
	}
	return owner, nil
}

// A handle keeps an instance from being stopped as idle. It has copies of what a
// request needs, which can be used without the manager's lock.
type handle struct {
	instance    *instance
	serverName  string
	conn        *upstream.Conn
	maskSecrets func(string) string
}

// handle returns a handle on the instance as it is now. The caller holds m.mu, and passes
// the handle to release.
func (in *instance) handle() handle {
	in.openHandles++
	return handle{instance: in, serverName: in.server.name, conn: in.conn, maskSecrets: in.maskSecrets}
}

// mask returns the text of an error of the connection, without secrets.
func (h handle) mask(err error) string { return snapshot.Clip(h.maskSecrets(err.Error())) }

// failure words an error of the connection for the caller.
func (h handle) failure(err error) error {
	if errors.Is(err, upstream.ErrSessionLost) {
		return errcode.Refused.Errorf("server %q failed: %w", h.serverName, upstream.ErrSessionLost)
	}
	return errcode.Refused.Errorf("server %q failed: %s", h.serverName, h.mask(err))
}

// A request is one that may start a server.
type request interface {
	GetCaller() *coordv1.Caller
	GetEnviron() []byte
}

// withInstance calls use with a handle on the caller's instance of a server.
func (m *Manager) withInstance(ctx context.Context, c *checkout, s *server, req request, use func(handle) error) error {
	owner, err := m.ownerFor(ctx, s, req.GetCaller())
	if err != nil {
		return err
	}
	return m.withHandle(ctx, c, s, req.GetEnviron(), owner, use)
}

// withHandle calls use with a handle on one owner's instance. If a remote server turns the
// request away since it has lost the session, use is called once more, in a new session.
func (m *Manager) withHandle(ctx context.Context, c *checkout, s *server, environ []byte, owner string, use func(handle) error) error {
	try := func() error {
		h, err := m.acquire(ctx, c, s, environ, owner)
		if err != nil {
			return err
		}
		defer m.release(h)
		return use(h)
	}
	if err := try(); !errors.Is(err, upstream.ErrSessionLost) {
		return err
	}
	return try()
}

// acquire returns a handle on the caller's instance once that is up, or why it is
// not. The caller passes the handle to release.
func (m *Manager) acquire(ctx context.Context, c *checkout, s *server, environ []byte, owner string) (handle, error) {
	h, err := m.newHandle(c, s, proc.UnpackEnv(environ), owner)
	if err != nil {
		return handle{}, err
	}

	var attemptErr error
	err = m.waitUntil(ctx, func() bool {
		h.conn = h.instance.conn
		h.maskSecrets = h.instance.maskSecrets
		attemptErr = h.instance.attemptErr
		return !h.instance.isStarting()
	})
	if err == nil && h.conn == nil {
		if attemptErr == nil { // The instance was stopped.
			attemptErr = errors.New("its entry or its trust changed; try again")
		}
		err = errcode.Refused.Errorf("server %q failed: %s", h.serverName, attemptErr)
	}
	if err != nil {
		m.release(h)
		return handle{}, err
	}
	return h, nil
}

// newHandle returns a handle on the caller's instance, which may still be starting.
func (m *Manager) newHandle(c *checkout, s *server, env proc.Env, owner string) (handle, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.isBlocked() {
		return handle{}, s.blockedError()
	}
	if c.env == nil {
		c.env = env
	}
	return m.ensureInstance(s, c.env.With(env), owner).handle(), nil
}

func (m *Manager) release(h handle) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h.instance.openHandles--
	h.instance.lastUsed = time.Now()
}
