package messaging

import (
	"errors"
	"strings"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// These are the kinds of message. A message's kind follows from its stream.
const (
	kindDirect = "direct"
	kindRoom   = "room"
	kindStatus = "status"
)

// Columns lists the columns that make up a [coordv1.Message], in the order in which
// they are scanned and inserted.
const Columns = `seq, stream, id, ts, sender, recipient, room, system, reply_to, thread, mentions, detail, text`

// A message is in one of these two tables, which have the same columns.
const (
	liveTable    = "messages"
	archiveTable = "archived_messages"
)

// sizeColumn is how many bytes a message counts for. Neither engine has to read the
// text to tell its length.
const sizeColumn = `octet_length(text) + octet_length(detail)`

// isOriginalSQL is the condition that leaves out the copies of a post which went to
// the inboxes of those that it mentions.
const isOriginalSQL = `(room = '' OR recipient = '')`

// A MessageRef is as much of a message as cursors and spans depend on.
type MessageRef struct {
	Seq      int64
	SenderID string
}

// scanMessage reads a row of [Columns].
func scanMessage(row store.Row) (*coordv1.Message, error) {
	var m coordv1.Message
	var stream, mentions string
	err := row.Scan(&m.Seq, &stream, &m.Id, &m.Ts, &m.From, &m.To, &m.Room, &m.System,
		&m.ReplyTo, &m.Thread, &mentions, &m.Detail, &m.Text)
	if err != nil {
		return nil, err
	}

	switch {
	case isInbox(stream):
		m.Kind = kindDirect
	case stream == StatusStream:
		m.Kind = kindStatus
	default:
		m.Kind = kindRoom
	}
	if mentions != "" {
		m.Mentions = strings.Split(mentions, "\n")
	}
	return &m, nil
}

// insertMessage stores m at its seq. It changes no count, which is left to [Append]
// or to an [Insertion].
func insertMessage(tx *store.Tx, stream, senderID string, m *coordv1.Message) error {
	mentions := strings.Join(m.GetMentions(), "\n")
	return tx.Insert(`INSERT INTO messages (ws, `+Columns+`, sender_id)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		m.GetSeq(), stream, m.GetId(), m.GetTs(), m.GetFrom(), m.GetTo(), m.GetRoom(), m.GetSystem(),
		m.GetReplyTo(), m.GetThread(), mentions, m.GetDetail(), m.GetText(), senderID)
}

// messageByID returns the first live copy of a message.
func messageByID(q store.Querier, id string) (*coordv1.Message, error) {
	// "+ 0" keeps the query planner from walking all messages in order to spare a sort.
	row := q.Row(`SELECT `+Columns+` FROM messages WHERE ws = $1 AND id = $2 ORDER BY seq + 0 LIMIT 1`, id)
	m, err := scanMessage(row)
	if errors.Is(err, store.ErrNoRows) {
		return nil, errcode.NotFound.Errorf("no message has the id %.64q; it is mistyped or was pruned or erased", id)
	}
	return m, err
}

// loadRefs returns, in order, those of a stream's messages at seqs that are in a table.
func loadRefs(q store.Querier, table, stream string, seqs store.List[int64]) ([]MessageRef, error) {
	rows := q.Query(`SELECT seq, sender_id FROM `+table+`
		WHERE ws = $1 AND stream = $2 AND seq `+seqs.In(q, "$3")+` ORDER BY seq`,
		stream, seqs.Arg(q))
	return store.Collect(rows, func(row store.Row) (MessageRef, error) {
		var ref MessageRef
		err := row.Scan(&ref.Seq, &ref.SenderID)
		return ref, err
	})
}

func seqsOf(refs []MessageRef) store.List[int64] {
	seqs := make([]int64, len(refs))
	for i, ref := range refs {
		seqs[i] = ref.Seq
	}
	return seqs
}

// boundsOf returns the smallest range that holds some messages, which are in order.
func boundsOf(refs []MessageRef) Range {
	return Range{After: refs[0].Seq - 1, Upto: refs[len(refs)-1].Seq}
}

// selectFromBoth returns a query for both live and archived messages.
func selectFromBoth(columns, condition string) string {
	where := ` WHERE ws = $1 AND ` + condition
	return `SELECT ` + columns + ` FROM messages` + where +
		` UNION ALL SELECT ` + columns + ` FROM archived_messages` + where
}
