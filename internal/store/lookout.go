package store

import "errors"

// Lookout is a query for one column that an operation expects to find nothing.
// On PostgreSQL it travels with the writes of the operation before, which saves
// the round trip that the operation would spend on asking.
type Lookout struct {
	Query string
	Args  []any
}

// RuledOut reports whether the operation's [Lookout] was run just before it, and
// found nothing. If not, the operation has to look for itself.
func (tx *Tx) RuledOut() bool { return tx.ruledOut }

// flush sends the operation's statements, and with them the next one's lookout.
func (tx *Tx) flush() error {
	if tx.next == nil || tx.Dialect() != Postgres {
		return tx.conn.flush()
	}
	err := tx.reader.Row(tx.next.Query, tx.next.Args...).Scan(new(any))
	if tx.nextRuledOut = errors.Is(err, ErrNoRows); tx.nextRuledOut {
		return nil
	}
	return err
}
