package servers

// This file grants, checks and revokes the user's trust in a server's entry.

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// trustKind is what servers are called among the things that a user trusts.
const trustKind = "server"

// trustSubject describes an entry for the trust store. It is the same for every caller,
// so the entry's scripts are found with no variable set but the home folder.
func trustSubject(root string, e mcpconfig.Entry) trust.Subject {
	// Both errors are ignored: a variable that is unset stays empty, and leads to no script.
	home, _ := os.UserHomeDir()
	spec, _ := e.Expand(root, map[string]string{"HOME": home})

	argv := slices.Concat([]string{spec.Command}, spec.Args, []string{spec.EnvFile})
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		if preloadsCode(name) {
			argv = append(argv, spec.Env[name])
		}
	}
	// A file whose text stands in the command line or the URL decides what runs, as a script does.
	runs := mcpconfig.Spec{Command: e.Command, Args: e.Args, Cwd: e.Cwd, URL: e.URL}
	for _, path := range runs.Files() {
		argv = append(argv, resolveFile(root, home, path))
	}
	return trust.Subject{
		Kind:     trustKind,
		Name:     e.Name,
		Checkout: root,
		Entry:    e.TrustDigest(),
		Argv:     argv,
		Dir:      spec.Cwd,
	}
}

// preloadsCode reports whether a variable names code that runs before the command's own.
func preloadsCode(variable string) bool {
	switch variable {
	case "NODE_OPTIONS", "BASH_ENV", "ENV", "LD_PRELOAD", "DYLD_INSERT_LIBRARIES":
		return true
	default:
		return false
	}
}

// checkTrust gives a server its seal, and fails unless the user has trusted that.
func (m *Manager) checkTrust(ctx context.Context, s *server) error {
	s.seal = m.opts.Trust.Fingerprint(trustSubject(s.root, s.entry))

	// Trust in all of a server's tools covers any filter of them.
	if !s.entry.Filter.IsZero() {
		unfiltered := s.entry
		unfiltered.Filter = mcpconfig.Filter{}
		seal := m.opts.Trust.Fingerprint(trustSubject(s.root, unfiltered))
		if err := m.opts.Trust.Check(ctx, seal); err == nil {
			s.seal = seal
		}
	}
	return m.opts.Trust.Check(ctx, s.seal)
}

// TrustServers implements [coordv1.DRPCServerServiceServer].
func (m *Manager) TrustServers(ctx context.Context, req *coordv1.TrustServersRequest) (*coordv1.TrustServersResponse, error) {
	c, err := m.openCheckout(ctx, req.GetCaller(), req.GetEnviron(), true)
	if err != nil {
		return nil, err
	}

	resp := &coordv1.TrustServersResponse{}
	var seals []trust.Fingerprint
	heldBySeal := map[string][]*coordv1.Tool{}
	m.mu.Lock()
	chosen, err := c.serversToTrust(req.GetNames(), req.GetAll())
	for _, s := range chosen {
		seals = append(seals, s.seal)
		heldBySeal[s.seal.ID] = m.heldTools(s)
		resp.Accepted = append(resp.Accepted, m.describeHeldTools(s)...)
	}
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}

	if err := m.opts.Trust.Grant(ctx, seals...); err != nil {
		return nil, err
	}
	for sealID, tools := range heldBySeal {
		if err := m.acceptTools(ctx, sealID, tools); err != nil {
			return nil, err
		}
	}

	// The scan starts the servers, so the caller's variables go in first.
	m.mu.Lock()
	c.env = c.env.With(proc.UnpackEnv(req.GetEnviron()))
	m.mu.Unlock()
	if err := m.rescan(ctx, req.GetCaller()); err != nil {
		return nil, err
	}

	isChosen := func(s *server) bool {
		return slices.ContainsFunc(seals, func(seal trust.Fingerprint) bool { return seal.ID == s.seal.ID })
	}
	m.startServers(c, nil, isChosen)
	resp.Servers = m.describeOnceStarted(ctx, c, req.GetTimeoutMs(), isChosen)
	return resp, nil
}

