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

// askPerson makes the steps of an agent's request wait for approval, unless they need none.
func (p *planner) askPerson(ctx context.Context, caller *coordv1.Caller) error {
	if p.coveredByAuto(ctx) {
		return nil
	}
	steps := p.unasked()
	if len(steps) == 0 {
		return nil
	}
	if len(steps) > maxPerApproval {
		return errcode.TooLarge.Errorf("that is %d pieces of work, and one approval takes %d; ask for the earliest first",
			len(steps), maxPerApproval)
	}

	var handles, lines []string
	for _, st := range steps {
		handles = append(handles, st.handle())
		lines = append(lines, fmt.Sprintf("%s onto %.60s, as of commit %.12s by %.40s: %.60s",
			st.label(), st.Onto, st.commit, st.Author, asText(st.Title)))
	}
	resp, err := p.approvals.RequestApproval(ctx, &coordv1.RequestApprovalRequest{
		Caller:     caller,
		Reason:     fmt.Sprintf("Land %s on %s", strings.Join(handles, ", "), steps[len(steps)-1].Onto),
		Comments:   strings.Join(lines, "\n"),
		DeadlineMs: approvalDeadline.Milliseconds(),
	})
	if err != nil {
		return err
	}
	for _, st := range steps {
		st.ApprovalID = resp.GetApproval().GetId()
		st.OnlyCommit = st.commit
	}
	return nil
}

// coveredByAuto reports whether all of the plan goes where [land] auto would put it.
func (p *planner) coveredByAuto(ctx context.Context) bool {
	return !slices.ContainsFunc(p.steps, func(st *step) bool {
		if st.entry != nil {
			return false
		}
		isOwnTarget := st.Onto == settings.TargetOf(ctx, p.opts.Trust, st.Repository, st.began)
		return !isOwnTarget || !p.isAuto(ctx, st.Repository)
	})
}

// unasked returns the steps that the person has neither queued nor been asked about. The others
// only follow their entries.
func (p *planner) unasked() []*step {
	p.mu.Lock()
	defer p.mu.Unlock()
	var steps []*step
	for _, st := range p.steps {
		e := p.find(st.ID)
		switch {
		case st.entry != nil:
		case e != nil && !e.ended() && (e.OnlyCommit == "" || e.OnlyCommit == st.commit):
			st.entry = e
		default:
			steps = append(steps, st)
		}
	}
	return steps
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
			resp, err := s.approvals.GetApproval(ctx, &coordv1.GetApprovalRequest{Id: id, WaitMs: longestWait.Milliseconds()})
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
