package search

import (
	"context"
	"errors"
	"strings"

	"github.com/agentcoord/coord/internal/store"
)

// One step of indexing takes at most this much, so that writers get their turn.
const (
	stepMessages = 2000
	stepBytes    = 1 << 20
)

// engine is the SQL that differs. Match ends a query over messages m: $2 is the
// words and $3 the place to look before.
type engine struct {
	insert, clear, match, order string
	quote, prefix, and          string
}

func engineOf(q store.Querier) engine {
	if q.Dialect() == store.Postgres {
		return engine{
			insert: `INSERT INTO search_index (ws, seq, words) VALUES ($1, $2, array_to_tsvector(string_to_array($3, ' ')))`,
			clear:  `DELETE FROM search_index WHERE ws = $1`,
			match:  `search_index JOIN messages m USING (ws, seq) WHERE ws = $1 AND words @@ CAST(CAST($2 AS TEXT) AS TSQUERY) AND seq < $3`,
			order:  `seq`,
			quote:  `'`, prefix: `:*`, and: ` & `,
		}
	}
	return engine{
		insert: `INSERT INTO search_index (rowid, words) VALUES (($1 << 40) + $2, $3)`,
		clear:  `DELETE FROM search_index WHERE rowid >= ($1 << 40) AND rowid < (($1 + 1) << 40)`,
		match: `search_index CROSS JOIN messages m ON m.ws = $1 AND m.seq = search_index.rowid - ($1 << 40)
			WHERE search_index MATCH $2 AND search_index.rowid > ($1 << 40) AND search_index.rowid < ($1 << 40) + $3`,
		order: `search_index.rowid`,
		quote: `"`, prefix: `*`, and: ` `,
	}
}

func (e engine) query(words []string) string {
	return e.quote + strings.Join(words, e.quote+e.prefix+e.and+e.quote) + e.quote + e.prefix
}

// Reset empties the index, for one who replaces messages. The next search rebuilds it.
func Reset(tx *store.Tx) error {
	return errors.Join(tx.Exec(engineOf(tx).clear), tx.Exec(`DELETE FROM search_marks WHERE ws = $1`))
}

type entry struct {
	seq  int64
	text string
}

// catchUp indexes the messages that have come since the last search.
func catchUp(ctx context.Context, ws *store.Workspace) error {
	for more := true; more; {
		var entries []entry
		err := ws.Read(ctx, func(q store.Querier) (err error) {
			entries, more, err = unindexed(q)
			return err
		})
		if err != nil || len(entries) == 0 {
			return err
		}
		for i, e := range entries {
			entries[i].text = strings.Join(words(e.text), " ")
		}
		if err := ws.Write(ctx, func(tx *store.Tx) error { return add(tx, entries) }); err != nil {
			return err
		}
	}
	return nil
}

func mark(q store.Querier) (int64, error) {
	return store.Value[int64](q.Row(`SELECT COALESCE(MAX(seq), 0) FROM search_marks WHERE ws = $1`))
}

// unindexed includes archived messages, so that a restore need not know of the index.
func unindexed(q store.Querier) (entries []entry, more bool, _ error) {
	after, err := mark(q)
	if err != nil {
		return nil, false, err
	}
	size := 0
	for row, err := range q.Query(`SELECT seq, text, detail FROM messages WHERE ws = $1 AND seq > $2
		UNION ALL SELECT seq, text, detail FROM archived_messages WHERE ws = $1 AND seq > $2 ORDER BY seq LIMIT $3`, after, stepMessages) {
		var seq int64
		var text, detail string
		if err == nil {
			err = row.Scan(&seq, &text, &detail)
		}
		if err != nil {
			return nil, false, err
		}
		entries = append(entries, entry{seq, text + " " + detail})
		if size += len(text) + len(detail); size > stepBytes {
			return entries, true, nil
		}
	}
	return entries, len(entries) == stepMessages, nil
}

func add(tx *store.Tx, entries []entry) error {
	done, err := mark(tx) // another search may have got there first
	insert := engineOf(tx).insert
	for _, e := range entries {
		if e.seq > done && err == nil {
			done, err = e.seq, tx.Exec(insert, e.seq, e.text)
		}
	}
	return errors.Join(err, tx.Exec(`INSERT INTO search_marks (ws, seq) VALUES ($1, $2) ON CONFLICT (ws) DO UPDATE SET seq = $2`, done))
}
