package store

import (
	"runtime/debug"

	"github.com/agentcoord/coord/proto/errcode"
)

// This file keeps the operations of a batch apart. Each that writes runs inside a
// savepoint, so that its failure rolls back nothing but its own statements.

// savepointState says what a failure of an operation would have to undo.
type savepointState int

const (
	// savepointNone is the state until the operation sends its first write. A
	// failure leaves nothing to undo.
	savepointNone savepointState = iota
	// savepointOpen means that a failure rolls back to the savepoint.
	savepointOpen
	// savepointReleased means that the operation has given its savepoint up. A
	// failure aborts the whole transaction.
	savepointReleased
)

// maxSavepointChanges is the number of writes after which an operation that is alone
// in its batch gives up its savepoint. Inside one, SQLite keeps a copy of the pages
// that have changed, and walks all of it after each statement.
const maxSavepointChanges = 500

// run calls the operation, ends its savepoint, and returns its result.
func (tx *Tx) run(op func(*Tx) error) error {
	result := tx.callWithRecover(op)
	if tx.savepointErr != nil {
		result = tx.savepointErr
	}

	switch {
	case tx.savepoint == savepointOpen:
		return tx.batch.closeSavepoint(result)
	case tx.savepoint == savepointReleased && isFailure(result):
		tx.batch.abortErr = result
	}
	return result
}

// callWithRecover turns an operation's panic into its error, since the goroutine
// also serves all the other operations.
func (tx *Tx) callWithRecover(op func(*Tx) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = errcode.Internal.Errorf("a fault in coord; nothing was stored: %v\n%s", p, debug.Stack())
		}
	}()
	return firstError(op(tx))
}

// firstError returns the first of joined errors, which would lose its code among
// the others. An operation may join the errors of its statements, and all but the
// first are consequences.
func firstError(err error) error {
	for {
		joined, ok := err.(interface{ Unwrap() []error })
		if !ok {
			return err
		}
		err = joined.Unwrap()[0]
	}
}

// beforeStatement sends all that has to come before the operation's next statement,
// and opens its savepoint if it has begun to write.
func (tx *Tx) beforeStatement() error {
	if err := tx.batch.flushPipeline(); err != nil {
		return err
	}
	if tx.changes > 0 && tx.savepoint == savepointNone {
		tx.savepoint = savepointOpen
		tx.savepointErr = tx.batch.openSavepoint(tx.deferred)
		tx.deferred = nil
	}
	if tx.savepointErr == nil && tx.shouldReleaseEarly() {
		tx.savepoint = savepointReleased
		tx.savepointErr = tx.conn.exec("RELEASE op")
	}
	return tx.savepointErr
}

// shouldReleaseEarly reports whether the savepoint has grown slow, and protects no
// other operation.
func (tx *Tx) shouldReleaseEarly() bool {
	return tx.savepoint == savepointOpen &&
		tx.changes > maxSavepointChanges &&
		len(tx.batch.entries) == 1 &&
		tx.Dialect() == SQLite
}

// openSavepoint opens a savepoint, and runs the statements in it.
func (b *batch) openSavepoint(statements []statement) error {
	if err := b.conn.exec("SAVEPOINT op"); err != nil {
		return err
	}
	return b.execAll(statements)
}

func (b *batch) execAll(statements []statement) error {
	for _, s := range statements {
		if err := b.conn.exec(s.query, s.args...); err != nil {
			return err
		}
	}
	return nil
}

// closeSavepoint ends the savepoint of work that returned result, and returns the
// final result. It rolls the work back if that has failed, or if a statement that
// the engine had buffered does.
func (b *batch) closeSavepoint(result error) error {
	if !isFailure(result) {
		err := b.releaseSavepoint()
		if err == nil {
			return result
		}
		result = err
	}

	// What is still buffered is undone next, so it does not matter whether it works.
	_ = b.conn.flush()
	if err := b.conn.execScript("ROLLBACK TO op; RELEASE op"); err != nil {
		// The engine has given up the transaction, as SQLite does on a full disk.
		b.abortErr = result
	}
	return result
}

// releaseSavepoint keeps the savepoint's work. It sends the RELEASE at once. Left in
// the buffer, that could be dropped with the next operation's statements, and the
// rollback of that operation would then find this savepoint.
func (b *batch) releaseSavepoint() error {
	if err := b.conn.exec("RELEASE op"); err != nil {
		return err
	}
	return b.conn.flush()
}
