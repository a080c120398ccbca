package messaging

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/rpc/seen"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// readCall is one call of [Service.Read].
type readCall struct {
	*coordv1.ReadRequest

	// room is the normal form of the room that the request names, if it reads one.
	room string
	// stream is the one stream to read. It is empty for the agent's inboxes and rooms.
	stream  string
	leaseID string
	wait    store.Wait
}

// Read implements [coordv1.DRPCMessageServiceServer].
func (s *Service) Read(ctx context.Context, req *coordv1.ReadRequest) (*coordv1.ReadResponse, error) {
	call, err := newReadCall(req)
	if err != nil {
		return nil, err
	}
	resp, err := identity.Write(ctx, s.agents, req.GetCaller(), call.run)
	if resp.GetLease() != "" {
		s.returnLeaseOnHangup(ctx, req.GetCaller(), resp.GetLease())
	}
	return resp, err
}

func newReadCall(req *coordv1.ReadRequest) (*readCall, error) {
	// The lease is named by the call's key, so that a client can release it even if
	// no response has reached it.
	r := &readCall{
		ReadRequest: req,
		leaseID:     req.GetCaller().GetKey(),
		wait:        store.WaitFor(req.GetWaitMs()),
	}
	if r.leaseID == "" {
		r.leaseID = rand.Text()
	}

	switch source := req.GetSource(); {
	case source == "room", source == "" && req.GetRoom() != "":
		room, err := names.NormalizeRoom(req.GetRoom())
		if err != nil {
			return nil, err
		}
		r.room = room
		r.stream = RoomStream(room)
	case source == "status":
		r.stream = StatusStream
	case source != "" && source != "inbox":
		return nil, errcode.Invalid.Errorf(`the source %.40q is not one of "inbox", "room" and "status"`, source)
	}

	if err := checkLimit(req.GetLimit()); err != nil {
		return nil, err
	}
	return r, nil
}

// run is the operation of the read. If there is nothing to hand out and the caller
// wants to wait, it parks, and the store runs it again when that may have changed.
func (r *readCall) run(tx *store.Tx, me *identity.Actor) (*coordv1.ReadResponse, error) {
	spans, streams, err := unreadSpans(tx, me.ID, r.stream)
	if err != nil {
		return nil, err
	}
	if r.GetSource() == "inbox" {
		spans = slices.DeleteFunc(spans, func(s span) bool { return !isInbox(s.stream) })
		streams = slices.DeleteFunc(streams, func(s string) bool { return !isInbox(s) })
	}
	selected, total, err := r.selectMessages(tx, spans)
	if err != nil {
		return nil, err
	}

	resp := &coordv1.ReadResponse{TotalNew: total, Room: r.room}
	if len(selected) == 0 {
		// The response is used if the wait runs out, or if the caller wanted none.
		resp.TimedOut = r.wait.Requested()
		return resp, r.wait.Park(append(streams, agentTopic(me.ID))...)
	}
	for _, u := range selected {
		resp.Messages = append(resp.Messages, u.message)
	}
	if r.GetPeek() {
		return resp, nil
	}

	// A caller that has shown the mail already names the last message of it.
	if seen.Check(r.GetCaller(), "the mail", selected[len(selected)-1].message) != nil {
		return nil, errcode.Conflict.Errorf("your mail has changed since you saw it, so nothing was marked")
	}
	if err := r.leaseMessages(tx, spans, selected); err != nil {
		return nil, err
	}
	resp.Lease = r.leaseID
	return resp, nil
}

// leaseMessages puts the selected messages under the call's lease.
func (r *readCall) leaseMessages(tx *store.Tx, spans []span, selected []unreadMessage) error {
	seqsBySpan := make([][]int64, len(spans))
	for _, u := range selected {
		seqsBySpan[u.spanIndex] = append(seqsBySpan[u.spanIndex], u.message.GetSeq())
	}

	l := lease{
		id:      r.leaseID,
		session: r.GetCaller().GetSession(),
		push:    r.GetPush(),
		dueAt:   tx.Now() + leaseTimeout.Milliseconds(),
	}
	tx.Notify(leaseTopic)
	for i, s := range spans {
		if len(seqsBySpan[i]) == 0 {
			continue
		}
		if err := s.leaseOut(tx, seqsBySpan[i], r.maySkip(s), l); err != nil {
			return err
		}
	}
	return nil
}
