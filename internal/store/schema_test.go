package store_test

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
)

// SQLite takes "ws = $1" to match few rows, though it matches all. In a table
// WITHOUT ROWID it then walks the primary key rather than use another index. The
// cursors change too often for an index to cover them, so theirs only yields keys.
func TestEveryIndexIsUsed(t *testing.T) {
	t.Parallel()
	must(t, storetest.SQLite(t).Read(t.Context(), func(q store.Querier) error {
		lookups, err := store.Collect(q.Query(`SELECT 'SELECT ' || iif(t.name = 'cursors', 'agent_id', '*')
				|| ' FROM ' || t.name || ' WHERE ws = $1 AND ' || c.name || ' = $1'
			FROM sqlite_schema t, pragma_index_list(t.name) i, pragma_index_info(i.name) c
			WHERE t.type = 'table' AND i.origin = 'c' AND NOT i.partial AND c.seqno = 1`), store.Value[string])
		if len(lookups) == 0 {
			t.Error("no index was found")
		}
		for _, lookup := range lookups {
			var plan string
			must(t, q.Row("EXPLAIN QUERY PLAN "+lookup).Scan(new(int), new(int), new(int), &plan))
			if !strings.Contains(plan, "(ws=? AND ") {
				t.Errorf("%s: %s", lookup, plan)
			}
		}
		return err
	}))
}

// With the primary key, a read of one inbox would walk the messages of all other streams.
func TestARangeOfOneStreamIsFoundByItsIndex(t *testing.T) {
	t.Parallel()
	must(t, storetest.SQLite(t).Read(t.Context(), func(q store.Querier) error {
		for _, table := range []string{"messages", "archived_messages"} {
			for _, order := range []string{"seq", "seq DESC"} {
				query := `SELECT text FROM ` + table + ` WHERE ws = $1 AND stream = $2 AND seq > $3 AND seq <= $4 ORDER BY ` + order
				var plan string
				must(t, q.Row("EXPLAIN QUERY PLAN "+query, "@ann", 1, 9).Scan(new(int), new(int), new(int), &plan))
				if !strings.Contains(plan, "(ws=? AND stream=? AND seq>? AND seq<?)") {
					t.Errorf("%s: %s", query, plan)
				}
			}
		}
		return nil
	}))
}
