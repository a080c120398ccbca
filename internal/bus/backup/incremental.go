package backup

// This file works out which rows an incremental dump has to hold. Rows carry no time of
// their last change, so it goes by the audit events since the earlier dump, and by how
// far each agent has read.

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/bus/approvals"
	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/bus/tasks"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/jobs"
	"github.com/agentcoord/coord/internal/store/rows"
	"github.com/agentcoord/coord/internal/text/names"
)

// Watermark is how far a bus had got when it was dumped. With it, the next dump for the
// same hub can leave out most of what that one held.
type Watermark struct {
	// Seq is the last sequence number that had been used.
	Seq int64

	takenAt   int64 // It is a Unix time in milliseconds.
	lastJobID string
	positions map[messaging.Subscription]messaging.Position
}

// delta is what has changed since a watermark.
type delta struct {
	since *Watermark
	// subjects are those of the new events, with the tasks and approvals that belong to them.
	subjects store.List[string]
	// agentIDs are the agents that have acted, or are new.
	agentIDs store.List[string]
	// movedPositions are the read positions of those agents that have changed.
	movedPositions map[messaging.Subscription]messaging.Position
	// readSeqs are the sequence numbers of the older messages that may have been read.
	readSeqs store.List[int64]
}

// changesSince returns the present watermark, and what has changed since an earlier one.
// The delta is nil if everything has to be dumped: when since is nil, or when a job
// has run meanwhile, which may have moved older history.
func changesSince(q store.Querier, since *Watermark) (now *Watermark, _ *delta, err error) {
	now = &Watermark{takenAt: time.Now().UnixMilli()}
	now.Seq, err = store.LastSeq(q)
	if err != nil {
		return nil, nil, err
	}
	now.lastJobID, err = jobs.LastID(q)
	if err != nil {
		return nil, nil, err
	}
	if since == nil || since.lastJobID != now.lastJobID {
		now.positions, err = messaging.Positions(q)
		return now, nil, err
	}

	d := &delta{since: since}
	if err := d.findSubjects(q); err != nil {
		return nil, nil, err
	}
	if err := d.findAgents(q); err != nil {
		return nil, nil, err
	}
	if err := d.findReads(q); err != nil {
		return nil, nil, err
	}
	now.positions = since.positions
	maps.Copy(now.positions, d.movedPositions)
	return now, d, nil
}

// isNotMessageEvent is true of the events that say more than that a message was sent or read.
const isNotMessageEvent = `action NOT LIKE 'message.%' AND action <> 'status.post'`

func (d *delta) findSubjects(q store.Querier) (err error) {
	const query = `WITH
		touched (id) AS (SELECT subject FROM ` + audit.EventsSQL + ` e WHERE seq > $2 AND ` + isNotMessageEvent + `),
		related (id) AS (SELECT id FROM touched
			UNION SELECT task_id FROM ` + approvals.ApprovalsSQL + ` a WHERE task_id <> '' AND id IN touched)
		SELECT id FROM related
		UNION SELECT id FROM ` + approvals.ApprovalsSQL + ` a WHERE task_id <> '' AND task_id IN related`
	d.subjects, err = store.Collect(q.Query(query, d.since.Seq), store.Value[string])
	return err
}

func (d *delta) findAgents(q store.Querier) error {
	active, err := activeAgentIDs(q, d.since.Seq)
	if err != nil {
		return err
	}
	all, err := identity.IDs(q)
	if err != nil {
		return err
	}
	// A new agent need not have acted: it may be only a name that has mail waiting.
	d.agentIDs = slices.DeleteFunc(all, func(id string) bool {
		inbox := messaging.Subscription{AgentID: id, Stream: messaging.InboxStream(id)}
		_, existed := d.since.positions[inbox]
		return existed && !slices.Contains(active, id)
	})
	return nil
}

// activeAgentIDs returns the agents that have done something after a sequence number.
func activeAgentIDs(q store.Querier, afterSeq int64) ([]string, error) {
	actors, err := audit.AgentNamesAfter(q, afterSeq)
	if err != nil {
		return nil, err
	}
	for i, name := range actors {
		actors[i] = names.Fold(name)
	}
	acted, err := identity.IDsNamed(q, actors)
	if err != nil {
		return nil, err
	}
	// A read leaves no event until it is confirmed.
	reading, err := messaging.AgentsWithHandouts(q)
	if err != nil {
		return nil, err
	}
	return append(acted, reading...), nil
}