// serversToTrust returns the servers that a request names, or all that trust can help.
func (c *checkout) serversToTrust(names []string, all bool) ([]*server, error) {
	for _, name := range names {
		s, err := c.findServer(name)
		if err != nil {
			return nil, err
		}
		if !s.canBeTrusted() {
			return nil, s.blockedError()
		}
	}

	var chosen []*server
	for _, s := range c.servers {
		if s.canBeTrusted() && (all || slices.Contains(names, s.name)) {
			chosen = append(chosen, s)
		}
	}
	if len(chosen) == 0 {
		return nil, errcode.NotFound.Errorf("there is no server to trust; `coord servers` lists what the configs declare")
	}
	return chosen, nil
}

// canBeTrusted reports whether nothing but a lack of trust keeps the server from running.
func (s *server) canBeTrusted() bool { return !s.isBlocked() || s.blockedAs == snapshot.Untrusted }

// UntrustServers implements [coordv1.DRPCServerServiceServer].
func (m *Manager) UntrustServers(ctx context.Context, req *coordv1.UntrustServersRequest) (*coordv1.UntrustServersResponse, error) {
	c, err := m.openCheckout(ctx, req.GetCaller(), nil, true)
	if err != nil {
		return nil, err
	}
	names := req.GetNames()
	if req.GetAll() {
		m.mu.Lock()
		for _, s := range c.servers {
			names = append(names, s.name)
		}
		m.mu.Unlock()
	}

	// A failure for one server must not leave the others trusted.
	resp := &coordv1.UntrustServersResponse{}
	var firstErr error
	for _, name := range names {
		revoked, err := m.revoke(ctx, c, name)
		switch {
		case revoked:
			resp.Untrusted = append(resp.Untrusted, name)
		case req.GetAll() && errcode.Of(err) == errcode.Refused: // It was not trusted, and nobody named it.
		case firstErr == nil:
			firstErr = err
		}
	}

	if err := m.rescan(ctx, req.GetCaller()); err != nil {
		return nil, err
	}
	if firstErr == nil && len(resp.GetUntrusted()) == 0 {
		return resp, errcode.Refused.Errorf("no server is trusted")
	}
	return resp, firstErr
}

// revoke takes trust from every version of an entry, so that going back to an older
// one does not bring it back. For NAME@CONFIG, it takes it from that version only.
func (m *Manager) revoke(ctx context.Context, c *checkout, name string) (revoked bool, _ error) {
	m.mu.Lock()
	s, findErr := c.findServer(name) // Trust can outlive its entry, so this need not succeed.
	m.mu.Unlock()

	subject := trust.Subject{Kind: trustKind, Name: name, Checkout: c.root}
	isVariant := findErr == nil && s.entry.Name != name
	if isVariant {
		subject.Name = s.entry.Name
		unfiltered := s.entry
		unfiltered.Filter = mcpconfig.Filter{}
		subject.Entry = unfiltered.TrustDigest()
	}
	revoked, err := m.opts.Trust.Revoke(ctx, subject)

	// That version may have been trusted with its filter too.
	if err == nil && isVariant && !s.entry.Filter.IsZero() {
		var revokedFiltered bool
		subject.Entry = s.entry.TrustDigest()
		revokedFiltered, err = m.opts.Trust.Revoke(ctx, subject)
		revoked = revoked || revokedFiltered
	}

	switch {
	case revoked || err != nil:
		return revoked, err
	case findErr != nil:
		return false, findErr
	default:
		return false, errcode.Refused.Errorf("server %q is not trusted", name)
	}
}

// rescan applies a change of trust: to the caller's checkout before it returns,
// and to the other worktrees soon after.
func (m *Manager) rescan(ctx context.Context, caller *coordv1.Caller) error {
	m.opts.Contexts.ProviderChanged("")
	_, err := m.openCheckout(ctx, caller, nil, false)
	return err
}
