package approvals

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/rpc/access"
	"github.com/agentcoord/coord/internal/rpc/seen"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// reminderLen is how many characters of its reason remind a requester of its request.
const reminderLen = 100

// DecideApproval implements [coordv1.DRPCApprovalServiceServer].
func (s *Service) DecideApproval(ctx context.Context, req *coordv1.DecideApprovalRequest) (*coordv1.DecideApprovalResponse, error) {
	decision := req.GetDecision()
	if decision != Approved && decision != rejected {
		return nil, errcode.Invalid.Errorf(`the decision %.40q is neither "approved" nor "rejected"`, decision)
	}
	if err := checkSize("comment", req.GetComments()); err != nil {
		return nil, err
	}

	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.DecideApprovalResponse, error) {
		r, err := findRequest(tx, req.GetId())
		if err != nil {
			return nil, err
		}
		if err := r.checkPending(tx.Now()); err != nil {
			return nil, err
		}
		if err := seen.Check(req.GetCaller(), "the request", r.Approval); err != nil {
			return nil, err
		}
		if err := r.checkNotOwn(tx, me, req.GetCaller()); err != nil {
			return nil, err
		}
		if err := r.checkApprover(tx, me); err != nil {
			return nil, err
		}

		if err := s.settleAndResume(tx, r, me.Agent, decision, req.GetComments()); err != nil {
			return nil, err
		}
		return &coordv1.DecideApprovalResponse{Approval: r.Approval}, nil
	})
}

// checkPending refuses a request that is settled, or past its deadline and not yet swept.
func (r *request) checkPending(now int64) error {
	if r.Status == expired || (r.Status == pending && r.ExpiresAt <= now) {
		return errcode.Refused.Errorf("approval %s has expired; %s can ask again", r.Id, r.Requester)
	}
	if r.Status != pending {
		return errcode.Conflict.Errorf("approval %s is already %s by %s", r.Id, r.Status, r.DecidedBy)
	}
	return nil
}

// checkNotOwn refuses the requester, under any name that can be traced to it.
func (r *request) checkNotOwn(q store.Querier, me *identity.Actor, c *coordv1.Caller) error {
	isRequester, err := r.isRequester(q, me, c)
	if err != nil {
		return err
	}
	if isRequester {
		return errcode.Forbidden.Errorf("%s cannot decide its own request; it is for %s", r.Requester, r.ApproverRole)
	}
	if r.requesterToken != "" && r.requesterToken == me.Token() {
		return errcode.Forbidden.Errorf("approval %s was asked under this same token, "+
			"which cannot decide its own request; %s needs a token of its own", r.Id, me.Name)
	}
	return nil
}

// isRequester reports whether the caller is the requester, or a command in the
// requester's editor that goes by another name.
func (r *request) isRequester(q store.Querier, me *identity.Actor, c *coordv1.Caller) (bool, error) {
	if me.ID == r.requesterID {
		return true, nil
	}
	// A call that runs in an editor, but not as that editor's agent, has no session.
	if !me.InSession || me.Session != "" {
		return false, nil
	}

	// Without the name that it gave, the call is taken for its editor's agent.
	editor, err := identity.WhoAmI(q, &coordv1.Caller{Origin: c.GetOrigin()})
	if err != nil {
		return false, err
	}
	return editor.GetInSession() && editor.GetName() == r.Requester, nil
}

// checkApprover refuses a caller that is neither the request's approver nor the person.
func (r *request) checkApprover(q store.Querier, me *identity.Actor) error {
	if me.IsPerson() {
		return nil
	}

	// An agent that was uploaded to a hub can have a person's name as its role. A request
	// to that name is still the person's to decide.
	isForPerson := r.queue == identity.People || me.KnowsPerson(r.ApproverRole)
	if me.Person || isForPerson {
		if err := me.Authorize(q, access.DecideForPerson); err != nil {
			return fmt.Errorf("%w: coord approve %.8s", err, r.Id)
		}
		return nil
	}

	if !slices.Contains(identity.QueuesOf(me.Agent), r.queue) {
		return errcode.Forbidden.Errorf(
			"approval %s is for %s or the person to decide, not %s", r.Id, r.ApproverRole, me.Name)
	}
	return nil
}

// settleAndResume is [request.settle] that also gives the answer to the request's task.
func (s *Service) settleAndResume(tx *store.Tx, r *request, by *identity.Agent, status, comments string) error {
	if err := r.settle(tx, by, status, comments); err != nil {
		return err
	}
	return s.resumeTask(tx, r, by)
}

// resumeTask gives the answer to the task of a request that is settled, if it has one.
func (s *Service) resumeTask(tx *store.Tx, r *request, by *identity.Agent) error {
	if r.TaskId == "" {
		return nil
	}
	return s.tasks.Resume(tx, by, r.Approval, r.requesterID)
}

// settle gives a request its final status, and tells its requester. By has decided it,
// and is nil if it expired.
func (r *request) settle(tx *store.Tx, by *identity.Agent, status, comments string) error {
	if err := r.storeOutcome(tx, by, status, comments); err != nil {
		return err
	}
	return messaging.SendNotice(tx, by, r.requesterID, r.answerText())
}

// storeOutcome is [request.settle] that tells nobody.
func (r *request) storeOutcome(tx *store.Tx, by *identity.Agent, status, comments string) error {
	r.Status = status
	r.DecisionComments = comments
	r.DecidedAt = tx.Now()
	r.ExpiresAt = 0
	actor := audit.System
	if by != nil {
		actor = by.Name
		r.DecidedBy = by.Name
	}

	err := tx.Exec(`UPDATE approvals
		SET status = $3, decided_by = $4, decision_comments = $5, decided_at = $6, expires_at = 0
		WHERE ws = $1 AND seq = $2`,
		r.seq, r.Status, r.DecidedBy, r.DecisionComments, r.DecidedAt)
	if err != nil {
		return err
	}
	return r.recordEvent(tx, actor, eventVerb(status), comments)
}

// eventVerb returns the verb under which the audit trail has a final status.
func eventVerb(status string) string {
	switch status {
	case Approved:
		return "approve"
	case rejected:
		return "reject"
	default:
		return "expire"
	}
}

// answerText is what the requester is told of a request that is settled.
func (r *request) answerText() string {
	answer := "has expired, so it is not approved"
	if r.Status != expired {
		answer = "was " + r.Status + " by " + r.DecidedBy
	}
	if r.DecisionComments != "" {
		answer += ": " + r.DecisionComments
	}
	return fmt.Sprintf("Approval %s (%s) %s", r.Id, messaging.Excerpt(r.Reason, reminderLen), answer)
}
