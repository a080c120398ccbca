package stale

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// WaiveNotice counts an agent as told of the changes so far, since a message is about to send it
// to get_context too. The agent stays stale until it has looked.
func (s *Service) WaiveNotice(ctx context.Context, agentID string) error {
	return s.updateBaseline(ctx, &coordv1.Caller{AgentId: agentID}, func(b *coordv1.Baseline) error {
		if !isStored(b) || b.GetHost() != s.host {
			return nil
		}
		s.rescan(ctx, b.GetCheckout())
		current, err := s.currentHash(ctx, b.GetCheckout())
		if err == nil && current != b.GetHash() {
			b.ToldHash = current
		}
		return err
	})
}
