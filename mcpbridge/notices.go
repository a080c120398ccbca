package mcpbridge

// This file tells an agent when the context has changed since it last looked. The
// daemon keeps that point, the agent's baseline, and words the notices.
//
// None of the RPCs here can fail a tool: a hub has no checkout to compare, and a
// notice that is missed comes with the next result.

import (
	"cmp"
	"context"
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// recordStartHash remembers the context that the editor has just read, since its
// agent's first call may come much later.
func (b *Bridge) recordStartHash(ctx context.Context, s *session) {
	if b.opts.Checkout == "" {
		return
	}
	if err := s.awaitAttached(ctx); err != nil {
		return
	}
	resp, _ := b.contexts.GetSnapshot(ctx, &coordv1.GetSnapshotRequest{
		Checkout:   b.opts.Checkout,
		Resync:     true,
		HashesOnly: true,
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	s.startHash = resp.GetSnapshot().GetAggregateHash()
}

// addNotices adds to a result what its agent has yet to be told, which counts as
// told only if the result is written out.
func (c *call) addNotices(ctx context.Context, result fields) {
	if c.opts.Checkout == "" || c.session.anonymous {
		return
	}
	c.session.awaitAbandonedLeases(ctx)
	notices := slices.Concat(c.takeStaleNotices(ctx), c.takeConflictNotices(ctx))
	if len(notices) > 0 {
		result["notices"] = notices
	}
}

// takeStaleNotices asks the daemon only if the context has changed since there was last
// nothing to tell.
func (c *call) takeStaleNotices(ctx context.Context) []string {
	s := c.session
	quietHash, baselineMoves := s.lastQuiet()
	if ctx.Err() != nil || c.watcher.isCurrent(quietHash) {
		return nil
	}

	l := c.openLease(ctx)
	// The call's cancellation must not cut this short, or the receipt would be lost.
	resp, _ := c.stale.TakeNotices(c.lifetime, &coordv1.TakeNoticesRequest{
		Caller:      c.caller(),
		StartedFrom: s.knownHash(),
		WillSettle:  true,
		LaunchDir:   c.opts.LaunchDir,
	})
	s.setQuiet(resp.GetSettledHash(), baselineMoves)
	if resp.GetSettledHash() != "" {
		c.watchContext()
	}

	if resp.GetReceipt() == "" {
		l.close()
		return resp.GetNotices()
	}
	l.settleAfterReply(func(ctx context.Context, written bool) error {
		_, err := c.stale.SettleNotices(ctx, &coordv1.SettleNoticesRequest{Receipt: resp.GetReceipt(), Written: written})
		return err
	})
	return resp.GetNotices()
}

// catchUp moves the agent's baseline to hash, and returns where it was, if that is
// known, with the changes for which its work was held. The baseline goes back unless
// the call succeeds and its result is written out.
func (c *call) catchUp(ctx context.Context, hash string) (from string, holding []*coordv1.ResourceChange) {
	if c.session.anonymous || c.unattached {
		return c.session.lastSeen(), nil
	}

	l := c.openLease(ctx)
	// The call's cancellation must not cut this short, or the old baseline would be lost.
	resp, _ := c.moveBaseline(c.lifetime, hash)
	from = cmp.Or(resp.GetPrevious(), c.session.knownHash())
	if from == hash || from == "" {
		l.close()
		return c.session.lastSeen(), resp.GetHolding()
	}

	l.settleAfterReply(func(ctx context.Context, written bool) error {
		if written && c.succeeded.Load() {
			return nil
		}
		_, err := c.moveBaseline(ctx, from)
		return err
	})
	return from, resp.GetHolding()
}

func (c *call) moveBaseline(ctx context.Context, hash string) (*coordv1.CatchUpResponse, error) {
	defer c.session.countBaselineMove()
	return c.stale.CatchUp(ctx, &coordv1.CatchUpRequest{Caller: c.caller(), Hash: hash, LaunchDir: c.opts.LaunchDir})
}

// knownHash is that of the context which the session last looked at, or began with.
func (s *session) knownHash() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.seenHash, s.startHash)
}

func (s *session) lastSeen() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seenHash
}

func (s *session) setSeen(hash string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.anonymous {
		s.seenHash = hash
	}
}

// lastQuiet returns the hash at which there was last nothing to tell, and the count
// to pass to setQuiet.
func (s *session) lastQuiet() (hash string, baselineMoves int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.quietHash, s.baselineMoves
}

// setQuiet records that there was nothing to tell at hash, unless the baseline has
// moved since lastQuiet returned baselineMoves.
func (s *session) setQuiet(hash string, baselineMoves int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if baselineMoves == s.baselineMoves {
		s.quietHash = hash
	}
}

func (s *session) countBaselineMove() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quietHash = ""
	s.baselineMoves++
}
