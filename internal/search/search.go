// Package search owns the full-text index of messages. A search first indexes
// what has come since the last one, so sending pays nothing for it.
package search

import (
	"cmp"
	"context"

	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/internal/messaging"
	"github.com/agentcoord/coord/internal/names"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	defaultLimit = 20
	maxLimit     = 500
	maxQuery     = 1024
	// lastSeq is beyond any place that the index can hold.
	lastSeq = 1 << 40
)

// Service searches one workspace.
type Service struct{ ws *store.Workspace }

var _ coordv1.DRPCSearchServiceServer = (*Service)(nil)

// New returns the search of ws.
func New(ws *store.Workspace) *Service { return &Service{ws: ws} }

// Search implements [coordv1.DRPCSearchServiceServer].
func (s *Service) Search(ctx context.Context, req *coordv1.SearchRequest) (*coordv1.SearchResponse, error) {
	if err := check(req); err != nil {
		return nil, err
	}
	if err := catchUp(ctx, s.ws); err != nil {
		return nil, err
	}
	resp := &coordv1.SearchResponse{}
	return resp, s.ws.Read(ctx, func(q store.Querier) error {
		stream, senderID, err := filters(q, req)
		if err != nil {
			return err
		}
		e, limit := engineOf(q), cmp.Or(req.GetLimit(), defaultLimit)
		// A post is found once, without the copies for those it mentions.
		resp.Messages, resp.More, err = messaging.Page(q.Query(`SELECT `+messaging.Columns+` FROM `+e.match+`
			AND (room = '' OR recipient = '') AND $4 IN ('', stream) AND $5 IN ('', sender_id) ORDER BY `+e.order+` DESC LIMIT $6`,
			e.query(words(req.GetWords())), min(cmp.Or(req.GetBeforeSeq(), lastSeq), lastSeq), stream, senderID, limit+1), limit)
		return err
	})
}

func check(req *coordv1.SearchRequest) error {
	switch {
	case len(req.GetWords()) > maxQuery:
		return errcode.TooLarge.Errorf("the search is over the limit of %d bytes; use fewer words", maxQuery)
	case len(words(req.GetWords())) == 0:
		return errcode.Invalid.Errorf("there is no letter or digit in %q; search for a word", req.GetWords())
	case req.GetLimit() < 0 || req.GetLimit() > maxLimit:
		return errcode.Invalid.Errorf("the limit %d is not from 1 to %d", req.GetLimit(), maxLimit)
	}
	return nil
}

func filters(q store.Querier, req *coordv1.SearchRequest) (stream, senderID string, _ error) {
	if req.GetRoom() != "" {
		room, err := names.Room(req.GetRoom())
		if err != nil {
			return "", "", err
		}
		stream = messaging.RoomStream(room)
	}
	if req.GetFrom() == "" {
		return stream, "", nil
	}
	sender, err := identity.Require(q, req.GetFrom())
	if err != nil {
		return "", "", err
	}
	return stream, sender.ID, nil
}
