package servers

// This file gives instances their logins, and has them follow each login and logout,
// whichever workspace's daemon made it.

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/host/dirwatch"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/oauth"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
)

// errLoginChanged is the error of the calls that a logout, or a login that does not work, cuts off.
var errLoginChanged = errors.New("a person logged out or in during the call, which may have had its effect")

// logins is the manager's part of the machine's logins.
type logins struct {
	store *oauth.Store
	// watch starts the watcher, which only a daemon with a remote server needs.
	watch sync.Once
	// applying is held while instances catch up with the store.
	applying sync.Mutex
}

// openLogin gives an instance that is about to dial a session, and returns that. It
// returns nil if the server has no use for one.
func (m *Manager) openLogin(in *instance, spec mcpconfig.Spec) *oauth.Session {
	var session *oauth.Session
	if spec.Transport != mcpconfig.Stdio && !hasOwnAuthorization(spec) {
		m.logins.watch.Do(m.watchLogins)
		m.mu.Lock()
		name := in.server.name
		m.mu.Unlock()
		session = m.logins.store.Open(oauth.Server{Name: name, URL: spec.URL, Env: spec.Env})
	}
	m.updateInstance(in, func() { in.login = session })
	return session
}

// hasOwnAuthorization reports whether an expanded entry has a credential where a token
// would go. A scheme alone is what a variable that is empty leaves.
func hasOwnAuthorization(spec mcpconfig.Spec) bool {
	for name, value := range spec.Headers {
		value = strings.TrimSpace(value)
		if strings.EqualFold(name, "Authorization") && value != "" && !strings.EqualFold(value, "Bearer") {
			return true
		}
	}
	return false
}

// needsLogin reports whether the server is down for want of a login. The caller holds m.mu.
func (s *server) needsLogin() bool {
	return s.primary != nil && s.primary.reportedErr != nil && s.primary.login.Refusal() != nil
}

// watchLogins applies each change of the store until the daemon stops. Without a watcher,
// a server still finds a new login at its next request.
func (m *Manager) watchLogins() {
	ctx := m.lifetime
	changed := make(chan struct{}, 1)
	watcher, err := dirwatch.New(func(string) {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	if err != nil {
		m.opts.Log.Warn(ctx, "cannot watch the logins", slog.Error(err))
		return
	}

	folders := dirwatch.Set{}
	folders.Add(filepath.Dir(m.opts.LoginDir), filepath.Base(m.opts.LoginDir))
	folders.AddAll(m.opts.LoginDir)
	renewWatch := func() {
		if _, err := watcher.Watch(folders); err != nil {
			m.opts.Log.Warn(ctx, "cannot watch the logins", slog.Error(err))
		}
	}
	renewWatch()

	m.supervisors.Go(func() {
		defer watcher.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case <-changed:
				renewWatch() // The folder itself may be new.
				m.applyLogins(ctx)
			}
		}
	})
}

// A loginUser is an instance with copies of what it had under the manager's lock.
type loginUser struct {
	instance *instance
	session  *oauth.Session
	conn     *upstream.Conn
}

// applyLogins restarts the instances whose login has changed. One that goes on working
// with a new login is left running, so that a wider scope costs no session and no call.
func (m *Manager) applyLogins(ctx context.Context) {
	m.logins.applying.Lock()
	defer m.logins.applying.Unlock()
	for _, user := range m.listLoginUsers() {
		changed, loggedIn := user.session.CatchUp()
		if !changed {
			continue
		}
		m.forgetLists(user.instance.server)
		if user.conn != nil && loggedIn {
			if _, err := m.refreshTools(ctx, user.instance, user.conn); err == nil || ctx.Err() != nil {
				continue
			}
		}
		if user.conn != nil {
			user.conn.CloseFor(errLoginChanged)
		}
		m.restart(user.instance)
	}
}

// listLoginUsers returns the instances that have a session. A primary one is among them
// even if it has stopped, since its server's row still has its error.
func (m *Manager) listLoginUsers() (users []loginUser) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.checkouts {
		for _, s := range c.servers {
			instances := slices.Collect(maps.Values(s.instances))
			if s.primary != nil && s.primary.stopped {
				instances = append(instances, s.primary)
			}
			for _, in := range instances {
				if in.login != nil {
					users = append(users, loginUser{instance: in, session: in.login, conn: in.conn})
				}
			}
		}
	}
	return users
}

// restart has an instance that is down, or whose connection was closed, try again at once.
func (m *Manager) restart(in *instance) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case in.stopped:
		if in == in.server.primary {
			m.ensureInstance(in.server, in.env, noOwner)
		}
	case in.conn == nil || in.conn.Err() != nil:
		in.conn = nil
		in.retry()
	}
	m.broadcast()
}
