package tasks

// This file takes tasks from holders that have gone. A holder's calls do not write to
// its tasks. Each task only has a time at which to check, and the check works out from
// the holder's last sign of life whether the lease has ended or when to check again.

import (
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
)

const (
	// gracePeriod is how long a holder whose session has ended keeps its tasks. A daemon
	// that restarts counts it from its own start, and bridges return within a second.
	gracePeriod = 30 * time.Second
	// defaultShellLease is how long a holder without a session can go without a call.
	defaultShellLease = 30 * time.Minute
	// maxCheckWait is how long a running check keeps a task for a holder that has gone. It only
	// matters if the machine that runs the check never returns.
	maxCheckWait = 24 * time.Hour
)

// whereCheckIsDue selects the tasks whose holder is to be checked by the time $2.
const whereCheckIsDue = `AND check_at > 0 AND check_at <= $2`

// leaseEnd returns when the holder loses t unless it shows life, or 0 for never.
func (t *task) leaseEnd(holder *identity.Agent) int64 {
	switch {
	case holder.Attached:
		return 0
	case t.Check.GetState() == checkNeedsPerson:
		return 0 // The holder has done its part, and need not stay for the outcome.
	case t.Check.GetState() == checkRunning:
		return max(t.UpdatedAt+maxCheckWait.Milliseconds(), holder.SeenAt+t.leaseMs)
	case holder.InFleet && (holder.LeftAt != 0 || t.leaseMs == 0):
		return holder.GoneAt() + identity.FleetGracePeriod.Milliseconds()
	case holder.LeftAt != 0 || t.leaseMs == 0:
		return holder.GoneAt() + gracePeriod.Milliseconds()
	case t.openApprovals > 0:
		return 0 // A shell that waits for a decision makes no calls.
	default:
		return holder.SeenAt + t.leaseMs
	}
}

// scheduleCheck has [Sweep] check t's holder at the given time, or never if that is 0.
// The caller must save t.
func (t *task) scheduleCheck(tx *store.Tx, at int64) {
	t.checkAt = at
	if at != 0 {
		tx.Notify(leaseTopic)
	}
}

// recheckLeases has [Sweep] check all the tasks that an agent holds, at once.
func recheckLeases(tx *store.Tx, agentID string) error {
	n, err := tx.Update(`UPDATE tasks SET check_at = $3 WHERE ws = $1 `+whereHeld, agentID, tx.Now())
	if n > 0 {
		tx.Notify(leaseTopic)
	}
	return err
}

// recheckSessionLeases is [recheckLeases] for the agent of a session that has disconnected.
func recheckSessionLeases(tx *store.Tx, sessionID string) error {
	agentID, err := identity.SessionAgentID(tx, sessionID)
	if err != nil || agentID == "" {
		return err
	}
	return recheckLeases(tx, agentID)
}

// Sweep is an operation that never ends. It runs [ExpireLeases], and parks until the next
// check is due.
func Sweep(tx *store.Tx) error {
	if err := ExpireLeases(tx); err != nil {
		return err
	}
	row := tx.Row(`SELECT COALESCE(MIN(check_at), 0) FROM tasks WHERE ws = $1 AND check_at > 0`)
	nextCheck, err := store.Value[int64](row)
	if err != nil {
		return err
	}
	return store.Park(nextCheck, leaseTopic)
}

// ExpireLeases takes tasks from the holders that have gone.
func ExpireLeases(tx *store.Tx) error {
	_, err := forEachTask(tx, whereCheckIsDue, tx.Now(), func(t *task) error { return t.checkHolder(tx) })
	return err
}

// checkHolder takes t from its holder if the lease has ended, and otherwise sets the
// time of the next check.
func (t *task) checkHolder(tx *store.Tx) error {
	holder, err := identity.ByID(tx, t.holderID)
	if err != nil {
		return err
	}
	if holder == nil {
		return t.revokeClaim(tx, "has gone")
	}

	if end := t.leaseEnd(holder); end == 0 || end > tx.Now() {
		return tx.Exec(`UPDATE tasks SET check_at = $3 WHERE ws = $1 AND seq = $2`, t.seq, end)
	}
	if holder.LeftAt == 0 {
		return t.revokeClaim(tx, "let its lease expire")
	}
	return t.revokeClaim(tx, "has gone")
}

// revokeClaim takes t from its holder and returns it to its queue, or fails it if that
// was its last attempt. Why completes a sentence that starts with the holder's name.
func (t *task) revokeClaim(tx *store.Tx, why string) error {
	t.formerHolderID = t.holderID
	t.Note = fmt.Sprintf("%s %s (attempt %d of %d)", t.GetAssignedAgent(), why, t.Attempts, t.MaxAttempts)
	if err := t.sendNotice(tx, nil, t.holderID, withReason("is no longer yours, so stop work on it", t.Note)); err != nil {
		return err
	}
	if t.Attempts >= t.MaxAttempts {
		return t.finish(tx, nil, failed, "")
	}

	t.clearHolder()
	if err := t.saveWithEvent(tx, nil, "return", t.Note); err != nil {
		return err
	}
	return t.sendNotice(tx, nil, t.senderID, withReason("is back in its queue", t.Note))
}
