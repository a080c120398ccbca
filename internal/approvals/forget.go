package approvals

import "github.com/agentcoord/coord/internal/store"

// Forget deletes the requests that were settled before cutoff, unless their task is still kept.
func Forget(tx *store.Tx, cutoff int64) error {
	return tx.Exec(`DELETE FROM approvals WHERE ws = $1 AND status <> 'pending' AND decided_at <= $2
		AND task_id NOT IN (SELECT id FROM tasks WHERE ws = $1)`, cutoff)
}
