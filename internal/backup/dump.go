package backup

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/store"
)

// Dump writes a backup of what q sees. Q's snapshot stays open meanwhile, so w
// should not be slow.
func Dump(q store.Querier, w io.Writer, scope Scope) error {
	tables, err := readSchema(q)
	if err != nil {
		return err
	}
	slices.SortStableFunc(tables, func(a, b *table) int { return rank(a.name) - rank(b.name) })
	h := header{Format: formatName, Version: version, CreatedAt: time.Now().UnixMilli()}
	if h.Migrations, err = appliedMigrations(q); err != nil {
		return err
	}
	if err := q.Row(`SELECT seq FROM workspaces WHERE id = $1`).Scan(&h.Seq); err != nil {
		return err
	}

	buffered := bufio.NewWriterSize(w, 64<<10)
	enc := json.NewEncoder(buffered)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(h); err != nil {
		return err
	}
	var total end
	for _, t := range slices.DeleteFunc(tables, func(t *table) bool { return !scope.dumps(t.name) }) {
		err := t.each(q, t.columns, func(r row) error {
			total.Rows++
			return enc.Encode(line[any]{Table: t.name, Row: r})
		})
		if err != nil {
			return err
		}
	}
	if err := enc.Encode(line[any]{End: &total}); err != nil {
		return err
	}
	return buffered.Flush()
}

// row is a table's row by column name.
type row = map[string]any

// each calls f with some columns of each row, in the order of the key. It uses
// one map for all.
func (t *table) each(q store.Querier, columns []column, f func(row) error) error {
	values, dest, r := make([]any, len(columns)), make([]any, len(columns)), row{}
	for i := range dest {
		dest[i] = &values[i]
	}
	query := `SELECT ` + quoted(columns) + ` FROM "` + t.name + `" WHERE ws = $1`
	if key := t.pick(func(c column) bool { return c.key }); len(key) > 0 {
		query += ` ORDER BY ` + quoted(key)
	}
	for result, err := range q.Query(query) {
		if err == nil {
			err = result.Scan(dest...)
		}
		if err != nil {
			return err
		}
		for i, c := range columns {
			r[c.name] = c.value(values[i])
		}
		if err := f(r); err != nil {
			return err
		}
	}
	return nil
}
