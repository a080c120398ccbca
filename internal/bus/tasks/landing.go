package tasks

// This file records how far a completed task's work has got on the way to its target, and
// tells those whom that concerns. The queue itself is on the machine that has the repository.

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// These are the states of a landing.
const (
	landingQueued   = "queued"
	landingChecking = "checking"
	landingWaiting  = "waiting"
	landingHeld     = "held"
	landingSentBack = "sent_back"
)

// ReportLanding implements [coordv1.DRPCTaskServiceServer].
func (s *Service) ReportLanding(
	ctx context.Context,
	req *coordv1.ReportLandingRequest,
) (*coordv1.ReportLandingResponse, error) {
	if err := checkLandingReport(req); err != nil {
		return nil, err
	}
	resp := &coordv1.ReportLandingResponse{}
	err := s.ws.Write(ctx, func(tx *store.Tx) error {
		t, err := findTask(tx, req.GetId())
		if err != nil {
			return err
		}
		if t.outcome != completed {
			return errcode.Refused.Errorf("task %s has not completed, and only completed work lands", t.Id)
		}
		if err := s.recordLanding(tx, t, req); err != nil {
			return err
		}
		resp.Task, err = t.fullView(tx, failureCache{})
		return err
	})
	return resp, err
}

func (s *Service) recordLanding(tx *store.Tx, t *task, req *coordv1.ReportLandingRequest) error {
	if req.GetLanded() != "" {
		return t.markLanded(tx, req.GetLanded())
	}
	if err := t.unmarkLanded(tx); err != nil {
		return err
	}

	landing := storedLanding(req.GetLanding())
	detail := storedDetail(req.GetDetail())
	switch landing.GetState() {
	case landingSentBack:
		return s.sendBack(tx, t, landing, mendText(detail), req.GetPerson())
	case landingHeld:
		return s.hold(tx, t, landing, detail, req.GetPerson())
	case landingWaiting:
		return s.waitForPerson(tx, t, landing, quoted("Details", detail), req.GetPerson())
	default:
		_, err := t.changeLanding(tx, landing)
		return err
	}
}

// changeLanding stores the state of the landing, and reports whether that is new.
func (t *task) changeLanding(tx *store.Tx, landing *coordv1.Landing) (changed bool, err error) {
	if proto.Equal(landing, t.Landing) {
		return false, nil
	}
	t.setLanding(landing, "")
	if landing == nil {
		return true, t.saveWithEvent(tx, nil, "landing", "no longer queued")
	}
	state := landing.GetState() + " for " + landing.GetOnto()
	return true, t.saveWithEvent(tx, nil, "landing", stateDetail(state, landing.GetReason()))
}

// markLanded records the commit on t and on the tasks whose work t carries. Their sender, who is
// the same for all, is told once.
func (t *task) markLanded(tx *store.Tx, commit string) error {
	if t.Landed == commit {
		return nil
	}
	first, err := t.markChainLanded(tx, commit)
	if err != nil {
		return err
	}
	news := fmt.Sprintf("has landed as %.12s.", commit)
	if first != t {
		news = fmt.Sprintf("has landed as %.12s, with its follow-up %s.", commit, t.Id)
	}
	return first.sendNotice(tx, nil, first.senderID, news)
}

// markChainLanded is [task.markLanded] that tells nobody. It returns the first task of the chain.
func (t *task) markChainLanded(tx *store.Tx, commit string) (first *task, err error) {
	chain, err := t.chain(tx)
	if err != nil {
		return nil, err
	}
	for _, link := range chain {
		link.setLanding(nil, commit)
		if err := link.saveWithEvent(tx, nil, "land", commit); err != nil {
			return nil, err
		}
	}
	return chain[len(chain)-1], t.cancelFollowUp(tx)
}

// unmarkLanded is for work whose commit is no longer on the target, as after a forced move.
func (t *task) unmarkLanded(tx *store.Tx) error {
	commit := t.Landed
	if commit == "" {
		return nil
	}
	chain, err := t.chain(tx)
	if err != nil {
		return err
	}
	for _, link := range chain {
		link.setLanding(nil, "")
		if err := link.saveWithEvent(tx, nil, "landing", commit+" is no longer on the target"); err != nil {
			return err
		}
	}
	return nil
}

// hold shows the author the instructions that have changed under its work. If the author is
// gone, the work is sent back instead, for anyone to review.
func (s *Service) hold(tx *store.Tx, t *task, landing *coordv1.Landing, diff, person string) error {
	author, err := t.reachableAuthor(tx)
	if err != nil {
		return err
	}
	if author == nil {
		landing.State = landingSentBack
		return s.sendBack(tx, t, landing, reviewText(diff), person)
	}

	changed, err := t.changeLanding(tx, landing)
	if err != nil || !changed {
		return err
	}
	// The landing's reason is left out, since the way out that it names is the person's.
	news := "is held, and has not landed: the instructions on its target have changed.\n" +
		"Call get_context (shell: coord context catch-up), which lets the work go on."
	return t.sendNotice(tx, nil, author.ID, news+quoted("The change of instructions", diff))
}

// waitForPerson tells the person why t cannot land, once. Quotation is the lines that follow the reason.
func (s *Service) waitForPerson(tx *store.Tx, t *task, landing *coordv1.Landing, quotation, person string) error {
	changed, err := t.changeLanding(tx, landing)
	if err != nil || !changed {
		return err
	}
	news := withWholeReason("waits for you before it can land", landing.GetReason())
	return s.tellPerson(tx, t, person, news+quotation)
}

// tellPerson sends news of a task to the person with a login name or, if the bus knows no
// such person, to all its people.
func (s *Service) tellPerson(tx *store.Tx, t *task, login, news string) error {
	people, err := s.agents.People(tx, login)
	if err != nil {
		return err
	}
	hasLogin := func(a *identity.Agent) bool { return names.Fold(a.Name) == names.Fold(login) }
	if i := slices.IndexFunc(people, hasLogin); i >= 0 {
		people = people[i : i+1]
	}
	for _, person := range people {
		if err := t.sendNotice(tx, nil, person.ID, news); err != nil {
			return err
		}
	}
	return nil
}
