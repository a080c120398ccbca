// Package audit owns the trail of who did what. An event is written in the
// transaction of the change that it tells of, so the two cannot disagree.
package audit

import (
	"context"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/jobs"
)

// Topic is notified with every event, and so with every change on the bus.
const Topic = "events"

// System is the actor of what coord does by itself.
const System = "coord"

// Event is one change.
type Event struct {
	Actor   string
	Action  string // NOUN.VERB, such as "message.send"
	Subject string // the id or name of what changed
	Trace   string
	Detail  string
}

// Record adds e to the trail.
func Record(tx *store.Tx, e Event) error {
	tx.Notify(Topic)
	return tx.Insert(`INSERT INTO events (ws, seq, ts, actor, action, subject, trace_id, detail)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, tx.NextSeq(), tx.Now(), e.Actor, e.Action, e.Subject, e.Trace, e.Detail)
}

// DeleteBefore deletes the events from before cutoff.
func DeleteBefore(ctx context.Context, ws *store.Workspace, cutoff int64) error {
	const old = `SELECT seq, octet_length(detail) FROM events
		WHERE ws = $1 AND ts <= $2 AND seq > $3 ORDER BY seq LIMIT $4`
	return jobs.EachChunk(ctx, ws, old, cutoff, func(tx *store.Tx, seqs store.List[int64]) error {
		return tx.Exec(`DELETE FROM events WHERE ws = $1 AND seq `+seqs.In(tx, "$2"), seqs.Arg(tx))
	})
}

// EraseDetail empties the detail of a trace's events about one subject.
func EraseDetail(tx *store.Tx, trace, subject string) error {
	return tx.Exec(`UPDATE events SET detail = '' WHERE ws = $1 AND `+traceSubquery+`$2) AND subject = $3`, trace, subject)
}
