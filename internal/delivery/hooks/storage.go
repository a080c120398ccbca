package hooks

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// This file keeps the open conversations in the table local_seats, so that the next
// daemon can wake an idle editor that fires no hook to make itself known.

func (s *Service) saveConversation(ctx context.Context, conv *conversation) error {
	request, err := proto.Marshal(&coordv1.HookRequest{Caller: conv.caller, Routes: conv.routes})
	if err != nil {
		return err
	}
	return s.opts.Store.Write(ctx, func(tx *store.Tx) error {
		return tx.Exec(`INSERT INTO local_seats (ws, session, request) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
			conv.caller.GetSession(), request)
	})
}

// restoreConversations opens the stored conversations. One whose editor has died since is
// dropped, so that its agent does not show as present even for a moment.
func (s *Service) restoreConversations(ctx context.Context) error {
	var stored [][]byte
	err := s.opts.Store.Read(ctx, func(q store.Querier) (err error) {
		stored, err = store.Collect(q.Query(`SELECT request FROM local_seats WHERE ws = $1`), store.Value[[]byte])
		return err
	})
	if err != nil {
		return err
	}

	s.restoredAt = time.Now()
	for _, data := range stored {
		var req coordv1.HookRequest
		if err := proto.Unmarshal(data, &req); err != nil {
			continue
		}
		caller := req.GetCaller()
		if !proc.Alive(proc.EditorOf(caller.GetOrigin())) {
			s.warnIfFailed(ctx, "forget a conversation", s.deleteConversation(caller.GetSession()))
			continue
		}
		if s.opts.OnConversation != nil {
			s.opts.OnConversation(ctx, caller)
		}
		s.restored = append(s.restored, s.openConversation(caller, req.GetRoutes()))
		s.opts.Stale.Watch(caller.GetOrigin().GetCheckout())
	}
	return nil
}

// AwaitRestored returns once the agents of the last daemon's conversations are present again, so that
// the command which has started this daemon finds them. It gives up sooner if the bus is on a hub, which
// may be away. The daemon's own bus is at worst slow.
func (s *Service) AwaitRestored(ctx context.Context, linked bool) {
	patience := 15 * time.Second
	if linked {
		patience = 2 * time.Second
	}
	ctx, cancel := context.WithDeadline(ctx, s.restoredAt.Add(patience))
	defer cancel()
	for _, conv := range s.restored {
		select {
		case <-conv.attached:
		case <-conv.ended:
		case <-ctx.Done():
		}
	}
}

// deleteConversation fails once the daemon is stopping, which is how a conversation stays
// stored for the next daemon.
func (s *Service) deleteConversation(session string) error {
	return s.opts.Store.Write(s.lifetime, func(tx *store.Tx) error {
		return tx.Exec(`DELETE FROM local_seats WHERE ws = $1 AND session = $2`, session)
	})
}
