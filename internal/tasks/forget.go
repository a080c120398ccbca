package tasks

import (
	"errors"

	"github.com/agentcoord/coord/internal/store"
)

// Forget deletes the tasks that ended before cutoff, unless an open one depends on them.
func Forget(tx *store.Tx, cutoff int64) error {
	const old = ` FROM tasks WHERE ws = $1 AND (outcome <> '' AND completed_at <= $2 OR status = 'notified') AND created_at <= $2
		AND id NOT IN (SELECT d.needs_id FROM task_dependencies d JOIN tasks t ON t.ws = $1 AND t.id = d.task_id WHERE d.ws = $1 AND t.outcome = '')`
	return errors.Join(
		tx.Exec(`DELETE FROM task_bodies WHERE ws = $1 AND seq IN (SELECT seq`+old+`)`, cutoff),
		tx.Exec(`DELETE FROM task_dependencies WHERE ws = $1 AND (task_id IN (SELECT id`+old+`) OR needs_id IN (SELECT id`+old+`))`, cutoff),
		tx.Exec(`DELETE`+old, cutoff))
}
