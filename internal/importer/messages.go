package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/agentcoord/coord/internal/audit"
	"github.com/agentcoord/coord/internal/messaging"
	"github.com/agentcoord/coord/internal/names"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// place is where a message is stored.
type place struct {
	stream string
	seq    int64
}

// batch is one call of ImportMessages.
type batch struct {
	*run

	resp   *coordv1.ImportMessagesResponse
	stored map[string][]place // by id
	bulk   messaging.Bulk
	rooms  map[string]bool
	reads  reads
}

// ImportMessages implements [coordv1.DRPCImportServiceServer].
func (s *Service) ImportMessages(ctx context.Context, req *coordv1.ImportMessagesRequest) (*coordv1.ImportMessagesResponse, error) {
	resp := &coordv1.ImportMessagesResponse{}
	var valid []*coordv1.ImportedMessage
	for i, in := range req.GetMessages() {
		if err := check(in); err != nil {
			resp.Refused = append(resp.Refused, &coordv1.RefusedMessage{Index: int32(i), Reason: err.Error()}) //nolint:gosec // a request is small
		} else {
			valid = append(valid, in)
		}
	}
	return resp, s.write(ctx, func(r *run) error {
		b := &batch{run: r, resp: resp, rooms: map[string]bool{}, reads: reads{}}
		return r.Roomy(func() error { return b.store(valid) })
	})
}

// check also brings a room's name into its normal form.
func check(in *coordv1.ImportedMessage) (err error) {
	m := in.GetMessage()
	switch m.GetKind() {
	case "room":
		m.Room, err = names.Room(m.GetRoom())
	case "direct":
		err = cmp.Or(names.Check("inbox's name", in.GetInbox()), names.Check("recipient's name", m.GetTo()))
	case "status":
	default:
		err = errcode.Invalid.Errorf(`the kind %.40q is not one of "direct", "room" and "status"`, m.GetKind())
	}
	return cmp.Or(err, names.Check("id", m.GetId()), names.Check("sender's name", m.GetFrom()), messaging.Check(m))
}

func (b *batch) store(messages []*coordv1.ImportedMessage) (err error) {
	if b.stored, err = lookUp(b, messages); err != nil {
		return err
	}
	for _, in := range messages {
		at, err := b.add(in)
		if err != nil {
			return err
		}
		for _, name := range in.GetReadBy() {
			if reader, err := b.agent(name); err == nil {
				b.reads.add(reader.ID, at)
			} else if code := errcode.Of(err); code != errcode.Invalid && code != errcode.TooLarge { // else no such reader can exist
				return err
			}
		}
	}
	if err := b.bulk.Finish(b.Tx); err != nil {
		return err
	}
	if err := b.reads.mark(b.Tx); err != nil || b.resp.GetAdded() == 0 {
		return err
	}
	return audit.Record(b.Tx, audit.Event{Actor: audit.System, Action: "message.import", Detail: fmt.Sprint(b.resp.GetAdded())})
}

// add returns where the message is, and stores it if it is new.
func (b *batch) add(in *coordv1.ImportedMessage) (place, error) {
	m := in.GetMessage()
	if m.GetTs() <= 0 { // no read would return it
		m.Ts = b.Now()
	}
	stream, err := b.streamOf(in)
	if err != nil {
		return place{}, err
	}
	if at, known, err := b.find(in, stream); known || err != nil {
		b.resp.Known++
		return at, err
	}
	sender, err := b.agent(m.GetFrom())
	if err != nil {
		return place{}, err
	}
	if err := b.bulk.Append(b.Tx, stream, sender.ID, m); err != nil {
		return place{}, err
	}
	b.resp.Added++
	at := place{stream, m.GetSeq()}
	b.stored[m.GetId()] = append(b.stored[m.GetId()], at)
	return at, nil
}

// find looks in stream and, for an inbox, in those that its owner took over.
func (b *batch) find(in *coordv1.ImportedMessage, stream string) (at place, known bool, err error) {
	for _, at = range b.stored[in.GetMessage().GetId()] {
		known = at.stream == stream
		if !known && in.GetMessage().GetKind() == "direct" {
			err = b.Row(`SELECT EXISTS (SELECT 1 FROM cursors WHERE ws = $1 AND agent_id = $2 AND stream = $3 AND stream LIKE '@%')`,
				b.agents[in.GetInbox()].ID, at.stream).Scan(&known)
		}
		if known || err != nil {
			break
		}
	}
	return at, known, err
}

func (b *batch) streamOf(in *coordv1.ImportedMessage) (string, error) {
	switch m := in.GetMessage(); m.GetKind() {
	case "direct":
		owner, err := b.agent(in.GetInbox())
		if err != nil {
			return "", err
		}
		return messaging.InboxStream(owner.ID), nil
	case "room":
		var err error
		if !b.rooms[m.GetRoom()] {
			b.rooms[m.GetRoom()] = true
			_, err = b.createRoom(m.GetRoom(), m.GetTs(), m.GetFrom())
		}
		return messaging.RoomStream(m.GetRoom()), err
	}
	return messaging.StatusStream, nil
}

// lookUp finds those of the messages that are here, pruned or not, in one query.
func lookUp(q store.Querier, messages []*coordv1.ImportedMessage) (map[string][]place, error) {
	ids := make([]string, len(messages))
	for i, in := range messages {
		ids[i] = in.GetMessage().GetId()
	}
	list, err := json.Marshal(ids)
	if err != nil {
		return nil, err
	}
	among := ` WHERE ws = $1 AND id IN (SELECT value FROM json_each($2))`
	if q.Dialect() == store.Postgres {
		among = ` WHERE ws = $1 AND id = ANY (ARRAY(SELECT json_array_elements_text(CAST(CAST($2 AS TEXT) AS JSON))))`
	}
	found := make(map[string][]place, len(ids))
	for row, err := range q.Query(`SELECT id, stream, seq FROM messages`+among+` UNION ALL SELECT id, stream, seq FROM archived_messages`+among, string(list)) {
		var id string
		var at place
		if err == nil {
			err = row.Scan(&id, &at.stream, &at.seq)
		}
		if err != nil {
			return nil, err
		}
		found[id] = append(found[id], at)
	}
	return found, nil
}
