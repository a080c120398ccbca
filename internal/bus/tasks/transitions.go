package tasks

// This file has the moves that an update can ask for, and the end of a task. Each
// changes the task's facts, saves it and tells those whom it concerns.

import (
	"fmt"

	"github.com/agentcoord/coord/internal/bus/approvals"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/bus/reservations"
	"github.com/agentcoord/coord/internal/store"
)

// maxEndedHolders is how many attempts a task has at most if its holders' commands end on it. It may be
// the cause of that, and would end one agent after the other.
const maxEndedHolders = 2

// changeStatus makes the move that the request asks for, if any, and saves the task.
// The caller has been authorized.
func (u *update) changeStatus() error {
	isByAnother := !u.isByHolder() && !u.placement.wasDeclinedBy(u.me.ID)
	if isByAnother || u.req.GetRetry() {
		u.placement.declinedIDs = "" // The change may be what those who gave it back were missing.
	}
	if u.req.GetRetry() {
		return u.retry()
	}
	if reassigns(u.req) {
		return u.reassign()
	}
	if u.me.ID == u.holderID {
		u.unconfirmed = false
	}
	status := u.req.GetStatus()
	if u.isWaiting() && (status == completed || status == inProgress) {
		return u.notReadyError()
	}

	switch status {
	case completed, failed:
		return u.end(status)
	case canceled:
		u.takeWork(canceled)
		return u.cancel(u.tx, u.me.Agent)
	case pending:
		return u.release()
	case blocked:
		return u.block()
	case inProgress:
		u.halted = false
	}

	detail := u.req.GetNote()
	if changesDependencies(u.req) {
		detail = fmt.Sprintf("waits for %d tasks. %s", u.unmetDependencies, detail)
	}
	return u.saveWithEvent(u.tx, u.me.Agent, "update", detail)
}

// end completes or fails the task, with the work that the request brings.
func (u *update) end(outcome string) error {
	u.DoneContextHash = u.req.GetContextHash()
	u.takeWork(outcome)
	if err := u.finish(u.tx, u.me.Agent, outcome, u.req.GetResult().GetText()); err != nil {
		return err
	}
	if u.Landed == "" {
		return nil
	}
	_, err := u.markChainLanded(u.tx, u.Landed)
	return err
}

// retry reopens a task that has failed or was canceled, with all its attempts. It keeps its work.
func (u *update) retry() error {
	if err := u.checkStillCarries(u.tx); err != nil {
		return err
	}
	u.outcome = ""
	u.CompletedAt = 0
	u.DoneContextHash = ""
	u.Attempts = 0
	u.clearHolder()

	// Old dependencies may have been deleted since the task ended, so count them anew.
	row := u.tx.Row(`SELECT COUNT(*) FROM task_dependencies d JOIN tasks t ON t.ws = $1 AND t.id = d.needs_id
		WHERE d.ws = $1 AND d.task_id = $2 AND t.outcome <> 'completed'`, u.Id)
	if err := row.Scan(&u.unmetDependencies); err != nil {
		return err
	}
	return u.saveWithEvent(u.tx, u.me.Agent, "retry", u.Note)
}

// cancel ends the task, and tells its holder to stop.
func (t *task) cancel(tx *store.Tx, by *identity.Agent) error {
	news := withReason("was canceled, so stop work on it", t.Note)
	if err := t.sendNotice(tx, by, t.holderID, news); err != nil {
		return err
	}
	return t.finish(tx, by, canceled, "")
}

// release puts the task back in its queue. That uses up no attempt, unless its holder has ended on it.
func (u *update) release() error {
	switch {
	case !u.isHeld():
	case u.req.GetHolderEnded() && u.Attempts >= min(u.MaxAttempts, maxEndedHolders):
		u.Note += fmt.Sprintf(" (attempt %d); the task may be the cause, so no other agent gets it", u.Attempts)
		return u.end(failed)
	case u.req.GetHolderEnded():
		u.formerHolderID = u.holderID
	case u.isByHolder() && !u.me.IsFleet(): // The fleet gives a task back only because the agent cannot run.
		u.Attempts--
		u.placement.decline(u.holderID)
	default:
		u.Attempts--
		u.formerHolderID = u.holderID
	}
	u.clearHolder()

	if err := u.saveWithEvent(u.tx, u.me.Agent, "release", u.Note); err != nil {
		return err
	}
	return u.sendNotice(u.tx, u.me.Agent, u.senderID, withReason("was put back by "+u.me.Name, u.Note))
}

// block halts the task, which keeps its holder.
func (u *update) block() error {
	u.halted = true
	if err := u.saveWithEvent(u.tx, u.me.Agent, "block", u.Note); err != nil {
		return err
	}
	return u.sendNotice(u.tx, u.me.Agent, u.senderID, withReason("is blocked", u.Note))
}

// finish gives the task its outcome, and tells its sender. It ends the task's reservations
// and open requests for approval, and passes the outcome on to the tasks that wait for it.
// The result is only quoted here; an update has stored it already.
func (t *task) finish(tx *store.Tx, by *identity.Agent, outcome, result string) error {
	hadOpenApprovals := t.openApprovals > 0
	t.outcome = outcome
	t.CompletedAt = tx.Now()
	t.checkAt = 0
	t.openApprovals = 0
	t.Stalled = false
	if t.waitsForCheck() {
		t.setCheck(nil)
	}

	if err := t.saveWithEvent(tx, by, eventVerb(outcome), t.Note); err != nil {
		return err
	}
	if err := t.sendNotice(tx, by, t.senderID, t.outcomeNews(result)); err != nil {
		return err
	}
	if err := reservations.ReleaseOfTask(tx, t.Id); err != nil {
		return err
	}
	if hadOpenApprovals {
		if err := approvals.Withdraw(tx, t.Id, "its task is "+outcome); err != nil {
			return err
		}
	}

	if outcome == completed {
		return t.unblockDependents(tx, by)
	}
	return t.warnDependents(tx, by)
}

// eventVerb returns the verb under which the audit trail has an outcome.
func eventVerb(outcome string) string {
	switch outcome {
	case completed:
		return "complete"
	case failed:
		return "fail"
	default:
		return "cancel"
	}
}

// outcomeNews is what the sender is told of a task that has ended.
func (t *task) outcomeNews(result string) string {
	news := withReason("is "+t.outcome, t.Note)
	if result != "" {
		news += "\nResult: " + messaging.Excerpt(result, excerptLen)
	}
	news += t.workNews()
	if t.hasContextChanged() {
		news += fmt.Sprintf("\nIt was written under context %.12s, but done under %.12s. "+
			"That needs nothing from you, unless the result is not what you asked for.", t.ContextHash, t.DoneContextHash)
	}
	return news
}
