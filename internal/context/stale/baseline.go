package stale

import (
	"context"

	"google.golang.org/protobuf/proto"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// BeginConversation records that an agent's conversation starts in dir, for the reason that
// its editor gives as source. An agent that has only lost its memory keeps its baseline, and
// is told again if it is stale.
func (s *Service) BeginConversation(ctx context.Context, agent *coordv1.Caller, dir, source string) error {
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	defer s.upToDate.invalidate(agent)

	onlyLostMemory := source == "clear" || source == "compact"
	return s.updateBaseline(ctx, agent, func(b *coordv1.Baseline) error {
		b.ToldHash = ""
		if isStored(b) && onlyLostMemory {
			return nil
		}
		s.readEnvironment(ctx, b, agent.GetOrigin())
		s.rescan(ctx, agent.GetOrigin().GetCheckout())
		b.LaunchDir = dir
		return s.startBaseline(ctx, b, agent.GetOrigin(), "")
	})
}

// EnsureBaseline gives an agent that has no baseline the one of an editor that starts now.
// A plain command runs no hook and calls no tool, and could otherwise never be stale.
func (s *Service) EnsureBaseline(ctx context.Context, agentID, checkout string) error {
	return s.updateBaseline(ctx, &coordv1.Caller{AgentId: agentID}, func(b *coordv1.Baseline) error {
		if isStored(b) {
			s.Watch(checkout)
			return nil
		}
		return s.startBaseline(ctx, b, &coordv1.Origin{Checkout: checkout}, "")
	})
}

// CatchUp implements [coordv1.DRPCStaleServiceServer].
func (s *Service) CatchUp(ctx context.Context, req *coordv1.CatchUpRequest) (*coordv1.CatchUpResponse, error) {
	agent := req.GetCaller()
	defer s.upToDate.invalidate(agent)

	resp := &coordv1.CatchUpResponse{}
	var moved *coordv1.Baseline
	err := s.updateBaseline(ctx, agent, func(b *coordv1.Baseline) error {
		resp.Previous = b.GetHash()
		if s.isSubagentActive(b.GetAgentId()) {
			return nil
		}
		moved = b
		s.learnStart(ctx, b, agent.GetOrigin(), req.GetLaunchDir())
		return s.resetBaseline(ctx, b, agent.GetOrigin(), req.GetHash())
	})
	if moved == nil || err != nil {
		return resp, err
	}

	resp.Holding, err = s.ledger.CaughtUp(ctx, moved)
	if resp.GetPrevious() == "" && err == nil {
		resp.Previous, err = s.previousOfNewcomer(ctx, moved, len(resp.GetHolding()) > 0)
	}
	return resp, err
}

// previousOfNewcomer returns the hash from which to show the changes to an agent that had no
// baseline before b. It is empty unless there is something that its editor cannot have read.
func (s *Service) previousOfNewcomer(ctx context.Context, b *coordv1.Baseline, wasHeld bool) (string, error) {
	onDisk, err := s.ledger.OnDisk(ctx, b.GetCheckout(), b.GetHash())
	if onDisk == b.GetHash() && !wasHeld {
		return "", err
	}
	return onDisk, err
}

// startBaseline is [Service.resetBaseline] for an editor that starts. That reads the files of
// its checkout, and so learns nothing of what is only on the target.
func (s *Service) startBaseline(ctx context.Context, b *coordv1.Baseline, origin *coordv1.Origin, hash string) error {
	err := s.resetBaseline(ctx, b, origin, hash)
	if err == nil {
		b.Hash, err = s.ledger.OnDisk(ctx, b.GetCheckout(), b.GetHash())
	}
	return err
}

// isStored reports whether an agent has a baseline. For one that has none, the bus returns
// a blank.
func isStored(b *coordv1.Baseline) bool { return b.GetRevision() != 0 }

// resetBaseline makes b say that its agent works where origin is, and knows the snapshot with
// the given hash. An empty hash means the latest snapshot.
func (s *Service) resetBaseline(ctx context.Context, b *coordv1.Baseline, origin *coordv1.Origin, hash string) (err error) {
	if hash == "" {
		hash, err = s.currentHash(ctx, origin.GetCheckout())
	}
	b.Host = s.host
	b.Checkout = origin.GetCheckout()
	if origin.GetClient() != "" {
		b.Client = origin.GetClient()
	}
	b.Hash = hash
	b.ToldHash = ""
	b.Changed = ""
	s.Watch(b.GetCheckout())
	return err
}

// updateBaseline stores what change makes of an agent's baseline, by compare-and-swap. If
// another call came between, it starts again, so that only one of the two tells the agent.
// It does nothing for a caller that is no agent.
func (s *Service) updateBaseline(ctx context.Context, agent *coordv1.Caller, change func(*coordv1.Baseline) error) error {
	for {
		got, err := s.baselines.GetBaseline(ctx, &coordv1.GetBaselineRequest{Caller: agent})
		before := got.GetBaseline()
		if before == nil {
			return err
		}

		after := proto.CloneOf(before)
		if err := change(after); err != nil {
			return err
		}
		if proto.Equal(after, before) {
			return nil
		}

		swap, err := s.baselines.SwapBaseline(ctx, &coordv1.SwapBaselineRequest{Baseline: after})
		if swap.GetSwapped() || err != nil {
			return err
		}
	}
}
