package limits

// This file decides when a limited agent tries again.

import (
	"time"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/failure"
)

const (
	// resetMargin allows for a vendor's clock that is a little behind ours.
	resetMargin = 2 * time.Second
	// ownRetryMargin is how long past its time an editor's own try is waited for. Its hooks can be
	// lost, as while a hub is away.
	ownRetryMargin = 5 * time.Minute
	// maxReset is the furthest reset that is believed. The longest limits are monthly.
	maxReset = 32 * 24 * time.Hour
	// maxOtherFailures is how often an error of no known kind can come before the person is told.
	maxOtherFailures = 4
)

// A backoff is the pause before a try, which doubles with each failure.
type backoff struct{ first, longest time.Duration }

func (b backoff) after(failures int64) time.Duration {
	const maxDoublings = 20 // More could overflow.
	return min(b.first<<min(failures-1, maxDoublings), b.longest)
}

// after returns the limit as it is after another failed try.
func (l limit) after(report Report, now int64) limit {
	f := report.Failure
	next := limit{cause: f.GetCause(), detail: f.GetDetail(), since: now, failures: 1, editorRetries: report.EditorRetries}
	if l.cause == next.cause && l.exists() {
		next.since = l.since
		next.failures = l.failures + 1
	}
	if reset := f.GetResetsAt(); reset > now && reset <= now+maxReset.Milliseconds() {
		next.resetsAt = reset
	}

	switch {
	case next.needsPerson():
	case next.editorRetries:
		next.retryAt = max(f.GetRetryAt(), now)
	case next.resetsAt != 0:
		// An editor that may go on by itself asks for a later time, so that it is not prompted twice.
		next.retryAt = max(next.resetsAt+resetMargin.Milliseconds(), f.GetRetryAt())
	case next.cause == failure.UsageLimit:
		next.retryAt = now + backoff{30 * time.Second, 15 * time.Minute}.after(next.failures).Milliseconds()
	default:
		next.retryAt = now + backoff{5 * time.Second, 5 * time.Minute}.after(next.failures).Milliseconds()
	}
	return next
}

// needsPerson reports whether waiting will not help.
func (l limit) needsPerson() bool {
	switch l.cause {
	case failure.UsageLimit, failure.Overloaded:
		return false
	case failure.SignIn, failure.Billing:
		return true
	}
	return l.failures >= maxOtherFailures
}

// wakeAt returns when the agent is woken for a try, if it has made none by then.
func (l limit) wakeAt() int64 {
	if l.editorRetries {
		return l.retryAt + ownRetryMargin.Milliseconds()
	}
	return l.retryAt
}

// AwaitRetry returns nil if a limited agent is to be woken for its next try, and otherwise parks
// the operation until it may be.
func AwaitRetry(tx *store.Tx, a *identity.Agent) error {
	l, err := load(tx, a.ID)
	if err != nil {
		return err
	}
	pausedBy, err := identity.PausedBy(tx, a.ID)
	switch {
	case err != nil:
		return err
	case pausedBy != "", l.exists() && l.retryAt == 0:
		return store.Park(0, identity.Topic, identity.PauseTopic)
	case l.wakeAt() > tx.Now():
		// A timer stands still while the machine sleeps, and a reset comes by the wall clock.
		return store.Park(min(l.wakeAt(), tx.Now()+time.Minute.Milliseconds()), identity.Topic)
	}
	return nil
}

// RetryNow has an agent that is limited try at once, or all such agents for [identity.Everyone].
// It reports whether there was one.
func RetryNow(tx *store.Tx, agentID string) (bool, error) {
	changed, err := tx.Update(`UPDATE limits SET retry_at = $3, editor_retries = FALSE
		WHERE ws = $1 AND (agent_id = $2 OR $2 = '') AND agent_id IN (SELECT id FROM `+identity.LimitedSQL+` a)`,
		agentID, tx.Now())
	if changed > 0 {
		tx.Notify(identity.Topic)
	}
	return changed > 0, err
}
