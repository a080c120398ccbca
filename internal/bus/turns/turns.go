// Package turns decides what a hook's event means on the bus. A turn is one stretch
// of a model's work, from a prompt until it stops. The package sets the agent's
// state, says whether mail is due, and whether a turn may be kept going or
// started for that mail.
package turns

import (
	"context"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/limits"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/bus/wakelimit"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Service follows the turns of one workspace's agents.
type Service struct {
	ws        *store.Workspace
	agents    *identity.Registry
	wakeLimit *wakelimit.Service
	limits    *limits.Keeper
	sections  []RecapSection
}

var _ coordv1.DRPCTurnServiceServer = (*Service)(nil)

// New returns the service of ws. Each section adds a line to an agent's recap.
func New(ws *store.Workspace, agents *identity.Registry, limit *wakelimit.Service, sections []RecapSection) *Service {
	return &Service{ws: ws, agents: agents, wakeLimit: limit, limits: limits.New(ws, agents), sections: sections}
}

// ReportTurn implements [coordv1.DRPCTurnServiceServer].
func (s *Service) ReportTurn(ctx context.Context, req *coordv1.ReportTurnRequest) (*coordv1.ReportTurnResponse, error) {
	var resp *coordv1.ReportTurnResponse
	err := s.ws.Write(ctx, func(tx *store.Tx) error {
		resp = &coordv1.ReportTurnResponse{}
		return s.report(tx, req, resp)
	})
	return resp, err
}

func (s *Service) report(tx *store.Tx, req *coordv1.ReportTurnRequest, resp *coordv1.ReportTurnResponse) error {
	startSource := req.GetSource()
	if editors.Kind(req.GetKind()) == editors.End {
		startSource = "" // For this event the source says why the conversation ends.
	}
	a, editorPID, err := s.agents.ResolveConversation(tx, req.GetCaller(), startSource)
	if a == nil || err != nil {
		return err
	}
	resp.AgentId = a.ID
	resp.Name = a.Name
	resp.EditorPid = editorPID

	if req.GetTyped() && !req.GetSubagent() {
		if err := wakelimit.Renew(tx, a.ID); err != nil {
			return err
		}
	}
	if err := s.addDelivery(tx, a, req, resp); err != nil {
		return err
	}

	if err := s.followLimit(tx, a, req); err != nil {
		return err
	}
	if err := setState(tx, a, stateAfter(req, a, resp.GetMailSeq() != 0)); err != nil {
		return err
	}
	resp.State = a.State()
	resp.Limit, err = limits.Of(tx, a)
	return err
}

// setState puts an agent in a state, unless that is empty.
func setState(tx *store.Tx, a *identity.Agent, state string) error {
	if state == "" || state == a.State() {
		return nil
	}
	if err := identity.SetActivity(tx, a, state); err != nil {
		return err
	}
	if err := identity.Heartbeat(tx, a); err != nil {
		return err
	}
	return wakelimit.SetHeld(tx, a.ID, "")
}

// addDelivery adds to resp what the hook should hand to the model: a recap at the
// start of a conversation, and later the place of its newest mail.
func (s *Service) addDelivery(tx *store.Tx, a *identity.Agent, req *coordv1.ReportTurnRequest, resp *coordv1.ReportTurnResponse) (err error) {
	kind := editors.Kind(req.GetKind())
	channel := editors.ParseChannel(req.GetChannel())
	if req.GetSubagent() || channel == editors.Mute {
		return nil
	}
	if kind == editors.Start {
		// Mail handed over now would lie unanswered before an idle model.
		resp.Recap, err = s.recap(tx, a)
		return err
	}
	mail, err := messaging.PendingFor(tx, a.ID)
	if err != nil {
		return err
	}
	if kind != editors.Stop {
		resp.MailSeq = mail.Any
		return nil
	}

	// Mail at a stop keeps the turn going, which counts as a wake-up.
	alreadyAnnounced := channel == editors.AsUser && mail.Waking <= req.GetAnnouncedSeq()
	if mail.Waking == 0 || alreadyAnnounced {
		return nil
	}
	resp.Held, err = s.wakeLimit.Check(tx, a, req.GetCaller().GetOrigin().GetLogin())
	if resp.GetHeld() != "" || err != nil {
		return err
	}
	resp.MailSeq = mail.Waking
	return wakelimit.Spend(tx, a.ID)
}

// stateAfter returns the state that an event puts an agent in, or "" if it says nothing of that.
func stateAfter(req *coordv1.ReportTurnRequest, a *identity.Agent, withMail bool) string {
	kind := editors.Kind(req.GetKind())
	if a.State() == identity.Limited && !beginsTry(req) {
		return ""
	}
	if kind == editors.Waiting {
		return identity.Waiting
	}
	// A subagent may work on in the background, with no stop to follow. Its events
	// count only when they show that the person has answered a question.
	endsWaiting := kind == editors.AfterTool && a.State() == identity.Waiting
	if req.GetSubagent() && !endsWaiting {
		return ""
	}
	switch {
	case kind == editors.Prompt, kind == editors.BeforeTool, kind == editors.AfterTool, kind == editors.Retrying:
		return identity.Working
	case kind == editors.Stop && withMail:
		return identity.Working
	case kind == editors.Stop, kind == editors.Idle:
		return identity.Idle
	case kind == editors.Start && req.GetSource() != "compact":
		return identity.Idle
	case kind == editors.End && editors.IsFinalEnd(req.GetSource()):
		return identity.Gone
	default:
		return ""
	}
}

// AwaitWake implements [coordv1.DRPCTurnServiceServer].
func (s *Service) AwaitWake(ctx context.Context, req *coordv1.AwaitWakeRequest) (*coordv1.AwaitWakeResponse, error) {
	var resp *coordv1.AwaitWakeResponse
	err := s.ws.Write(ctx, func(tx *store.Tx) error {
		a, err := identity.Peek(tx, req.GetCaller())
		if err != nil {
			return err
		}
		if err := restoreLimit(tx, a, req.GetCaller()); err != nil {
			return err
		}
		if a != nil && a.State() == identity.Limited {
			resp = &coordv1.AwaitWakeResponse{AgentId: a.ID, GoOn: true}
			return limits.AwaitRetry(tx, a)
		}
		if a == nil || a.State() != identity.Idle {
			return store.Park(0, identity.Topic)
		}
		mail, err := messaging.PendingFor(tx, a.ID)
		if err != nil {
			return err
		}
		if mail.Waking > req.GetAnnouncedSeq() {
			held, err := s.wakeLimit.Check(tx, a, req.GetCaller().GetOrigin().GetLogin())
			if err != nil {
				return err
			}
			if held == "" {
				resp = &coordv1.AwaitWakeResponse{AgentId: a.ID, MailSeq: mail.Waking}
				return nil
			}
		}
		return store.Park(0, append(mail.Topics, identity.Topic)...)
	})
	return resp, err
}

// HoldWake implements [coordv1.DRPCTurnServiceServer].
func (s *Service) HoldWake(ctx context.Context, req *coordv1.HoldWakeRequest) (*coordv1.HoldWakeResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.HoldWakeResponse, error) {
		err := wakelimit.SetHeld(tx, me.ID, req.GetReason())
		return &coordv1.HoldWakeResponse{}, err
	})
}
