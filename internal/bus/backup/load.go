package backup

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/bus/tasks"
	"github.com/agentcoord/coord/internal/bus/usage"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/rows"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

// maxIndexedBytes bounds a text that PostgreSQL keeps in an index. PostgreSQL refuses
// a long one, and that has to show before the first row is stored.
const maxIndexedBytes = 1200

// loader reads a backup's rows, and checks each against a store's schema.
type loader struct {
	*reader

	scope   Scope
	schema  rows.Schema
	dialect store.Dialect
	// lastSeq is the last sequence number in the backup, by its header.
	lastSeq int64
	// leftOut names the tables that have rows in the backup, but lie outside the scope.
	leftOut []string
}

// newLoader reads the header of a backup that is meant for ws.
func newLoader(ctx context.Context, ws *store.Workspace, r io.Reader, scope Scope) (*loader, error) {
	l := &loader{reader: newReader(r), scope: scope}
	h, err := l.readHeader()
	if err != nil {
		return nil, err
	}
	l.lastSeq = h.Seq

	err = ws.Read(ctx, func(q store.Querier) (err error) {
		if err := checkMigrations(q, h.Migrations); err != nil {
			return err
		}
		l.dialect = q.Dialect()
		l.schema, err = rows.ReadSchema(q)
		return err
	})
	return l, err
}

// checkMigrations refuses a backup that has a migration which the store lacks.
func checkMigrations(q store.Querier, ofBackup []string) error {
	applied, err := store.AppliedMigrations(q)
	if err != nil {
		return err
	}
	for _, migration := range ofBackup {
		if !slices.Contains(applied, migration) {
			// A daemon that links knows an older hub by the words "from a newer coord".
			return errcode.Refused.Errorf(
				"the backup is from a newer coord (it has migration %.80q); upgrade coord", migration)
		}
	}
	return nil
}

// forEachRow reads the rest of the backup, and calls f with every row that is in scope.
func (l *loader) forEachRow(f func(table string, r rows.Row) error) error {
	for {
		next, err := l.readRow()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		t := l.schema[next.Table]
		if t == nil || len(next.Row) == 0 {
			return l.errorf("it is not a row of a known table (%.80q)", next.Table)
		}
		if !l.scope.loads(t.Name) {
			if !slices.Contains(l.leftOut, t.Name) {
				l.leftOut = append(l.leftOut, t.Name)
			}
			continue
		}

		r, err := l.parseRow(t, next.Row)
		if err != nil {
			return err
		}
		if err := l.checkRow(t, r); err != nil {
			return err
		}
		if err := f(t.Name, r); err != nil {
			return err
		}
	}
}

// parseRow converts a row's values to the types of their columns. A column that an
// older backup lacks is left out, and so gets its default.
func (l *loader) parseRow(t *rows.Table, raw map[string]json.RawMessage) (rows.Row, error) {
	r := make(rows.Row, len(raw))
	for _, c := range t.Columns {
		text, present := raw[c.Name]
		if !present && !c.Key {
			continue
		}
		value, ok := parseValue(c, text)
		r[c.Name] = value
		badSeq := c.Key && c.IsSeq() && !l.isSeqInRange(r.Int(c.Name))
		if !ok || badSeq {
			return nil, l.errorf("%s.%s is missing, or not a valid %s", t.Name, c.Name, c.Type)
		}
	}

	for name := range raw {
		if _, known := r[name]; !known {
			return nil, l.errorf("the table %s has no column %.80q", t.Name, name)
		}
	}
	return r, nil
}

func (l *loader) isSeqInRange(seq int64) bool { return 0 <= seq && seq <= l.lastSeq }

// checkRow holds a row to the rules that the schema does not state. For an agent, it
// also works out the folded name anew.
func (l *loader) checkRow(t *rows.Table, r rows.Row) error {
	if l.dialect == store.Postgres {
		for _, c := range t.Columns {
			if len(r.Text(c.Name)) > maxIndexedBytes && isIndexed(c) {
				return l.errorf("%s.%s is over the limit of %d bytes", t.Name, c.Name, maxIndexedBytes)
			}
		}
	}

	switch t.Name {
	case "agents":
		if err := names.Check("agent name", r.Text("name")); err != nil {
			return l.errorf("%v", err)
		}
		r["folded"] = names.Fold(r.Text("name"))
	case "cursors":
		if !l.isSeqInRange(r.Int("seq")) {
			return l.errorf("the cursor lies outside the backup's order")
		}
	case "tasks":
		if !tasks.IsValidRank(r.Int("rank")) {
			return l.errorf("the task's rank is that of no priority")
		}
	case "usage_responses":
		if !usage.ResponseOf(r).Plausible() {
			return l.errorf("no response can have these counts of tokens")
		}
	}
	return nil
}

// isIndexed reports whether a column may be in an index, going by its name.
func isIndexed(c rows.Column) bool {
	switch c.Name {
	case "id", "stream", "thread", "queue", "status", "outcome", "folded", "link", "conversation", "account", "editor", "model":
		return true
	}
	return c.Key || strings.HasSuffix(c.Name, "_id")
}
