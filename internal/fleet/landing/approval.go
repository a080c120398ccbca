package landing

// This file turns an agent's request to land into one for the person's approval.

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	approvalDeadline = 24 * time.Hour
	// maxPerApproval is how many pieces of work fit in a request, which has to name each.
	maxPerApproval = 20
)

func needsApproval(id string) status {
	reason := fmt.Sprintf("the person has been asked, and it lands once they run `coord approve %s`", short(id))
	return status{state: stateNeedsApproval, reason: reason}
}

// askPerson makes the items of an agent's request wait for approval, unless they need none.
func (p *planner) askPerson(ctx context.Context, caller *coordv1.Caller) error {
	if p.coveredByAuto(ctx) {
		return nil
	}
	items := p.unasked()
	if len(items) == 0 {
		return nil
	}
	if len(items) > maxPerApproval {
		return errcode.TooLarge.Errorf("that is %d pieces of work, and one approval takes %d; ask for the earliest first",
			len(items), maxPerApproval)
	}

	var handles, lines []string
	for _, item := range items {
		handles = append(handles, item.handle())
		lines = append(lines, fmt.Sprintf("%s onto %.60s, as of commit %.12s by %.40s: %.60s",
			item.label(), item.Onto, item.commit, item.Author, asText(item.Title)))
	}
	resp, err := p.approvals.RequestApproval(ctx, &coordv1.RequestApprovalRequest{
		Caller:     caller,
		Reason:     fmt.Sprintf("Land %s on %s", strings.Join(handles, ", "), items[len(items)-1].Onto),
		Comments:   strings.Join(lines, "\n"),
		DeadlineMs: approvalDeadline.Milliseconds(),
	})
	if err != nil {
		return err
	}
	for _, item := range items {
		item.ApprovalID = resp.GetApproval().GetId()
		item.OnlyCommit = item.commit
	}
	return nil
}

// coveredByAuto reports whether all of the plan goes where [land] auto would put it.
func (p *planner) coveredByAuto(ctx context.Context) bool {
	return !slices.ContainsFunc(p.items, func(item *planItem) bool {
		if item.entry != nil {
			return false
		}
		isOwnTarget := item.Onto == settings.TargetOf(ctx, p.opts.Trust, item.Repository, item.began)
		return !isOwnTarget || !p.isAuto(ctx, item.Repository)
	})
}

// unasked returns the items that the person has neither queued nor been asked about. The others
// only follow their entries.
func (p *planner) unasked() []*planItem {
	p.mu.Lock()
	defer p.mu.Unlock()
	var items []*planItem
	for _, item := range p.items {
		e := p.find(item.ID)
		switch {
		case item.entry != nil:
		case e != nil && !e.ended() && (e.OnlyCommit == "" || e.OnlyCommit == item.commit):
			item.entry = e
		default:
			items = append(items, item)
		}
	}
	return items
}

// awaitApproval returns once no entry waits for an approval.
func (s *Service) awaitApproval(ctx context.Context, id string) {
	const longestWait = time.Minute
	waitsForIt := func(e *entry) bool { return e.ApprovalID == id }
	stillAwaited := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !slices.ContainsFunc(s.queue, waitsForIt) {
			delete(s.awaited, id)
		}
		return s.awaited[id]
	}

	for ctx.Err() == nil && stillAwaited() {
		_ = retry.Until(ctx, maxBusPause, func() error { // It fails only if ctx ends.
			req := &coordv1.GetApprovalRequest{Id: id, WaitMs: longestWait.Milliseconds()}
			resp, err := s.approvals.GetApproval(ctx, req)
			switch decision := resp.GetApproval().GetStatus(); {
			case errcode.Of(err) == errcode.NotFound:
				return s.decide(ctx, waitsForIt, "removed")
			case err != nil, decision == "pending":
				return err
			default:
				return s.decide(ctx, waitsForIt, decision)
			}
		})
	}
}

// decide queues or drops the entries that waited for an approval.
func (s *Service) decide(ctx context.Context, waited func(*entry) bool, decision string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if decision != "approved" {
		_, err := s.drop(ctx, waited, "the request to land it was not approved, but "+decision)
		return err
	}

	defer s.announce()
	for _, e := range s.queue {
		if !waited(e) {
			continue
		}
		r := e.record
		r.ApprovalID = ""
		if err := saveRecords(ctx, s.opts.Store, r); err != nil {
			return err
		}
		e.record = r
		e.setStatus(status{state: stateQueued})
		e.due = time.Now()
	}
	return nil
}
