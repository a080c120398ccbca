package stale

// This file learns how an agent's editor was started, which decides what it loads.

import (
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// learnStart fills in what no hook has said of an agent: its launch folder, if the caller knows
// that, and its editor's variables.
func (s *Service) learnStart(ctx context.Context, b *coordv1.Baseline, origin *coordv1.Origin, launchDir string) {
	if launchDir != "" && (b.GetLaunchDir() == "" || b.GetCheckout() != origin.GetCheckout()) {
		b.LaunchDir = launchDir
	}
	// A command does not name the editor, and a person may run it in the agent's name.
	if origin.GetClient() != "" && !s.opts.Contexts.HasEnvironment(ctx, b.GetAgentId()) {
		s.readEnvironment(ctx, b, origin)
	}
}

// readEnvironment takes the variables of the editor whose hook or bridge makes this call.
func (s *Service) readEnvironment(ctx context.Context, b *coordv1.Baseline, origin *coordv1.Origin) {
	editor, env := proc.EditorOfPeer(ctx)
	isEditor := func(p *coordv1.Process) bool { return p.GetPid() == editor.GetPid() }
	// An event that was missed can be reported during the call of another editor.
	if editor != nil && slices.ContainsFunc(origin.GetLineage(), isEditor) {
		s.opts.Contexts.SetEnvironment(ctx, b.GetAgentId(), editors.EnvironmentOf(env.Get))
	}
}