// findReads must run after findAgents.
func (d *delta) findReads(q store.Querier) (err error) {
	d.movedPositions, err = messaging.PositionsOf(q, d.agentIDs)
	if err != nil {
		return err
	}
	maps.DeleteFunc(d.movedPositions, func(sub messaging.Subscription, now messaging.Position) bool {
		before, existed := d.since.positions[sub]
		return existed && before.Equal(now)
	})

	for sub, now := range d.movedPositions {
		for _, changed := range changedRanges(d.since.positions[sub], now) {
			changed.Upto = min(changed.Upto, d.since.Seq) // Newer messages are dumped in any case.
			seqs, err := messaging.SeqsIn(q, sub.Stream, changed)
			if err != nil {
				return err
			}
			d.readSeqs = append(d.readSeqs, seqs...)
		}
	}
	return nil
}

// changedRanges returns the parts of a stream that an agent may have read, or been
// handed, between two of its positions.
func changedRanges(before, now messaging.Position) []messaging.Range {
	var changed []messaging.Range
	passed := messaging.Range{After: before.Cursor, Upto: now.Cursor}
	for _, r := range append(before.Unread, passed) {
		if !slices.Contains(now.Unread, r) {
			changed = append(changed, r)
		}
	}
	for _, handout := range now.Handouts {
		if !slices.Contains(before.Handouts, handout) {
			changed = append(changed, handout.Range)
		}
	}
	return changed
}

// condition returns the end of a WHERE clause that picks the changed rows of a table,
// and its arguments. For a table that is dumped whole, it returns nothing.
func (d *delta) condition(q store.Querier, table string) (_ string, args []any) {
	inSubjects := d.subjects.In(q, "$2")
	switch table {
	case "messages":
		return d.messageCondition(q, messaging.LiveSeqsSQL)
	case "archived_messages":
		return d.messageCondition(q, messaging.ArchivedSeqsSQL)
	case "events":
		if len(d.subjects) == 0 {
			return `AND seq > $2`, []any{d.since.Seq}
		}
		// The merge needs the older events of a changed record too. Without them it would
		// take the hub's copies of those for changes that were made on the hub.
		isRelated := `(subject ` + inSubjects + ` OR action LIKE 'agent.%') AND ` + isNotMessageEvent
		return `AND (seq > $3 OR ` + isRelated + `)`, []any{d.subjects.Arg(q), d.since.Seq}
	case "tasks", "approvals":
		return `AND id ` + inSubjects, []any{d.subjects.Arg(q)}
	case "task_bodies":
		changedTasks := `SELECT seq FROM ` + tasks.TasksSQL + ` t WHERE id ` + inSubjects
		return `AND seq IN (` + changedTasks + `)`, []any{d.subjects.Arg(q)}
	case "task_dependencies", "task_work":
		return `AND task_id ` + inSubjects, []any{d.subjects.Arg(q)}
	case "cursors", "spans", "pushes", "archived_unread", "archived_handouts":
		return `AND agent_id ` + d.agentIDs.In(q, "$2"), []any{d.agentIDs.Arg(q)}
	case "replies":
		return d.timeCondition("ts")
	case "task_holds":
		return d.timeCondition("ended_at")
	case "usage_responses":
		return d.timeCondition("stored_at")
	case "streams", "imported", "usage_hours":
		return `AND FALSE`, nil
	}
	return "", nil
}

// timeCondition picks the rows that were written since the watermark, by a column with that time.
// A write reads the clock before it commits, so its row can be older than the watermark.
func (d *delta) timeCondition(column string) (_ string, args []any) {
	return `AND ` + column + ` >= $2`, []any{d.since.takenAt - time.Minute.Milliseconds()}
}

// messageCondition picks the messages that are new or may have been read, among the
// sequence numbers of a subquery.
func (d *delta) messageCondition(q store.Querier, seqsSQL string) (_ string, args []any) {
	condition := `AND seq IN (SELECT seq FROM ` + seqsSQL + ` m WHERE seq > $2
		UNION SELECT seq FROM ` + seqsSQL + ` m WHERE seq ` + d.readSeqs.In(q, "$3") + `)`
	return condition, []any{d.since.Seq, d.readSeqs.Arg(q)}
}

// includes is a second filter, for the rows that condition has picked. It leaves out the
// read positions that have not moved, which no query can tell. That of an inbox always
// stays, since it says who an agent is.
func (d *delta) includes(r rows.Row) bool {
	_, hasStream := r["stream"]
	isPosition := hasStream && r["agent_id"] != nil
	isInbox := strings.HasPrefix(r.Text("stream"), "@")
	if !isPosition || isInbox {
		return true
	}
	_, moved := d.movedPositions[messaging.Subscription{AgentID: r.Text("agent_id"), Stream: r.Text("stream")}]
	return moved
}
