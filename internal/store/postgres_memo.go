package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// maxMemo bounds the answers that a workspace's writer remembers.
const maxMemo = 4096

// Steady declares tables that operations read far more often than they change.
// Every process that writes them must declare them, before its first request.
func (w *Workspace) Steady(tables ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steady = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.steady, tables))))
}

// Recall is [Querier.Row] for a query that reads only [Workspace.Steady] tables.
// In an operation on PostgreSQL it mostly saves the round trip, for which all the
// workspace's other writes would wait.
func Recall(q Querier, query string, args ...any) Row {
	tx, ok := q.(*Tx)
	if !ok || tx.memo == nil || tx.memo.changed {
		return q.Row(query, args...)
	}
	m, key := tx.memo, question{query, fmt.Sprintf("%#v", args)}
	if known := m.answers[key]; known != nil {
		return known
	}
	a := &answer{types: m.types}
	for row, err := range tx.Query(query, args...) {
		if err != nil {
			return firstRow(failedRows(err))
		}
		if rows, ok := row.(pgx.Rows); ok && a.fields == nil {
			a.fields = slices.Clone(rows.FieldDescriptions())
			for _, value := range rows.RawValues() {
				a.values = append(a.values, slices.Clone(value))
			}
		}
	}
	if len(m.answers) >= maxMemo {
		clear(m.answers)
	}
	m.answers[key] = a
	return a
}

// memo is what a workspace's writer remembers. It holds while the workspace's
// epoch stands, which any transaction moves that may have changed a steady table.
type memo struct {
	tables  []string
	epoch   int64
	changed bool // by this transaction, whose own view may yet be undone
	answers map[question]*answer
	types   *pgtype.Map
}

type question struct{ query, args string }

// begin is called with the workspace locked.
func (m *memo) begin(epoch int64, tables []string) {
	if m.types == nil {
		m.types = pgtype.NewMap()
	}
	if m.answers == nil || m.changed || m.epoch != epoch {
		m.answers = map[question]*answer{}
	}
	m.tables, m.epoch, m.changed = tables, epoch, false
}

// note takes any statement that so much as names a steady table for a change of it.
func (m *memo) note(statement string) {
	if m != nil && !m.changed {
		m.changed = slices.ContainsFunc(m.tables, func(table string) bool { return strings.Contains(statement, table) })
	}
}

// answer is a query's first row as it came, or the lack of one.
type answer struct {
	types  *pgtype.Map
	fields []pgconn.FieldDescription
	values [][]byte
}

func (a *answer) Scan(dest ...any) error {
	if a.fields == nil {
		return ErrNoRows
	}
	return pgx.ScanRow(a.types, a.fields, a.values, dest...)
}
