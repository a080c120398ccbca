package tasks

// This file remembers who has held which task, and when. A task's own row knows only its last holder.

import (
	"math"

	"github.com/agentcoord/coord/internal/store"
)

// A Hold is a stretch of time for which an agent held a task in one status.
type Hold struct {
	TaskID  string
	BeganAt int64
	// EndedAt is [math.MaxInt64] while it lasts.
	EndedAt int64
	// Waiting says that the task was blocked, or waited for an approval.
	Waiting bool
}

// presentHold is the columns task_id, began_at and waiting of the hold that a task t is in.
const presentHold = `t.id,
	COALESCE((SELECT MAX(h.ended_at) FROM task_holds h
		WHERE h.ws = $1 AND h.agent_id = t.holder_id AND h.ended_at > t.claimed_at AND h.task_id = t.id), t.claimed_at),
	t.status <> 'in_progress'`

// HoldsSince returns an agent's holds that had not ended before a time.
func HoldsSince(q store.Querier, agentID string, since int64) ([]Hold, error) {
	rows := q.Query(`SELECT task_id, began_at, waiting, ended_at FROM task_holds
			WHERE ws = $1 AND agent_id = $2 AND ended_at >= $3
		UNION ALL SELECT `+presentHold+`, CAST($4 AS BIGINT) FROM tasks t WHERE ws = $1 `+whereHeld,
		agentID, since, int64(math.MaxInt64))
	return store.Collect(rows, func(row store.Row) (h Hold, err error) {
		err = row.Scan(&h.TaskID, &h.BeganAt, &h.Waiting, &h.EndedAt)
		return h, err
	})
}

// endHold records the hold that the stored row is in, if the task now has another status or
// holder. It must run before that row and savedHolderID are brought up to date.
func (t *task) endHold(tx *store.Tx) error {
	if t.savedHolderID == "" {
		return nil
	}
	return tx.Exec(`INSERT INTO task_holds (ws, agent_id, ended_at, task_id, began_at, waiting)
		SELECT t.ws, t.holder_id, CAST($3 AS BIGINT), `+presentHold+` FROM tasks t
		WHERE t.ws = $1 AND t.seq = $2 AND t.outcome = '' AND (t.status <> $4 OR t.holder_id <> $5)
		ON CONFLICT DO NOTHING`, t.seq, tx.Now(), t.Status, t.holderID)
}

// mergeHolds gives the holds of one agent to another.
func mergeHolds(tx *store.Tx, fromID, intoID string) error {
	err := tx.Exec(`INSERT INTO task_holds (ws, agent_id, ended_at, task_id, began_at, waiting)
		SELECT ws, CAST($3 AS TEXT), ended_at, task_id, began_at, waiting FROM task_holds WHERE ws = $1 AND agent_id = $2
		ON CONFLICT DO NOTHING`, fromID, intoID)
	if err != nil {
		return err
	}
	return tx.Exec(`DELETE FROM task_holds WHERE ws = $1 AND agent_id = $2`, fromID)
}
