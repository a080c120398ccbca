package store

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"strings"
)

// ErrNoRows is what scanning a [Querier.Row] returns when there is none.
var ErrNoRows = errors.New("no such row")

// Row is one result of a query.
type Row interface {
	Scan(dest ...any) error
}

// Rows runs a query when ranged over. The loop's body must not start another.
type Rows = iter.Seq2[Row, error]

// Querier reads one workspace, at one moment.
type Querier interface {
	Query(query string, args ...any) Rows
	// Row runs the query when its result is scanned.
	Row(query string, args ...any) Row
	Dialect() Dialect
}

// Read runs f on a snapshot of what has been committed. It runs beside writes.
func (w *Workspace) Read(ctx context.Context, f func(Querier) error) error {
	if w.clockJump() != 0 {
		// Any write moves the deadlines first. Its error is dropped, since a full
		// disk must not stop reads.
		_ = w.Write(ctx, func(*Tx) error { return nil })
	}
	return w.db.transact(ctx, readOnly, func(conn engineTx) error {
		return f(querier{conn: conn, ws: w})
	})
}

// querier implements [Querier] on an open transaction.
type querier struct {
	conn engineTx
	ws   *Workspace
}

func (q querier) Query(query string, args ...any) Rows {
	return q.conn.query(query, q.bind(args)...)
}

func (q querier) Row(query string, args ...any) Row {
	return firstRow(q.Query(query, args...))
}

func (q querier) Dialect() Dialect {
	return q.ws.db.engine.dialect()
}

// bind puts the workspace's id before the arguments, as $1.
func (q querier) bind(args []any) []any {
	bound := make([]any, 0, 1+len(args))
	bound = append(bound, q.ws.id)
	return append(bound, args...)
}

// firstRow is a query as the [Row] of its first result.
type firstRow Rows

// Scan reads the results to their end, since a statement can fail after its first row.
func (rows firstRow) Scan(dest ...any) error {
	found := false
	for row, err := range rows {
		if err != nil {
			return err
		}
		if found {
			continue
		}
		found = true
		if err := row.Scan(dest...); err != nil {
			return err
		}
	}
	if !found {
		return ErrNoRows
	}
	return nil
}

// failedRows returns results that yield nothing but err.
func failedRows(err error) Rows {
	return func(yield func(Row, error) bool) { yield(nil, err) }
}

// Collect returns what scan makes of each row.
func Collect[T any](rows Rows, scan func(Row) (T, error)) ([]T, error) {
	var all []T
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		v, err := scan(row)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// Value scans a row of one column.
func Value[T any](row Row) (T, error) {
	var v T
	err := row.Scan(&v)
	return v, err
}

// JSONValue scans a row whose one column is the JSON text of a T.
func JSONValue[T any](row Row) (T, error) {
	var v T
	text, err := Value[string](row)
	if err != nil {
		return v, err
	}
	err = json.Unmarshal([]byte(text), &v)
	return v, err
}

// mayWrite reports whether a statement that returns rows may also change some.
func mayWrite(query string) bool {
	return !strings.HasPrefix(strings.TrimSpace(query), "SELECT")
}

// LastSeq returns the latest place that has been taken in the workspace's order.
// In an operation, ask [Tx.LastSeq].
func LastSeq(q Querier) (int64, error) {
	return Value[int64](q.Row(`SELECT seq FROM workspaces WHERE id = $1`))
}
