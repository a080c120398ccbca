package messaging

import (
	"strings"

	"github.com/google/uuid"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// StatusStream holds everyone's statuses.
const StatusStream = "status"

// InboxStream names an agent's inbox.
func InboxStream(agentID string) string { return "@" + agentID }

// RoomStream names the stream of a room, given in its normal form.
func RoomStream(room string) string { return "#" + room }

// IsRoom reports whether a stream is a room's.
func IsRoom(stream string) bool { return strings.HasPrefix(stream, "#") }

func isInbox(stream string) bool { return strings.HasPrefix(stream, "@") }

// Append adds m to the end of a stream. It sets m's seq, and gives it an id and a
// time if it has none.
func Append(tx *store.Tx, stream, senderID string, m *coordv1.Message) error {
	if m.GetId() == "" {
		// These ids are ordered by time, so their index grows at its end.
		m.Id = uuid.Must(uuid.NewV7()).String()
	}
	if m.GetTs() == 0 {
		m.Ts = tx.Now()
	}
	m.Seq = tx.NextSeq()

	if err := insertMessage(tx, stream, senderID, m); err != nil {
		return err
	}
	if err := countAppended(tx, stream, m.GetTs()); err != nil {
		return err
	}
	if isInbox(stream) {
		return nil
	}
	return settleOwnMessage(tx, stream, senderID)
}

// countAppended adds one message to a stream's total, and wakes those who wait for it.
func countAppended(tx *store.Tx, stream string, ts int64) error {
	tx.Notify(stream, anyMessageTopic)
	return tx.Insert(`INSERT INTO streams (ws, name, total, last_ts) VALUES ($1, $2, $3, $4)
		ON CONFLICT (ws, name) DO UPDATE SET total = streams.total + excluded.total, last_ts = excluded.last_ts`,
		stream, int64(1), ts)
}

// settleOwnMessage keeps the message that was just appended from counting as unread
// for its sender. The stream's total must include it already.
//
// If the sender's cursor is far behind and has only its own messages ahead, it moves
// past them. Otherwise each search for its oldest unread message would have to skip them.
func settleOwnMessage(tx *store.Tx, stream, senderID string) error {
	const farBehind = 1000
	const total = `(SELECT total FROM streams WHERE ws = $1 AND name = $3)`
	return tx.Exec(`INSERT INTO cursors (ws, agent_id, stream, settled) VALUES ($1, $2, $3, 1)
		ON CONFLICT (ws, agent_id, stream) DO UPDATE SET
			settled = cursors.settled + 1,
			seq = CASE WHEN cursors.seq < $5 AND cursors.settled + 1 = `+total+` THEN $4 ELSE cursors.seq END`,
		senderID, stream, tx.LastSeq(), tx.LastSeq()-farBehind)
}
