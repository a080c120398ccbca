package stale

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// An Offer is a notice on its way to an agent. The agent counts as told only once the offer
// is confirmed, so whatever fails on the way, the notice comes again.
type Offer struct {
	// Text is empty if there is nothing to tell.
	Text string
	// Receipt is for [Service.Confirm] and [Service.Release].
	Receipt string
}

// A receipt identifies an offer. It holds all that a confirmation stores, so that the next
// daemon can confirm it too.
type receipt struct {
	agentID string
	// from is the hash of the agent's baseline, and to that of the snapshot that it is told of.
	from, to string
}

func (r receipt) String() string { return r.from + " " + r.to + " " + r.agentID }

func parseReceipt(text string) (receipt, error) {
	parts := strings.SplitN(text, " ", 3)
	if len(parts) != 3 || parts[2] == "" {
		return receipt{}, errcode.Invalid.Errorf("%.40q is not the receipt of a notice", text)
	}
	return receipt{from: parts[0], to: parts[1], agentID: parts[2]}, nil
}

// OfferNotice offers what an agent has yet to be told, if anything. An agent with no baseline
// is taken to have started from the hash startedFrom or, if that is empty, from the present.
func (s *Service) OfferNotice(ctx context.Context, agent *coordv1.Caller, startedFrom string) (Offer, error) {
	return s.offerNotice(ctx, &coordv1.TakeNoticesRequest{Caller: agent, StartedFrom: startedFrom})
}

func (s *Service) offerNotice(ctx context.Context, req *coordv1.TakeNoticesRequest) (Offer, error) {
	agent := req.GetCaller()
	startedFrom := req.GetStartedFrom()
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	checkout := agent.GetOrigin().GetCheckout()
	current, err := s.currentHash(ctx, checkout)
	if err != nil {
		return Offer{}, err
	}
	cached, generation := s.upToDate.get(agent)
	if cached == current {
		return Offer{}, nil
	}

	c := s.newComparison()
	c.wantNotice = true
	var (
		due       *difference
		r         receipt
		cacheable bool
	)
	err = s.updateBaseline(ctx, agent, func(b *coordv1.Baseline) (err error) {
		if s.isSubagentActive(b.GetAgentId()) {
			return nil
		}
		s.learnStart(ctx, b, agent.GetOrigin(), req.GetLaunchDir())
		if !isStored(b) {
			if startedFrom == "" {
				c.rescanOnce(ctx, checkout)
			}
			if err := s.startBaseline(ctx, b, agent.GetOrigin(), startedFrom); err != nil {
				return err
			}
		}
		// A baseline from EnsureBaseline names no editor.
		b.Client = cmp.Or(b.GetClient(), agent.GetOrigin().GetClient())
		if b.GetHost() == s.host { // Only its own machine has the history of a checkout.
			s.Watch(b.GetCheckout())
			due, err = c.compare(ctx, b)
			r = receipt{agentID: b.GetAgentId(), from: b.GetHash()}
		}
		cacheable = !c.postponed && b.GetCheckout() == checkout
		return err
	})
	if err != nil {
		return Offer{}, err
	}
	if due == nil {
		if cacheable {
			s.upToDate.put(agent, current, generation)
		}
		return Offer{}, nil
	}

	// Once the agent has been told, even a return to the cached hash is news to it.
	s.upToDate.invalidate(agent)
	r.to = due.to
	return s.makeOffer(ctx, due.notice(), r)
}

// makeOffer hands out a notice, unless another call has it, or has told it since the comparison.
func (s *Service) makeOffer(ctx context.Context, text string, r receipt) (Offer, error) {
	if !s.openOffer(ctx, r) {
		return Offer{}, nil
	}
	got, err := s.baselines.GetBaseline(ctx, &coordv1.GetBaselineRequest{Caller: &coordv1.Caller{AgentId: r.agentID}})
	if b := got.GetBaseline(); b.GetHash() != r.from || b.GetToldHash() == r.to {
		s.closeOffer(r)
		return Offer{}, err
	}
	return Offer{Text: text, Receipt: r.String()}, nil
}

// openOffer keeps an agent's notice from its other hooks and tool calls, until
// the client that was handed it answers, hangs up or runs out of time. It reports
// false if another client has it already.
func (s *Service) openOffer(ctx context.Context, r receipt) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offers[r.agentID] != nil {
		return false
	}
	s.offers[r.agentID] = &r

	// This compares pointers, since a later offer can have an equal receipt.
	expire := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.offers[r.agentID] == &r {
			delete(s.offers, r.agentID)
		}
	}
	stop := rpc.OnHangup(ctx, expire)
	time.AfterFunc(rpc.ConfirmTimeout, func() {
		stop()
		expire()
	})
	return true
}

func (s *Service) closeOffer(r receipt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if open := s.offers[r.agentID]; open != nil && *open == r {
		delete(s.offers, r.agentID)
	}
}

// Confirm records that the notice with this receipt has reached its agent.
func (s *Service) Confirm(ctx context.Context, receiptText string) error {
	r, err := parseReceipt(receiptText)
	if err != nil {
		return err
	}
	defer s.closeOffer(r)
	return s.updateBaseline(ctx, &coordv1.Caller{AgentId: r.agentID}, func(b *coordv1.Baseline) error {
		if b.GetHash() == r.from { // Otherwise the agent has caught up since.
			b.ToldHash = r.to
		}
		return nil
	})
}

// Release makes the notice with this receipt due again at once, as it never reached its agent.
func (s *Service) Release(receiptText string) error {
	r, err := parseReceipt(receiptText)
	if err != nil {
		return err
	}
	s.closeOffer(r)
	return nil
}

// TakeNotices implements [coordv1.DRPCStaleServiceServer].
func (s *Service) TakeNotices(ctx context.Context, req *coordv1.TakeNoticesRequest) (*coordv1.TakeNoticesResponse, error) {
	offer, err := s.offerNotice(ctx, req)
	if offer.Text == "" {
		upToDateAt, _ := s.upToDate.get(req.GetCaller())
		return &coordv1.TakeNoticesResponse{SettledHash: upToDateAt}, err
	}
	resp := &coordv1.TakeNoticesResponse{Notices: []string{offer.Text}}
	if req.GetWillSettle() {
		resp.Receipt = offer.Receipt
	} else {
		_ = s.Confirm(ctx, offer.Receipt) // If this fails, the notice only repeats.
	}
	return resp, nil
}

// SettleNotices implements [coordv1.DRPCStaleServiceServer].
func (s *Service) SettleNotices(ctx context.Context, req *coordv1.SettleNoticesRequest) (*coordv1.SettleNoticesResponse, error) {
	var err error
	if req.GetWritten() {
		// The agent has the notice whether or not the client waits for this.
		err = s.Confirm(context.WithoutCancel(ctx), req.GetReceipt())
	} else {
		err = s.Release(req.GetReceipt())
	}
	return &coordv1.SettleNoticesResponse{}, err
}
