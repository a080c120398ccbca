package work

// This file finds out who makes a call.

import (
	"context"
	"crypto/rand"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A caller is whoever makes a call, as the bus knows them.
type caller struct{ *coordv1.WhoAmIResponse }

func (s *Service) whoIs(ctx context.Context, c *coordv1.Caller) (caller, error) {
	who, err := s.agents.WhoAmI(ctx, &coordv1.WhoAmIRequest{Caller: c})
	if err != nil || who.GetAgentId() != "" || c.GetSession() == "" {
		return caller{who}, err
	}

	// A bridge that has just started takes over its editor's agent only with its first write.
	if _, err := s.agents.Heartbeat(ctx, &coordv1.HeartbeatRequest{Caller: withNewKey(c)}); err != nil {
		return caller{}, err
	}
	who, err = s.agents.WhoAmI(ctx, &coordv1.WhoAmIRequest{Caller: c})
	return caller{who}, err
}

func (c caller) holds(task *coordv1.Task) bool {
	if c.GetPerson() {
		return names.Fold(c.GetName()) == names.Fold(task.GetAssignedAgent())
	}
	return c.GetAgentId() == holderOf(task)
}

// withNewKey returns the same caller for a request of its own.
func withNewKey(c *coordv1.Caller) *coordv1.Caller {
	other := proto.CloneOf(c)
	other.Key = rand.Text()
	return other
}

// mayComplete reports whether a caller is the holder, forces, or is the person and goes on with a
// completion that the check has stopped.
func (c caller) mayComplete(task *coordv1.Task, force bool) bool {
	state := task.GetCheck().GetState()
	takesOver := c.GetPerson() && (state == checkNeedsPerson || state == checkRunning)
	return c.holds(task) || takesOver || (force && c.GetPausedBy() == "")
}

// locate is for a shell that acts for an agent by name from the main checkout, while the agent works
// in a worktree of that repository. It puts that worktree into the caller's origin.
func (s *Service) locate(ctx context.Context, c *coordv1.Caller) {
	from := c.GetOrigin().GetCheckout()
	isByName := c.GetName() != "" && c.GetSession() == ""
	if !isByName || !hasWorktrees(from) || from != workspace.MainCheckout(from) {
		return
	}
	if checkout := s.lastCheckout(ctx, c); isCheckout(checkout) && workspace.RepositoryOf(checkout) == from {
		c.Origin.Checkout = checkout
	}
}

// lastCheckout returns where on this machine an agent works or last worked, or "".
func (s *Service) lastCheckout(ctx context.Context, c *coordv1.Caller) string {
	who, err := s.whoIs(ctx, c)
	if err != nil || who.GetAgentId() == "" {
		return ""
	}
	if member, isMember := s.opts.Members.ByID(who.GetAgentId()); isMember {
		return member.Path
	}
	resp, err := s.agents.GetAgent(ctx, &coordv1.GetAgentRequest{Caller: &coordv1.Caller{AgentId: who.GetAgentId()}})
	if err != nil || resp.GetAgent().GetHost() != c.GetOrigin().GetHost() {
		return ""
	}
	return resp.GetAgent().GetCheckout()
}

// hasWorktrees reports whether the repository of a checkout has any linked worktree.
func hasWorktrees(checkout string) bool {
	return isCheckout(checkout) && len(workspace.Worktrees(workspace.SharedGitDir(checkout))) > 0
}
