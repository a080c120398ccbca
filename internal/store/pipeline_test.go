package store_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/agentcoord/coord/internal/store"
)

// Each case runs alone, since the notifications of others on its server would put the waiter in the queue.
func TestAFailedPipelineStoresNothingAndEndsNoWait(t *testing.T) {
	failures := map[string]func(*store.Tx) error{
		"a clash": func(tx *store.Tx) error {
			return tx.Exec(`INSERT INTO notes (ws, seq, text) VALUES ($1, 1, 'twice')`)
		},
		// This one never reaches PostgreSQL, whose transaction therefore stays sound.
		"an argument that cannot be sent": func(tx *store.Tx) error {
			return tx.Exec(`INSERT INTO notes (ws, seq, text) VALUES ($1, $2, 'odd')`, make(chan int))
		},
	}
	for name, failure := range failures {
		t.Run(name, func(t *testing.T) {
			onBothEngines(t, func(t *testing.T, ws *store.Workspace) {
				t.Helper()
				woken := awaitNote(t.Context(), ws)
				results := inOneBatch(t, ws,
					queuedWrite{ws.WritePipelined, addNote("bystander")},
					queuedWrite{ws.WritePipelined, failure})
				if slices.Contains(results, nil) {
					t.Errorf("results = %v, want two errors", results)
				}
				wantNotes(t, ws)

				must(t, ws.WritePipelined(t.Context(), addNote("again")))
				must(t, <-woken)
				wantNotes(t, ws, "again", "woken")
			})
		})
	}
}

func TestPipelinedInsertsActAsIfEachRanAlone(t *testing.T) {
	t.Parallel()
	const create = `CREATE TABLE sums (ws BIGINT, name TEXT, total BIGINT, odd BOOLEAN, last BYTEA, PRIMARY KEY (ws, name))`
	add := func(name string, n int64) func(*store.Tx) error {
		return func(tx *store.Tx) error {
			return tx.Insert(`INSERT INTO sums (ws, name, total, odd, last) VALUES ($1, $2, $3, $4, $5)
				ON CONFLICT (ws, name) DO UPDATE SET total = sums.total + excluded.total, last = excluded.last`,
				name, n, n%2 == 1, []byte{byte(n)})
		}
	}
	scan := func(row store.Row) (string, error) {
		var name string
		var total int64
		var odd bool
		var last []byte
		err := row.Scan(&name, &total, &odd, &last)
		return fmt.Sprintf("%s %d %t %d", name, total, odd, last), err
	}

	for engine, newStore := range engines {
		ws := openWorkspace(t, newStore(t), "a", create)
		var writes []queuedWrite
		for i, name := range []string{"a", `b", {NULL}`, "a", "c", "a", "c"} {
			writes = append(writes, queuedWrite{ws.WritePipelined, add(name, int64(i+1))})
		}
		must(t, errors.Join(inOneBatch(t, ws, writes...)...))

		must(t, ws.Read(t.Context(), func(q store.Querier) error {
			got, err := store.Collect(q.Query(`SELECT name, total, odd, last FROM sums WHERE ws = $1 ORDER BY name`), scan)
			want := []string{"a 9 true [5]", `b", {NULL} 2 false [2]`, "c 10 false [6]"}
			if !slices.Equal(got, want) {
				t.Errorf("%s: sums = %q, want %q", engine, got, want)
			}
			return err
		}))
	}
}
