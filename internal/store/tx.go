package store

import (
	"time"
)

// Tx is one operation's part of a transaction. It is a [Querier] that also sees
// the operation's own writes. If the operation fails, only its part is undone.
type Tx struct {
	querier

	batch   *batch
	now     time.Time
	seq     int64
	changes int
	topics  []string
	// afterwards holds the operations that were given to [Tx.Afterwards].
	afterwards []func(*Tx) error

	// A pipelined operation collects its statements in deferred, and sends none
	// until it needs an answer from the database.
	pipelined bool
	deferred  []statement

	savepoint savepointState
	// savepointErr is why the savepoint, or the deferred statements in it, failed.
	// Every later statement of the operation returns it.
	savepointErr error
}

// Now returns when the operation began, in milliseconds since the epoch.
func (tx *Tx) Now() int64 { return tx.now.UnixMilli() }

// NextSeq takes the next place in the workspace's order, and returns it.
func (tx *Tx) NextSeq() int64 {
	tx.seq++
	return tx.seq
}

// LastSeq returns the latest place that has been taken in the workspace's order.
func (tx *Tx) LastSeq() int64 { return tx.seq }

// ReserveSeqs takes the next n places in the workspace's order at once.
func (tx *Tx) ReserveSeqs(n int64) { tx.seq += n }

// Changes counts the writing statements that the operation has run so far.
func (tx *Tx) Changes() int { return tx.changes }

// Exec runs a statement that returns no rows. To save a round trip its error
// can surface later in the operation, so check rules with a query, not with a
// constraint.
func (tx *Tx) Exec(query string, args ...any) error {
	return tx.exec(statement{query: query, args: tx.bind(args)})
}

// Insert is [Tx.Exec] for an INSERT of one row, whose VALUES are all its arguments in order.
// Each is a string, an int64, a bool or bytes, and rows that differ in $2 must not conflict.
//
// A pipeline can store such a row together with those of earlier operations, so none
// of its statements may depend on the row's absence.
func (tx *Tx) Insert(query string, args ...any) error {
	return tx.exec(statement{query: query, args: tx.bind(args), isInsert: true})
}

func (tx *Tx) exec(s statement) error {
	tx.recordWrite(s.query)
	if tx.pipelined && tx.savepoint == savepointNone {
		tx.deferred = append(tx.deferred, s)
		return nil
	}
	if err := tx.beforeStatement(); err != nil {
		return err
	}
	return tx.conn.exec(s.query, s.args...)
}

// Update is [Tx.Exec] for a caller that needs the number of rows affected.
func (tx *Tx) Update(query string, args ...any) (int64, error) {
	tx.recordWrite(query)
	if err := tx.beforeStatement(); err != nil {
		return 0, err
	}
	return tx.conn.update(query, tx.bind(args)...)
}

// Query runs a query, or a statement with RETURNING.
func (tx *Tx) Query(query string, args ...any) Rows {
	if mayWrite(query) {
		tx.recordWrite(query)
	}
	if err := tx.beforeStatement(); err != nil {
		return failedRows(err)
	}
	return tx.querier.Query(query, args...)
}

// Row is [Tx.Query] for one row.
func (tx *Tx) Row(query string, args ...any) Row { return firstRow(tx.Query(query, args...)) }

// recordWrite does the bookkeeping for a statement that may change rows.
func (tx *Tx) recordWrite(query string) {
	tx.ws.cache.recordWrite(query)
	tx.notifyTableTopics(query)
	tx.changes++
}
