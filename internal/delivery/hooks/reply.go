package hooks

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/agentcoord/coord/internal/bus/activity"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// textBudget is how many bytes every editor takes from a hook without cutting them.
	textBudget = 7500
	// minMailBudget is the least room that is worth filling with mail.
	minMailBudget = textBudget / 4
)

// repliesAsContext reports whether the editor shows its model the reply to ev as context,
// and neither drops it nor passes it on as the user's words.
func repliesAsContext(ev *coordv1.HookEvent) bool {
	return editors.ParseChannel(ev.GetChannel()) == editors.AsContext
}

// reply builds the answer to an event that the bus knows of: coord's notices, and then mail.
func (s *Service) reply(
	ctx context.Context, conv *conversation, ev *coordv1.HookEvent, turn *coordv1.ReportTurnResponse,
) *coordv1.HookResponse {
	if refusal := s.checkSubagent(conv, ev, turn); refusal != "" {
		return &coordv1.HookResponse{Deny: true, Text: modeltext.Notice(refusal)}
	}
	lines, receipt := s.collectNotices(ctx, conv, ev, turn)
	resp := &coordv1.HookResponse{Text: modeltext.Notice(lines...), Receipt: receipt}
	if turn.GetHeld() != "" {
		resp.Notice = "coord: mail waits for " + turn.GetName() + ", as " + turn.GetHeld()
	}

	if turn.GetMailSeq() == 0 {
		return resp
	}
	if editors.ParseChannel(ev.GetChannel()) == editors.AsUser {
		conv.announcedSeq.Store(turn.GetMailSeq())
		resp.Text = modeltext.WakeLine
		return resp
	}
	err := s.addMail(ctx, turn.GetAgentId(), resp)
	s.warnIfFailed(ctx, "fetch an agent's mail", err)
	return resp
}

// collectNotices returns what coord itself has to say: a recap, a warning about an edit,
// and notices of stale context and of conflicts. All but the recap are said only once, so
// they come with a receipt for the hook to confirm.
func (s *Service) collectNotices(
	ctx context.Context, conv *conversation, ev *coordv1.HookEvent, turn *coordv1.ReportTurnResponse,
) (lines []string, receipt string) {
	lines = turn.GetRecap()
	kind := editors.Kind(ev.GetKind())

	// A reply to a stop keeps the turn going, and only mail is a reason for that.
	turnEnds := kind == editors.Stop && turn.GetMailSeq() == 0
	if turnEnds || !repliesAsContext(ev) {
		return lines, ""
	}

	warning := conv.editWarning.Swap(nil)
	if warning != nil {
		lines = append(lines, activity.Clip(*warning))
	}
	var receipts receipts
	if !ev.GetSubagent() {
		if unsaid := conv.unsaid.Swap(nil); unsaid != nil {
			lines = append(lines, *unsaid...)
		}
		lines = append(lines, s.offerNotices(ctx, conv.agentCaller(turn), &receipts)...)
	}
	if warning != nil {
		requeueWarning := func() { conv.editWarning.CompareAndSwap(nil, warning) }
		receipts.warning = s.issueReceipt(ctx, requeueWarning)
	}
	return lines, receipts.String()
}

// offerNotices returns an agent's notices of stale context and of conflicts, and notes their receipts.
func (s *Service) offerNotices(ctx context.Context, agent *coordv1.Caller, receipts *receipts) (lines []string) {
	stale, err := s.opts.Stale.OfferNotice(ctx, agent, "")
	s.warnIfFailed(ctx, "compare an agent's context", err)
	if stale.Text != "" {
		lines = append(lines, stale.Text)
		receipts.stale = stale.Receipt
	}
	if text, receipt := s.conflicts().OfferNotice(ctx, agent.GetAgentId()); text != "" {
		lines = append(lines, text)
		receipts.conflicts = receipt
	}
	return lines
}

// addMail leases as much mail as fits after the text of resp, and appends it.
func (s *Service) addMail(ctx context.Context, agentID string, resp *coordv1.HookResponse) error {
	budget := textBudget - len(resp.GetText())
	if budget < minMailBudget {
		return nil // The next hook has room.
	}

	// A read's key is also the id of its lease, which can thus be released even if the
	// answer is lost. A hook confirms before it hangs up, and a release then changes nothing.
	lease := rand.Text()
	rpc.OnHangup(ctx, func() {
		_, err := s.mail.Release(s.lifetime, &coordv1.ReleaseRequest{Lease: lease})
		s.warnIfFailed(s.lifetime, "release a hook's mail", err)
	})

	req := &coordv1.ReadRequest{Caller: &coordv1.Caller{AgentId: agentID, Key: lease}, Push: true}
	req.Limit, req.MaxBytes = modeltext.ReadLimits(budget)
	got, err := s.mail.Read(ctx, req)
	if len(got.GetMessages()) > 0 {
		resp.Text = strings.TrimSpace(resp.GetText() + "\n" + modeltext.Block(got.GetMessages(), budget))
		resp.Lease = got.GetLease()
	}
	return err
}
