package mcpbridge

import (
	"context"
	"sync"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A roleClaim is a session's one registration under Agent Mesh's ROLE.
type roleClaim struct {
	mu   sync.Mutex
	done bool
}

// takeRole registers the session's agent with the role that its editor was
// started with, so that work for that role reaches it before its first call.
// With no tool to join by, it also takes the role as its name if that is free,
// and so finds its tasks and mail again after a restart.
func (b *Bridge) takeRole(ctx context.Context, s *session) error {
	role := s.getenv("ROLE")
	if b.opts.Sets&Mesh == 0 || role == "" {
		return nil
	}
	s.role.mu.Lock()
	defer s.role.mu.Unlock()
	if s.role.done {
		return nil
	}
	req := &coordv1.RegisterRequest{Caller: s.caller(), Role: role, Exclusive: true}
	if req.GetCaller().GetBound() == "" && b.opts.Sets&(Core|AgentCoord) == 0 {
		req.Caller.Name = role
	}
	_, err := b.agents().Register(ctx, req)
	if code := errcode.Of(err); code == errcode.Exists || code == errcode.Unauthenticated {
		_, err = b.agents().Register(ctx, &coordv1.RegisterRequest{Caller: s.caller(), Role: role})
	}
	s.role.done = err == nil
	return err
}
