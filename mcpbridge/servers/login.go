package servers

// This file has the RPCs that log in to a remote server and out of it.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/oauth"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// restartWaitMs is how long a login waits for its server to start, to report on that.
const restartWaitMs = 20_000

// A loginTarget is a remote server as one caller's environment expands it.
type loginTarget struct {
	server *server
	spec   mcpconfig.Expanded
	remote oauth.Server
	env    proc.Env
	// blocked says why the server may not be contacted, and is nil if it may.
	blocked error
}

// findLoginTarget returns the remote server of that name.
func (m *Manager) findLoginTarget(c *checkout, name string, environ []byte) (loginTarget, error) {
	var t loginTarget
	m.mu.Lock()
	s, err := c.findServer(name)
	if err == nil && s.isBlocked() {
		t.blocked = s.blockedError()
	}
	t.env = c.env.With(proc.UnpackEnv(environ))
	m.mu.Unlock()
	if err != nil {
		return t, err
	}

	t.server = s
	switch {
	case s.entry.Err != nil:
		return t, t.blocked
	case s.entry.Transport == mcpconfig.Stdio:
		return t, errcode.Invalid.Errorf("server %q is a program, and only one with a URL has a login", name)
	}
	t.spec, err = expandSpec(s.entry.Spec, s.root, t.env)
	if err != nil {
		return t, errcode.Refused.Errorf("server %q: %w", name, err)
	}
	t.remote = oauth.Server{Name: name, URL: t.spec.URL, Env: t.spec.Env}
	return t, nil
}

// LogIn implements [coordv1.DRPCLoginServiceServer].
func (m *Manager) LogIn(req *coordv1.LogInRequest, stream coordv1.DRPCLoginService_LogInStream) error {
	ctx := stream.Context()
	c, err := m.openCheckout(ctx, req.GetCaller(), req.GetEnviron(), true)
	if err != nil {
		return err
	}
	t, err := m.findLoginTarget(c, req.GetServer(), req.GetEnviron())
	if err != nil {
		return err
	}
	if t.blocked != nil {
		return t.blocked
	}

	result, err := m.logIn(ctx, t, req, func(p oauth.Prompt) error {
		return stream.Send(&coordv1.LogInResponse{Prompt: &coordv1.LoginPrompt{Url: p.URL, RedirectUri: p.Redirect}})
	})
	if err != nil {
		return errcode.Refused.Errorf("cannot log in to %q: %s", req.GetServer(), snapshot.Clip(t.spec.Mask(err.Error())))
	}

	m.applyLogins(ctx)
	isTarget := func(s *server) bool { return s.id == t.server.id && s.entry.Name == t.server.entry.Name }
	m.startServers(c, req.GetEnviron(), isTarget)
	login := &coordv1.Login{Issuer: result.Issuer, Scopes: result.Scopes, Renews: result.Renews}
	if described := m.describeOnceStarted(ctx, c, restartWaitMs, isTarget); len(described) > 0 {
		login.Server = described[0]
	}
	return stream.Send(&coordv1.LogInResponse{Login: login})
}

func (m *Manager) logIn(ctx context.Context, t loginTarget, req *coordv1.LogInRequest, ask func(oauth.Prompt) error) (oauth.Result, error) {
	if hasOwnAuthorization(t.spec.Spec) {
		return oauth.Result{}, errors.New("its entry sends an Authorization header of its own; remove that first")
	}
	settings, err := loginSettings(t, req)
	if err != nil {
		return oauth.Result{}, err
	}
	if err := m.provokeChallenge(ctx, t); err != nil {
		return oauth.Result{}, err
	}
	return m.logins.store.LogIn(ctx, oauth.Request{
		Server:     t.remote,
		Settings:   settings,
		MoreScopes: strings.Fields(strings.Join(req.GetScopes(), " ")),
		Ask:        ask,
	})
}

// loginSettings returns the entry's settings, less those that the request replaces.
func loginSettings(t loginTarget, req *coordv1.LogInRequest) (mcpconfig.OAuth, error) {
	written := t.server.entry.OAuth
	if req.GetClientId() != "" && req.GetClientId() != written.ClientID { // These are another client's.
		written.ClientID = ""
		written.ClientSecret = ""
		written.PrivateKey = ""
	}
	if req.GetClientSecret() != "" { // Its variable need not be set, then.
		written.ClientSecret = ""
	}

	values, err := withFiles(t.env, t.server.root, written.Files())
	if err != nil {
		return mcpconfig.OAuth{}, err
	}
	settings, err := written.Expand(t.server.root, values)
	settings.ClientID = cmp.Or(req.GetClientId(), settings.ClientID)
	settings.ClientSecret = cmp.Or(req.GetClientSecret(), settings.ClientSecret)
	settings.RedirectURI = cmp.Or(req.GetRedirectUri(), settings.RedirectURI)
	return settings, err
}

// provokeChallenge speaks to the server with no token, since its refusal says how to log in.
// A server that refuses only some calls passes, and may have a login all the same.
func (m *Manager) provokeChallenge(ctx context.Context, t loginTarget) error {
	ctx, cancel := m.withStartupTimeout(ctx, t.server)
	defer cancel()
	session := m.logins.store.OpenAnonymous(t.remote)
	conn, err := upstream.Dial(ctx, upstream.Target{Spec: t.spec.Spec, Root: t.server.root, Login: session})
	if err == nil {
		defer conn.Close()
		_, _, err = conn.Tools(ctx)
	}
	if session.HasAnswer() {
		return nil
	}
	return err
}

// LogOut implements [coordv1.DRPCLoginServiceServer].
func (m *Manager) LogOut(ctx context.Context, req *coordv1.LogOutRequest) (*coordv1.LogOutResponse, error) {
	ended, err := m.logOut(ctx, req)
	m.applyLogins(ctx)
	if err != nil {
		return nil, err
	}

	resp := &coordv1.LogOutResponse{}
	for _, logout := range ended {
		described := &coordv1.Logout{Server: logout.Server, Revoked: logout.NotRevoked == nil}
		if logout.NotRevoked != nil {
			described.Error = snapshot.Clip(logout.NotRevoked.Error())
		}
		resp.Logouts = append(resp.Logouts, described)
	}
	return resp, nil
}

func (m *Manager) logOut(ctx context.Context, req *coordv1.LogOutRequest) ([]oauth.Logout, error) {
	if req.GetAll() {
		return m.logins.store.LogOutAll(ctx, proc.UnpackEnv(req.GetEnviron()))
	}
	c, err := m.openCheckout(ctx, req.GetCaller(), req.GetEnviron(), true)
	if err != nil {
		return nil, err
	}
	t, err := m.findLoginTarget(c, req.GetServer(), req.GetEnviron())
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, m.logins.store.AdviceOnLeftover(req.GetServer()))
	}
	return m.logins.store.LogOut(ctx, t.remote)
}
