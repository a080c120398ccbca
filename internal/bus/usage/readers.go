package usage

import "github.com/agentcoord/coord/internal/store"

// lastSerial returns the number of a reader's last report, or 0 if the store has none.
func lastSerial(q store.Querier, reader string) (int64, error) {
	return store.Value[int64](q.Row(`SELECT COALESCE(MAX(serial), 0) FROM usage_readers WHERE ws = $1 AND id = $2`, reader))
}

// acknowledge makes a report its reader's last, unless the store lacks an earlier one.
// It returns what [lastSerial] now would.
func acknowledge(tx *store.Tx, reader string, previous, serial int64) (int64, error) {
	last, err := lastSerial(tx, reader)
	if err != nil || last != previous {
		return last, err
	}
	return serial, tx.Exec(`INSERT INTO usage_readers (ws, id, serial) VALUES ($1, $2, $3)
		ON CONFLICT (ws, id) DO UPDATE SET serial = excluded.serial`, reader, serial)
}
