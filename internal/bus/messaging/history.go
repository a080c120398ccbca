package messaging

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// defaultHistoryLimit is how many messages History returns if it is given no limit.
const defaultHistoryLimit = 50

// History implements [coordv1.DRPCMessageServiceServer].
func (s *Service) History(ctx context.Context, req *coordv1.HistoryRequest) (*coordv1.HistoryResponse, error) {
	if err := checkLimit(req.GetLimit()); err != nil {
		return nil, err
	}
	beforeSeq := cmp.Or(req.GetBeforeSeq(), maxSeq)
	limit := cmp.Or(req.GetLimit(), defaultHistoryLimit)

	resp := &coordv1.HistoryResponse{}
	err := s.ws.Read(ctx, func(q store.Querier) (err error) {
		resp.Messages, resp.More, err = messagesBefore(q, req.GetFilter(), beforeSeq, limit)
		return err
	})
	return resp, err
}

// messagesBefore returns the last matching messages before a seq, oldest first, and
// whether older ones match.
func messagesBefore(
	q store.Querier, filter *coordv1.HistoryFilter, seq int64, limit int32,
) (messages []*coordv1.Message, more bool, err error) {
	query, err := newHistoryQuery(q, filter)
	if err != nil || limit == 0 {
		return nil, false, err
	}
	query.and(query.seqColumn+` < $%d`, seq)
	messages, more, err = query.page(q, query.seqColumn+" DESC", limit)
	slices.Reverse(messages)
	return messages, more, err
}

// messagesAfter returns the first matching messages after a seq, and whether newer ones match.
func messagesAfter(
	q store.Querier, filter *coordv1.HistoryFilter, seq int64,
) (messages []*coordv1.Message, more bool, err error) {
	query, err := newHistoryQuery(q, filter)
	if err != nil {
		return nil, false, err
	}
	query.and(query.seqColumn+` > $%d`, seq)
	return query.page(q, query.seqColumn, maxPageMessages)
}

// historyQuery builds the SQL for a [coordv1.HistoryFilter].
type historyQuery struct {
	where string
	args  []any
	// seqColumn is how conditions and the order must spell the column seq.
	seqColumn string
}

func newHistoryQuery(q store.Querier, filter *coordv1.HistoryFilter) (*historyQuery, error) {
	query := &historyQuery{seqColumn: "seq"}
	if filter.GetAgent() != "" {
		a, err := identity.Require(q, filter.GetAgent())
		if err != nil {
			return nil, err
		}
		// This comes first, since inboxesSQL needs the agent to be $2.
		query.where = ` AND (sender_id = $2 OR stream IN (` + inboxesSQL + `))`
		query.args = []any{a.ID}
	} else {
		query.where = ` AND ` + isOriginalSQL
	}

	if filter.GetRoom() != "" {
		room, err := names.NormalizeRoom(filter.GetRoom())
		if err != nil {
			return nil, err
		}
		query.and(`stream = $%d`, RoomStream(room))
	}

	if filter.GetWithoutNotices() {
		query.and(`system = $%d`, false)
	}

	if filter.GetThread() != "" {
		m, err := messageByID(q, filter.GetThread())
		if err != nil {
			return nil, err
		}
		rootID := cmp.Or(m.GetThread(), m.GetId())
		query.and(`seq IN (SELECT seq FROM messages WHERE ws = $1 AND id = $%[1]d
			UNION ALL SELECT seq FROM messages WHERE ws = $1 AND thread = $%[1]d AND thread <> '')`, rootID)
		// "+ 0" keeps the query planner from walking all messages in order to spare a sort.
		query.seqColumn = "seq + 0"
	}
	return query, nil
}

// nextParameter returns the number of the next argument. The workspace is $1.
func (h *historyQuery) nextParameter() int { return len(h.args) + 2 }

// and adds a condition, in which %d stands for the number of arg.
func (h *historyQuery) and(condition string, arg any) {
	h.where += " AND " + fmt.Sprintf(condition, h.nextParameter())
	h.args = append(h.args, arg)
}

// page returns the first messages in the given order, and whether more follow.
func (h *historyQuery) page(q store.Querier, order string, limit int32) ([]*coordv1.Message, bool, error) {
	query := fmt.Sprintf(`SELECT %s FROM messages WHERE ws = $1%s ORDER BY %s LIMIT $%d`,
		Columns, h.where, order, h.nextParameter())
	// One row more than the limit shows whether more follow.
	rows := q.Query(query, append(h.args, limit+1)...)
	return collectPage(rows, limit)
}

// Previews returns the latest messages of a stream after a seq, newest first. Each
// has only its id, its sender, its time and the first 1000 characters of its text.
func Previews(q store.Querier, stream string, afterSeq int64, limit int) ([]*coordv1.Message, error) {
	rows := q.Query(`SELECT id, sender, SUBSTR(text, 1, 1000), ts FROM messages
		WHERE ws = $1 AND stream = $2 AND seq > $3 ORDER BY seq DESC LIMIT $4`, stream, afterSeq, limit)
	return store.Collect(rows, func(row store.Row) (*coordv1.Message, error) {
		m := &coordv1.Message{}
		err := row.Scan(&m.Id, &m.From, &m.Text, &m.Ts)
		return m, err
	})
}
