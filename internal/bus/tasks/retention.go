package tasks

import (
	"context"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/jobs"
)

// fromDeletable ends a query for the tasks t that ended before $2, and that nothing needs. A
// task is needed while its work has not landed, while it is a completed link in a chain of follow-ups
// that has not, and while a task depends on it that is open or has yet to land.
const fromDeletable = ` FROM tasks t WHERE t.ws = $1
	AND (t.outcome <> '' AND t.completed_at <= $2 OR t.status = 'notified') AND t.created_at <= $2
	AND NOT EXISTS (SELECT 1 FROM task_dependencies d
		JOIN tasks dependent ON dependent.ws = $1 AND dependent.id = d.task_id
		LEFT JOIN task_work w ON w.ws = $1 AND w.task_id = d.task_id
		WHERE d.ws = $1 AND d.needs_id = t.id
		AND (dependent.outcome = '' OR dependent.outcome = 'completed' AND ` + isUnlanded + `))
	AND NOT EXISTS (SELECT 1 FROM task_work w WHERE w.ws = $1 AND w.task_id = t.id
		AND (` + isUnlanded + ` OR landed = '' AND t.outcome = 'completed' AND follows || follow_up <> ''))`

// DeleteBefore deletes the tasks that ended before cutoff, unless they are still needed.
// It works in short transactions, so that other writes do not wait for it.
func DeleteBefore(ctx context.Context, ws *store.Workspace, cutoff int64) error {
	const bodySize = `COALESCE((SELECT
			octet_length(description) + octet_length(payload) + octet_length(context) + octet_length(result)
		FROM task_bodies b WHERE b.ws = $1 AND b.seq = t.seq), 0)`
	const candidates = `SELECT t.seq, ` + bodySize + fromDeletable + ` AND t.seq > $3 ORDER BY t.seq LIMIT $4`

	return jobs.EachChunk(ctx, ws, candidates, cutoff, func(tx *store.Tx, seqs store.List[int64]) error {
		// A task may have been retried, or have gained a dependent, since it was found.
		rows := tx.Query(`SELECT t.id`+fromDeletable+` AND t.seq `+seqs.In(tx, "$3"), cutoff, seqs.Arg(tx))
		ids, err := store.Collect(rows, store.Value[string])
		if err != nil {
			return err
		}
		return deleteTasks(tx, ids)
	})
}

// deleteTasks deletes tasks with their bodies and their work, and the dependencies from and to them.
func deleteTasks(tx *store.Tx, ids store.List[string]) error {
	inIDs := ids.In(tx, "$2")
	arg := ids.Arg(tx)
	for _, statement := range []string{
		`DELETE FROM task_bodies WHERE ws = $1 AND seq IN (SELECT seq FROM tasks WHERE ws = $1 AND id ` + inIDs + `)`,
		`DELETE FROM task_work WHERE ws = $1 AND task_id ` + inIDs,
		`DELETE FROM task_dependencies WHERE ws = $1 AND task_id ` + inIDs,
		`DELETE FROM task_dependencies WHERE ws = $1 AND needs_id ` + inIDs,
		`DELETE FROM tasks WHERE ws = $1 AND id ` + inIDs,
	} {
		if err := tx.Exec(statement, arg); err != nil {
			return err
		}
	}
	return nil
}
