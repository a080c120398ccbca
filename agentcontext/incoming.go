package agentcontext

import (
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// SetIncoming replaces the incoming rows of the checkout with that root. It does not block, and
// any later call sees the new rows.
func (s *Service) SetIncoming(checkout string, incoming snapshot.Bundle) {
	checkout = resolveLinks(checkout)
	s.mu.Lock()
	previous, wasSet := s.incoming[checkout]
	s.incoming[checkout] = incoming
	s.mu.Unlock()

	if !wasSet || len(previous.Rows) > 0 || len(incoming.Rows) > 0 {
		s.schedule(checkout, askProviders)
	}
}

// OnResync has fn called before each resync, which thus includes what fn gives to [Service.SetIncoming].
func (s *Service) OnResync(fn func(ctx context.Context, checkout string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onResync = fn
}

func (s *Service) announceResync(ctx context.Context, checkout string) {
	s.mu.Lock()
	fn := s.onResync
	s.mu.Unlock()
	fn(ctx, checkout)
}

// incomingRows returns the checkout's incoming rows. Until those are set, the ones of its latest
// version stand, so that the hash holds while a daemon starts.
func (m *manager) incomingRows(ctx context.Context) (snapshot.Bundle, error) {
	m.service.mu.Lock()
	incoming, isSet := m.service.incoming[m.root]
	m.service.mu.Unlock()
	if isSet {
		return incoming, nil
	}

	latest, err := m.latestRows(ctx)
	incoming.Rows = slices.DeleteFunc(slices.Clone(latest), func(r *coordv1.Resource) bool {
		return r.Kind != snapshot.Incoming
	})
	return incoming, err
}

// latestRows returns the rows of the checkout's latest version, which an earlier daemon may have stored.
func (m *manager) latestRows(ctx context.Context) ([]*coordv1.Resource, error) {
	if latest := m.latest.Load(); latest != nil {
		return latest.Resources, nil
	}
	heads, err := m.service.history.List(ctx, m.historyKey, 1)
	if len(heads) == 0 {
		return nil, err
	}
	snap, err := m.service.history.Load(ctx, m.historyKey, versionRef(heads[0].Version))
	if errcode.Of(err) == errcode.NotFound { // The checkout has just been forgotten.
		return nil, nil
	}
	return snap.GetResources(), err
}
