package turns

// This file decides which events put an agent in the state limited, and which take it out.

import (
	"context"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/limits"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// followLimit records an event's failure, or ends the agent's limit if the event shows that it is over.
func (s *Service) followLimit(tx *store.Tx, a *identity.Agent, req *coordv1.ReportTurnRequest) error {
	if req.GetSubagent() {
		return nil // Its agent hears of a subagent's failure, and decides what to do.
	}
	kind := editors.Kind(req.GetKind())
	if req.GetFailure() != nil {
		report := limits.Report{
			Failure:       req.GetFailure(),
			EditorRetries: kind == editors.Retrying,
			Login:         req.GetCaller().GetOrigin().GetLogin(),
		}
		if err := s.limits.Record(tx, a, report); err != nil {
			return err
		}
		return setState(tx, a, identity.Limited)
	}

	switch {
	case kind == editors.BeforeTool, kind == editors.AfterTool, kind == editors.Stop:
		return limits.End(tx, a, "its model has answered")
	case kind == editors.Start && req.GetSource() == "resume":
		return endUnlessBeforeReset(tx, a, "its conversation was resumed")
	case kind == editors.Start && req.GetSource() != "compact":
		return limits.End(tx, a, "a conversation has begun")
	case kind == editors.End && editors.IsFinalEnd(req.GetSource()):
		return limits.End(tx, a, "its editor has ended")
	case kind == editors.Idle:
		return limits.EndIfTrying(tx, a, "its turn was interrupted")
	}
	return nil
}

// endUnlessBeforeReset ends the limit of an editor that has been started again, unless a try is known to fail.
func endUnlessBeforeReset(tx *store.Tx, a *identity.Agent, reason string) error {
	switch awaitsReset, err := limits.AwaitsReset(tx, a.ID); {
	case err != nil:
		return err
	case awaitsReset:
		return setState(tx, a, identity.Limited)
	}
	return limits.End(tx, a, reason)
}

// restoreLimit makes an agent, which may be nil, limited again if its state was reset only because its
// conversation was detached for a while. Any other conversation has ended the limit with its start.
func restoreLimit(tx *store.Tx, a *identity.Agent, caller *coordv1.Caller) error {
	if a == nil || !a.Attached || a.State() != identity.Idle || caller.GetOrigin().GetConversation() == "" {
		return nil
	}
	if exists, err := limits.Exists(tx, a.ID); !exists || err != nil {
		return err
	}
	return setState(tx, a, identity.Limited)
}

// EndLimit implements [coordv1.DRPCTurnServiceServer].
func (s *Service) EndLimit(ctx context.Context, req *coordv1.EndLimitRequest) (*coordv1.EndLimitResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.EndLimitResponse, error) {
		end := limits.End
		if req.GetKeepUntilReset() {
			end = endUnlessBeforeReset
		}
		if err := end(tx, me.Agent, "its editor was started again"); err != nil {
			return nil, err
		}
		limit, err := limits.Of(tx, me.Agent)
		return &coordv1.EndLimitResponse{Limit: limit}, err
	})
}

// beginsTry reports whether an event shows a limited agent's editor asking its model again.
func beginsTry(req *coordv1.ReportTurnRequest) bool {
	kind := editors.Kind(req.GetKind())
	return req.GetFailure() == nil && (kind == editors.Prompt || kind == editors.Retrying)
}
