package tasks

import (
	"fmt"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/bus/wakelimit"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// These are the statuses of a task. The last four are also its outcomes.
const (
	pending         = "pending"
	blocked         = "blocked"
	inProgress      = "in_progress"
	pendingApproval = "pending_approval"
	completed       = "completed"
	failed          = "failed"
	canceled        = "canceled"
	// notified is stored for a notification, and never shown.
	notified = "notified"
)

// statuses returns the statuses that a caller can see.
func statuses() []string {
	return []string{pending, blocked, inProgress, pendingApproval, completed, failed, canceled}
}

// excerptLen is how many characters of a note or a result a notice or an event quotes.
const excerptLen = 400

// task is a row of the table: what callers see of it, and the facts behind that.
// Its methods change it in memory, and [task.save] stores the change.
type task struct {
	*coordv1.Task

	// seq is the task's place in the workspace's order, and the key of its row.
	seq int64
	// rank is the index of its priority in [priorities], so 0 is the highest.
	rank     int64
	queue    identity.Queue
	senderID string
	// placement narrows down the agents to which the fleet hands it.
	placement placement
	// holderID is empty while nobody holds the task. It stays when the task ends.
	holderID string
	// savedHolderID is the holder that the stored row has.
	savedHolderID string
	// formerHolderID is the last holder from which the task was taken.
	formerHolderID string
	// senderIsPerson and targetID are worked out when the row is read. See [coordv1.TaskParties].
	senderIsPerson bool
	targetID       string

	// authorID is the holder whose work is recorded.
	authorID string
	// authorLeft says that the author has left the bus since then, or was deleted.
	authorLeft bool
	unsaved    workChanges

	// outcome is empty until the task has ended.
	outcome string
	// openApprovals counts its requests for approval that have no answer yet.
	openApprovals int64
	// unmetDependencies counts the tasks that it depends on and that have not completed.
	unmetDependencies int64
	// halted says that it is blocked by its holder, or for want of an approval.
	halted bool

	// unconfirmed says that the fleet has claimed it for a holder that has not claimed or changed it since.
	unconfirmed bool
	// leaseMs is how long a holder without a session can go without a call.
	leaseMs int64
	// checkAt is when [Sweep] is to check whether the holder has gone, or 0 for never.
	checkAt int64

	// needsAnnouncement says that the task is ready, and that no agent of its queue
	// has been present to hear so. Its column is "untold".
	needsAnnouncement bool
	// announcedTo has the ids of the agents that were sent the announcement, each
	// followed by a space. Its column is "told_ids".
	announcedTo string
	// skipAnnouncement says that the sender tells the target itself. It is not
	// stored, so it holds only for the call that sends the task.
	skipAnnouncement bool
}

// body has the parts of a new task that can be large, and so have a table of their
// own. The payload and the context are JSON, or empty.
type body struct {
	description string
	payload     string
	context     string
}

// selectTasks starts a query for rows that [scanTask] can read.
const selectTasks = `SELECT seq, id, status, task_type, title, rank, source_id, queue,
		trace_id, idempotency_key, max_attempts, context_hash, created_at,
		outcome, holder_id, former_id, approvals, dependencies, halted,
		stalled, untold, attempts, lease_ms, check_at, note,
		done_context_hash, updated_at, claimed_at, completed_at, told_ids, unconfirmed,
		` + placementColumns + `,
		` + identity.QueueNameSQL + `,
		COALESCE((SELECT a.name FROM ` + identity.AgentsSQL + ` a WHERE a.id = source_id), ''),
		COALESCE((SELECT a.name FROM ` + identity.AgentsSQL + ` a WHERE a.id = holder_id), ''),
		COALESCE((SELECT a.person FROM ` + identity.AgentsSQL + ` a WHERE a.id = source_id), FALSE),
		` + identity.QueueAgentSQL + `,
		` + workColumns + `
	FROM tasks LEFT JOIN task_work w ON w.ws = $1 AND w.task_id = id
	WHERE tasks.ws = $1 `

func scanTask(row store.Row) (*task, error) {
	t := &task{Task: &coordv1.Task{}}
	var holder string
	var work workRow
	fields := []any{
		&t.seq, &t.Id, &t.Status, &t.TaskType, &t.Title, &t.rank, &t.senderID, &t.queue,
		&t.TraceId, &t.IdempotencyKey, &t.MaxAttempts, &t.ContextHash, &t.CreatedAt,
		&t.outcome, &t.holderID, &t.formerHolderID, &t.openApprovals, &t.unmetDependencies, &t.halted,
		&t.Stalled, &t.needsAnnouncement, &t.Attempts, &t.leaseMs, &t.checkAt, &t.Note,
		&t.DoneContextHash, &t.UpdatedAt, &t.ClaimedAt, &t.CompletedAt, &t.announcedTo, &t.unconfirmed,
		&t.placement.declinedIDs, &t.placement.repository, &t.placement.host,
		&t.Target, &t.Source, &holder, &t.senderIsPerson, &t.targetID,
	}
	err := row.Scan(append(fields, work.fields(t)...)...)
	work.attachTo(t)
	t.savedHolderID = t.holderID
	if holder != "" {
		t.AssignedAgent = &holder
	}
	return t, err
}

func (t *task) hasEnded() bool { return t.outcome != "" }

// endedIncomplete reports whether the task has ended in a way that does not satisfy
// those that depend on it.
func (t *task) endedIncomplete() bool { return t.hasEnded() && t.outcome != completed }

func (t *task) isHeld() bool { return t.holderID != "" }

// isWaiting reports whether the task waits for an approval or for a dependency.
func (t *task) isWaiting() bool { return t.openApprovals > 0 || t.unmetDependencies > 0 }

// deriveStatus is the one place that says which status a task has.
func (t *task) deriveStatus() string {
	switch {
	case t.hasEnded():
		return t.outcome
	case t.openApprovals > 0:
		return pendingApproval
	case t.halted || t.unmetDependencies > 0:
		return blocked
	case t.isHeld():
		return inProgress
	default:
		return pending
	}
}

// insert stores a new task without a status, which [task.save] then gives it.
func (t *task) insert(tx *store.Tx, b body) error {
	t.seq = tx.NextSeq()
	t.CreatedAt = tx.Now()
	// The store can run an operation again, so clear what an earlier run has left.
	t.Status = ""
	t.unmetDependencies = 0

	err := tx.Exec(`INSERT INTO tasks (ws, seq, id, status, task_type, title, rank, source_id, queue, target,
			trace_id, idempotency_key, max_attempts, context_hash, created_at, carried_host)
		VALUES ($1, $2, $3, '', $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		t.seq, t.Id, t.TaskType, t.Title, t.rank, t.senderID, t.queue, t.Target,
		t.TraceId, t.IdempotencyKey, t.MaxAttempts, t.ContextHash, t.CreatedAt, t.placement.host)
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO task_bodies (ws, seq, description, payload, context) VALUES ($1, $2, $3, $4, $5)`,
		t.seq, b.description, b.payload, b.context)
}

// save derives the status, stores the facts that can change, and announces the task if
// it has become pending. By is the agent that caused the change, or nil for coord itself.
func (t *task) save(tx *store.Tx, by *identity.Agent) error {
	wasPending := t.Status == pending
	t.Status = t.deriveStatus()
	t.UpdatedAt = tx.Now()

	if t.Status != pending && t.Status != notified {
		t.needsAnnouncement = false
	}
	if t.Status == pending && !wasPending {
		if err := t.announce(tx, by); err != nil {
			return err
		}
	}

	if err := t.saveWork(tx); err != nil {
		return err
	}
	if err := t.endHold(tx); err != nil {
		return err
	}
	t.notifyWatchers(tx, wasPending)
	return tx.Exec(`UPDATE tasks SET status = $3, outcome = $4, holder_id = $5, former_id = $6,
			approvals = $7, dependencies = $8, halted = $9, stalled = $10, untold = $11,
			attempts = $12, lease_ms = $13, check_at = $14, note = $15, done_context_hash = $16,
			updated_at = $17, claimed_at = $18, completed_at = $19, told_ids = $20, unconfirmed = $21,
			declined_ids = $22, repository_name = $23
		WHERE ws = $1 AND seq = $2`,
		t.seq, t.Status, t.outcome, t.holderID, t.formerHolderID,
		t.openApprovals, t.unmetDependencies, t.halted, t.Stalled, t.needsAnnouncement,
		t.Attempts, t.leaseMs, t.checkAt, t.Note, t.DoneContextHash,
		t.UpdatedAt, t.ClaimedAt, t.CompletedAt, t.announcedTo, t.unconfirmed,
		t.placement.declinedIDs, t.placement.repository)
}

// notifyWatchers wakes the calls that wait for t, and the watches of the agents whose list it is or was on.
func (t *task) notifyWatchers(tx *store.Tx, wasPending bool) {
	tx.Notify(taskTopic(t.Id))
	if t.isHeld() {
		tx.Notify(agentTopic(t.holderID))
	}
	if t.savedHolderID != "" && t.savedHolderID != t.holderID {
		tx.Notify(agentTopic(t.savedHolderID))
	}
	t.savedHolderID = t.holderID
	if wasPending || t.Status == pending {
		tx.Notify(queueTopic(t.queue))
	}
}

// saveWithEvent is [task.save] that also adds the event "task.<verb>" to the audit trail.
func (t *task) saveWithEvent(tx *store.Tx, by *identity.Agent, verb, detail string) error {
	actor := audit.System
	if by != nil {
		actor = by.Name
	}
	err := audit.Record(tx, audit.Event{
		Actor:   actor,
		Action:  "task." + verb,
		Subject: t.Id,
		Trace:   t.TraceId,
		Detail:  messaging.Excerpt(detail, excerptLen),
	})
	if err != nil {
		return err
	}
	return t.save(tx, by)
}

// sendNotice sends an agent a sentence that starts by naming the task and goes on
// with news. It sends nothing if toID is empty, or is the id of by.
func (t *task) sendNotice(tx *store.Tx, by *identity.Agent, toID, news string) error {
	return wakelimit.SendTaskNews(tx, by, toID, fmt.Sprintf("Task %s (%s) %s", t.Id, t.Title, news))
}

// withReason ends a sentence with the start of a reason, or with a full stop if there is none.
func withReason(sentence, reason string) string {
	if reason == "" {
		return sentence + "."
	}
	return sentence + ": " + messaging.Excerpt(reason, excerptLen)
}
