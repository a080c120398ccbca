package tasks

import (
	"github.com/agentcoord/coord/internal/bus/ids"
	"github.com/agentcoord/coord/internal/store"
)

// TasksSQL is a subquery with a row for each task of the workspace $1. It stands
// where a table would, so that other packages can join to the tasks.
const TasksSQL = `(SELECT id, seq, trace_id FROM tasks WHERE ws = $1)`

// FindID returns the id of the one task that has ref as its id or as the start of it.
func FindID(q store.Querier, ref string) (string, error) {
	return ids.Find(q, `SELECT id FROM tasks WHERE ws = $1`, "task", ref)
}

// LatestHeld returns the id and the trace id of the task that an agent claimed last among
// those that it holds. It fails with [store.ErrNoRows] if the agent holds none.
func LatestHeld(q store.Querier, agentID string) (id, traceID string, err error) {
	row := q.Row(`SELECT id, trace_id FROM tasks WHERE ws = $1 `+whereHeld+`
		ORDER BY claimed_at DESC, seq DESC LIMIT 1`, agentID)
	err = row.Scan(&id, &traceID)
	return id, traceID, err
}

// loadTask returns the task with a whole id. It fails with [store.ErrNoRows] if there is none.
func loadTask(q store.Querier, id string) (*task, error) {
	return scanTask(q.Row(selectTasks+`AND id = $2`, id))
}

// findTask is [loadTask] for an id from a caller, which can be wrong or shortened.
func findTask(q store.Querier, ref string) (*task, error) {
	id, err := FindID(q, ref)
	if err != nil {
		return nil, err
	}
	return loadTask(q, id)
}

// queryTasks returns the tasks that meet a condition, which follows "WHERE ws = $1".
func queryTasks(q store.Querier, condition string, args ...any) ([]*task, error) {
	return store.Collect(q.Query(selectTasks+condition, args...), scanTask)
}

// forEachTask calls change with each task that meets a condition, and returns their ids.
// It loads each task just before that call, since a change to one can reach the next.
func forEachTask(tx *store.Tx, condition string, arg any, change func(*task) error) ([]string, error) {
	rows := tx.Query(`SELECT id FROM tasks WHERE ws = $1 `+condition, arg)
	taskIDs, err := store.Collect(rows, store.Value[string])
	if err != nil {
		return nil, err
	}
	for _, id := range taskIDs {
		t, err := loadTask(tx, id)
		if err != nil {
			return nil, err
		}
		if err := change(t); err != nil {
			return nil, err
		}
	}
	return taskIDs, nil
}
