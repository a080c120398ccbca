package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/bus/tasks"
	"github.com/agentcoord/coord/internal/bus/usage"
	"github.com/agentcoord/coord/internal/store"
)

// daemonWorkspace names the one workspace of a daemon's store.
const daemonWorkspace = "local"

// repairStore makes the rows of a rebuilt store agree with each other again.
func repairStore(ctx context.Context, path string) (err error) {
	db, err := store.OpenSQLite(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	ws, err := db.Workspace(ctx, daemonWorkspace)
	if err != nil {
		return err
	}

	return ws.Write(ctx, func(tx *store.Tx) error {
		if err := repairSeqCounter(tx); err != nil {
			return err
		}
		if err := messaging.RecountAll(tx); err != nil {
			return err
		}
		if err := usage.RecountAll(tx); err != nil {
			return err
		}
		return tasks.FillMissingBodies(tx)
	})
}

// repairSeqCounter moves the workspace's counter, which may have been lost, past every
// sequence number that a row has.
func repairSeqCounter(tx *store.Tx) error {
	rows := tx.Query(`SELECT t.name FROM pragma_table_list t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name <> 'workspaces' AND c.name = 'seq' AND $1 IS NOT NULL`)
	tables, err := store.Collect(rows, store.Value[string])
	if err != nil {
		return err
	}
	for _, table := range tables {
		query := fmt.Sprintf(`SELECT COALESCE(MAX(seq), 0) FROM %q WHERE ws = $1`, table)
		highest, err := store.Value[int64](tx.Row(query))
		if err != nil {
			return err
		}
		tx.ReserveSeqs(max(highest-tx.LastSeq(), 0))
	}
	return nil
}
