package check

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Store is what the database of one workspace holds.
type Store struct {
	Messages     []Message
	Tasks        []Task
	Approvals    []Approval
	Reservations []Reservation
	// Events is the audit trail, in order.
	Events []Event
}

// A Message is in the inbox of To or, if that is empty, in the room of everyone.
type Message struct {
	Seq                int64
	ID, From, To, Text string
}

// A Task has its title as its Tag.
type Task struct{ ID, Tag, Status, Holder string }

// An Approval has its reason as its Tag.
type Approval struct{ ID, Tag, Status, Requester, DecidedBy string }

// A Reservation is one that has not ended.
type Reservation struct{ Holder, Path string }

// An Event is one entry of the audit trail.
type Event struct {
	Seq                            int64
	Actor, Action, Subject, Detail string
}

// allMessagesSQL selects the messages, whether or not they have been pruned.
const allMessagesSQL = `(SELECT seq, id, stream, sender, text FROM messages
	UNION ALL SELECT seq, id, stream, sender, text FROM archived_messages)`

// Load reads a SQLite or PostgreSQL database, as it is at one moment. It leaves out
// the messages after lastSeq, which are notices of what expired once the run was over.
// If a table cannot be read, it returns the other tables with the error.
func Load(ctx context.Context, db *sql.DB, lastSeq int64) (*Store, error) {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	s := new(Store)

	messagesErr := loadRows(ctx, tx, &s.Messages, `
		SELECT m.seq, m.id, m.sender, COALESCE(a.name, ''), m.text
		FROM `+allMessagesSQL+` m LEFT JOIN agents a ON m.stream = '@' || a.id
		WHERE m.seq <= `+fmt.Sprint(lastSeq)+`
		ORDER BY m.seq`,
		func(m *Message) []any { return []any{&m.Seq, &m.ID, &m.From, &m.To, &m.Text} })

	tasksErr := loadRows(ctx, tx, &s.Tasks, `
		SELECT t.id, t.title, t.status, COALESCE(a.name, '')
		FROM tasks t LEFT JOIN agents a ON a.id = t.holder_id`,
		func(t *Task) []any { return []any{&t.ID, &t.Tag, &t.Status, &t.Holder} })

	approvalsErr := loadRows(ctx, tx, &s.Approvals, `
		SELECT r.id, r.reason, r.status, a.name, r.decided_by
		FROM approvals r JOIN agents a ON a.id = r.requester_id`,
		func(a *Approval) []any { return []any{&a.ID, &a.Tag, &a.Status, &a.Requester, &a.DecidedBy} })

	reservationsErr := loadRows(ctx, tx, &s.Reservations, `
		SELECT a.name, r.pattern
		FROM reservations r JOIN agents a ON a.id = r.agent_id`,
		func(r *Reservation) []any { return []any{&r.Holder, &r.Path} })

	eventsErr := loadRows(ctx, tx, &s.Events, `
		SELECT seq, actor, action, subject, detail
		FROM events
		ORDER BY seq`,
		func(e *Event) []any { return []any{&e.Seq, &e.Actor, &e.Action, &e.Subject, &e.Detail} })

	rollbackErr := tx.Rollback()
	return s, errors.Join(messagesErr, tasksErr, approvalsErr, reservationsErr, eventsErr, rollbackErr)
}

// Backlog returns the sequence number of the last message, and whether any mail is
// leased or has come back unread.
func Backlog(ctx context.Context, db *sql.DB) (lastSeq int64, unconfirmed bool, _ error) {
	const query = `SELECT COALESCE(MAX(seq), 0), EXISTS (SELECT 1 FROM spans) FROM messages`
	err := db.QueryRowContext(ctx, query).Scan(&lastSeq, &unconfirmed)
	return lastSeq, unconfirmed, err
}

// loadRows appends the rows of a query to into. The function columns returns the
// fields of a row to scan into.
func loadRows[T any](ctx context.Context, tx *sql.Tx, into *[]T, query string, columns func(*T) []any) error {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return fmt.Errorf("%s: %w", query, err)
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(columns(&row)...); err != nil {
			return err
		}
		*into = append(*into, row)
	}
	return rows.Err()
}
