package store

import (
	"runtime/debug"
	"time"

	"github.com/agentcoord/coord/proto/errcode"
)

// Tx is one operation's part of a transaction. It is a [Querier] that also sees
// the operation's own writes. If the operation fails, only its part is undone.
type Tx struct {
	reader

	now     time.Time
	seq     int64
	changes int
	topics  []string
	memo    *memo // nil on SQLite, which has no round trips to save

	next                   *Lookout // that of the operation after this one
	ruledOut, nextRuledOut bool
}

// Now is when the operation began, in milliseconds since the epoch.
func (tx *Tx) Now() int64 { return tx.now.UnixMilli() }

// Next takes the next place in the workspace's order.
func (tx *Tx) Next() int64 {
	tx.seq++
	return tx.seq
}

// Last is the latest place taken in the workspace's order.
func (tx *Tx) Last() int64 { return tx.seq }

// Skip takes the next n places in the workspace's order at once.
func (tx *Tx) Skip(n int64) { tx.seq += n }

// Changes counts the writing statements that the operation has run so far.
func (tx *Tx) Changes() int { return tx.changes }

// Notify wakes whoever waits for one of the topics, if the operation succeeds.
// A topic is a short text on one line, such as "tasks".
func (tx *Tx) Notify(topics ...string) { tx.topics = append(tx.topics, topics...) }

// Exec runs a statement that returns no rows. To save a round trip its error
// can surface later in the operation, so check rules with a query, not with a
// constraint.
func (tx *Tx) Exec(query string, args ...any) error {
	if err := tx.change(query); err != nil {
		return err
	}
	return tx.conn.exec(query, tx.bind(args)...)
}

// Update is [Tx.Exec] for a caller that needs the number of rows affected.
func (tx *Tx) Update(query string, args ...any) (int64, error) {
	if err := tx.change(query); err != nil {
		return 0, err
	}
	return tx.conn.update(query, tx.bind(args)...)
}

// Query runs a query, or a statement with RETURNING.
func (tx *Tx) Query(query string, args ...any) Rows {
	if writes(query) {
		if err := tx.change(query); err != nil {
			return failedRows(err)
		}
	}
	return tx.reader.Query(query, args...)
}

// Row is [Tx.Query] for one row.
func (tx *Tx) Row(query string, args ...any) Row { return firstRow(tx.Query(query, args...)) }

// change opens the operation's savepoint at its first write.
func (tx *Tx) change(statement string) error {
	tx.memo.note(statement)
	if tx.changes++; tx.changes > 1 {
		return nil
	}
	return tx.conn.exec("SAVEPOINT op")
}

// run returns op's own result, and an error that dooms the whole transaction.
func (tx *Tx) run(op func(*Tx) error) (result, fatal error) {
	result = tx.guard(op)
	if tx.changes == 0 {
		return result, nil
	}
	if !failed(result) {
		err := tx.flush()
		if err == nil {
			return result, tx.conn.exec("RELEASE op")
		}
		result = err
	}
	_ = tx.conn.flush() // whatever was held back is undone next, if it works at all
	if tx.conn.script("ROLLBACK TO op; RELEASE op") != nil {
		return result, result // the engine gave up the transaction, as on a full disk
	}
	return result, nil
}

// guard keeps one operation's panic from the others, whose goroutine it shares.
func (tx *Tx) guard(op func(*Tx) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = errcode.Internal.Errorf("a fault in coord; nothing was stored: %v\n%s", p, debug.Stack())
		}
	}()
	return first(op(tx))
}

// first unpacks joined errors, which would lose their codes. An operation may
// join the errors of its statements, and all but the first are consequences.
func first(err error) error {
	for {
		joined, ok := err.(interface{ Unwrap() []error })
		if !ok {
			return err
		}
		err = joined.Unwrap()[0]
	}
}

func failedRows(err error) Rows {
	return func(yield func(Row, error) bool) { yield(nil, err) }
}
