package hooks

import (
	"cmp"
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/delivery/hookrelay"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Hook implements [coordv1.DRPCHookServiceServer].
func (s *Service) Hook(ctx context.Context, req *coordv1.HookRequest) (*coordv1.HookResponse, error) {
	ev := req.GetEvent()
	caller, err := withSession(req.GetCaller())
	if err != nil {
		return nil, err
	}
	firedAt := time.Now()
	known := s.findConversation(caller.GetSession())
	switch {
	case known != nil:
		known.markSubagent(ev)
		known.failures.addFailure(ev)
	case editors.Kind(ev.GetKind()) == editors.End:
		// A conversation whose first event is its end needs no agent.
		return &coordv1.HookResponse{}, nil
	case s.opts.OnConversation != nil:
		s.opts.OnConversation(ctx, caller)
	}

	// The edit is checked first, since its verdict has to arrive even if the bus is silent.
	verdict := s.checkEdits(ctx, caller, ev.GetEdits())

	busCtx, cancel := s.limitBusCalls(ctx, req)
	defer cancel()
	conv, turn, err := s.reportInOrder(busCtx, caller, req)
	s.conflicts().ObserveHook(req)
	if seen := cmp.Or(conv, known); seen != nil {
		seen.failures.observe(ev, firedAt)
	}
	if conv == nil {
		s.keepIfMissed(ctx, req, firedAt, err)
		for _, fn := range s.onUnplaced {
			fn(req)
		}
		return s.replyWithoutBus(caller, req, verdict, err)
	}
	s.follow(busCtx, conv, req, turn)

	if verdict.GetDenied() {
		return denial(verdict), nil
	}
	conv.queueWarning(verdict.GetExplanation())
	resp := s.reply(busCtx, conv, ev, turn)
	kind := editors.Kind(ev.GetKind())
	conv.failures.repeatDroppedPrompt(ev, resp)
	if kind == editors.Stop && resp.GetText() != "" {
		conv.failures.keepTurnOpen()
	}
	if kind == editors.Stop && turn.GetMailSeq() != 0 && resp.GetText() == "" {
		// The bus expects the turn to go on for new mail, but another reader has taken that.
		_, err = s.turns.ReportTurn(s.lifetime, &coordv1.ReportTurnRequest{Caller: caller, Kind: string(editors.Idle)})
		s.keepIfMissed(ctx, req, firedAt, err)
		ended := proto.CloneOf(turn)
		ended.MailSeq = 0
		s.announce(req, ended)
	}
	return resp, err
}

// reportInOrder is [Service.reportTurn] after all the events that the bus has missed.
func (s *Service) reportInOrder(
	ctx context.Context, caller *coordv1.Caller, req *coordv1.HookRequest,
) (*conversation, *coordv1.ReportTurnResponse, error) {
	if err := s.replayBacklog(ctx); err != nil {
		return nil, nil, err
	}
	return s.reportTurn(ctx, caller, req.GetEvent(), req.GetRoutes())
}

// follow brings this machine in line with an event that the bus knows of.
func (s *Service) follow(ctx context.Context, conv *conversation, req *coordv1.HookRequest, turn *coordv1.ReportTurnResponse) {
	ev := req.GetEvent()
	conv.recordHook()
	s.logActivity(ev, turn)

	// The baseline comes first, since the fleet may change the worktree as soon as it hears of a start.
	kind := editors.Kind(ev.GetKind())
	if kind == editors.Start && !ev.GetSubagent() {
		err := s.opts.Stale.BeginConversation(ctx, conv.agentCaller(turn), ev.GetDir(), ev.GetSource())
		s.warnIfFailed(ctx, "record what an agent starts from", err)
	}
	s.announce(req, turn)
	if kind == editors.End && ev.GetSource() != "clear" {
		conv.end()
	}
}

// announce calls the functions that were given to [Service.OnEvent].
func (s *Service) announce(req *coordv1.HookRequest, turn *coordv1.ReportTurnResponse) {
	for _, fn := range s.onEvent {
		fn(req, turn)
	}
}

// limitBusCalls returns the context for a hook's calls to the bus. It ends early while a
// hub does not answer, so that the editor does not wait out the hook's whole timeout at
// each step. Before an edit the bus gets only a share of that timeout in any case, since
// the verdict has to reach the editor.
func (s *Service) limitBusCalls(ctx context.Context, req *coordv1.HookRequest) (context.Context, context.CancelFunc) {
	const share = 5 // The bus gets a fifth.
	timeout := cmp.Or(time.Duration(req.GetPatienceMs())*time.Millisecond, hookrelay.DefaultTimeout)
	ctx, stop := s.opts.Liveness.CancelOnSilence(ctx, timeout/share)
	if len(req.GetEvent().GetEdits()) == 0 {
		return ctx, stop
	}
	ctx, cancel := context.WithTimeout(ctx, min(timeout, hookrelay.DefaultTimeout)/share)
	return ctx, func() {
		cancel()
		stop()
	}
}

// reportTurn tells the bus of an event, and returns the event's conversation. That is nil
// if the bus did not answer, or cannot tell which agent the hook belongs to.
func (s *Service) reportTurn(
	ctx context.Context, caller *coordv1.Caller, ev *coordv1.HookEvent, routes *coordv1.WakeRoutes,
) (*conversation, *coordv1.ReportTurnResponse, error) {
	req := &coordv1.ReportTurnRequest{
		Caller:   caller,
		Kind:     ev.GetKind(),
		Source:   ev.GetSource(),
		Channel:  ev.GetChannel(),
		Subagent: ev.GetSubagent(),
		Failure:  ev.GetFailure(),
		Typed:    editors.Kind(ev.GetKind()) == editors.Prompt && !isAutomatic(caller.GetOrigin().GetClient(), ev.GetText()),
	}
	if conv := s.findConversation(caller.GetSession()); conv != nil {
		req.AnnouncedSeq = conv.announcedSeq.Load()
	}
	turn, err := s.turns.ReportTurn(ctx, req)
	if turn.GetAgentId() == "" {
		return nil, nil, err
	}

	conv, err := s.attachConversation(ctx, caller, routes, turn.GetEditorPid())
	if err != nil {
		return nil, nil, err
	}
	s.bindToAgent(conv, turn, ev.GetSource() == "resume")
	return conv, turn, nil
}

// isAutomatic reports whether a prompt was not typed by a person. Editors report coord's
// own wake-ups, and mail that it has typed into a pane, as prompts. Some add prompts of their own.
func isAutomatic(client, prompt string) bool {
	if strings.Contains(prompt, modeltext.Open) {
		return true
	}
	editor, err := editors.ByName(client)
	return err == nil && editor.IsOwnPrompt != nil && editor.IsOwnPrompt(prompt)
}

// logActivity adds an event to the activity log, if it is of a kind that the log keeps.
func (s *Service) logActivity(ev *coordv1.HookEvent, turn *coordv1.ReportTurnResponse) {
	entry := &coordv1.Activity{
		AgentId:  turn.GetAgentId(),
		Agent:    turn.GetName(),
		Kind:     ev.GetKind(),
		Tool:     ev.GetTool(),
		Text:     ev.GetText(),
		Subagent: ev.GetSubagent(),
	}
	if f := ev.GetFailure(); f != nil {
		entry.Kind = "error"
		entry.Text = cmp.Or(f.GetDetail(), f.GetCause())
		s.opts.Activity.Add(entry)
		return
	}
	switch editors.Kind(ev.GetKind()) {
	case editors.Prompt, editors.Waiting:
	case editors.Start, editors.End:
		entry.Text = ev.GetSource()
	case editors.AfterTool:
		entry.Kind = "tool"
	case editors.Stop, editors.Idle:
		if ev.GetText() == "" {
			return
		}
		entry.Kind = "reply"
	default:
		return
	}
	s.opts.Activity.Add(entry)
}
