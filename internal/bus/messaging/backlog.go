package messaging

import (
	"errors"

	"github.com/agentcoord/coord/internal/store"
)

// Backlog counts the unread mail of one agent. What is leased is left out.
type Backlog struct {
	// Unread counts the messages in its inbox and its rooms, and InboxUnread those in its inbox.
	Unread      int64
	InboxUnread int64
	// OldestAt is when the oldest unread message was sent, or 0.
	OldestAt int64
}

// BacklogOf returns what waits for an agent.
func BacklogOf(q store.Querier, agentID string) (Backlog, error) {
	spans, _, err := unreadSpans(q, agentID, "")
	if err != nil {
		return Backlog{}, err
	}

	var b Backlog
	for _, s := range spans {
		ts, err := s.oldestAt(q)
		if err != nil {
			return Backlog{}, err
		}
		b.Unread += s.unread
		if isInbox(s.stream) {
			b.InboxUnread += s.unread
		}
		if b.OldestAt == 0 || ts < b.OldestAt {
			b.OldestAt = ts
		}
	}
	return b, nil
}

// oldestAt returns when the first message of s was sent. That is nearly always at its start. If a long
// run of the agent's own posts comes first, it is sought from the end.
func (s span) oldestAt(q store.Querier) (int64, error) {
	const fromStart = `SELECT ts FROM (SELECT seq, ts, sender_id FROM messages
		WHERE ws = $1 AND stream = $2 AND seq > $3 AND seq <= $4 ORDER BY seq LIMIT 100) m
		WHERE sender_id <> $5 ORDER BY seq LIMIT 1`
	const fromEnd = `SELECT ts FROM (SELECT seq, ts ` + fromSpanSQL + ` ORDER BY seq DESC LIMIT $6) m ORDER BY seq LIMIT 1`

	ts, err := store.Value[int64](q.Row(fromStart, s.stream, s.after, s.upto, s.hiddenSender()))
	if errors.Is(err, store.ErrNoRows) {
		return store.Value[int64](q.Row(fromEnd, s.stream, s.after, s.upto, s.hiddenSender(), s.unread))
	}
	return ts, err
}

// InboxDepth counts an agent's direct messages, read or not.
func InboxDepth(q store.Querier, agentID string) (int64, error) {
	row := q.Row(`SELECT COALESCE(SUM(total), 0) FROM streams WHERE ws = $1 AND name IN (`+inboxesSQL+`)`, agentID)
	return store.Value[int64](row)
}
