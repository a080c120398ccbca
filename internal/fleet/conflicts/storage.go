package conflicts

// This file keeps the records in the table conflicts, so that the next daemon tells nobody twice.

import (
	"context"
	"strings"

	"github.com/agentcoord/coord/internal/store"
)

func loadRecords(ctx context.Context, ws *store.Workspace) (map[recordKey]record, error) {
	records := map[recordKey]record{}
	scan := func(row store.Row) (recordKey, error) {
		var (
			key         recordKey
			r           record
			paths, told []byte
		)
		err := row.Scan(&key.agentID, &key.otherID, &key.target, &r.agentName, &r.otherName, &paths, &told)
		r.paths = unpackPaths(paths)
		r.told = unpackPaths(told)
		records[key] = r
		return key, err
	}
	err := ws.Read(ctx, func(q store.Querier) error {
		rows := q.Query(`SELECT agent_id, other_id, target, agent_name, other_name, paths, told FROM conflicts WHERE ws = $1`)
		_, err := store.Collect(rows, scan)
		return err
	})
	return records, err
}

// saveRecords stores the differences between old and next.
func saveRecords(ctx context.Context, ws *store.Workspace, old, next map[recordKey]record) error {
	return ws.Write(ctx, func(tx *store.Tx) error {
		for key, r := range old {
			if r.equal(next[key]) {
				continue
			}
			err := tx.Exec(`DELETE FROM conflicts WHERE ws = $1 AND agent_id = $2 AND other_id = $3 AND target = $4`,
				key.agentID, key.otherID, key.target)
			if err != nil {
				return err
			}
		}
		for key, r := range next {
			if r.equal(old[key]) {
				continue
			}
			err := tx.Exec(`
				INSERT INTO conflicts (ws, agent_id, other_id, target, agent_name, other_name, paths, told)
				VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
				key.agentID, key.otherID, key.target, r.agentName, r.otherName, packPaths(r.paths), packPaths(r.told))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func packPaths(paths []string) []byte { return []byte(strings.Join(paths, "\x00")) }

func unpackPaths(packed []byte) []string {
	return strings.FieldsFunc(string(packed), func(c rune) bool { return c == 0 })
}
