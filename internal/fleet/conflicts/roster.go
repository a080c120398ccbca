package conflicts

import (
	"context"
	"sync"
	"time"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// shortTimeout is how long a hub that is away may hold up what has to be quick.
	shortTimeout = 500 * time.Millisecond
	// longTimeout is the same for a caller who wants the present state.
	longTimeout = 3 * time.Second
	// pauseAfterFailure is for how long a hub that did not answer is then left alone.
	pauseAfterFailure = 5 * time.Second
)

// A roster asks the bus who is there, and keeps the last answer for when a hub is away.
type roster struct {
	client coordv1.DRPCAgentServiceClient

	mu       sync.Mutex
	last     listing
	failedAt time.Time
}

// A listing has the agents on the roster, by id. It is nil if the bus has never answered.
type listing map[string]*coordv1.Agent

// list returns the bus's answer or, with the error, its last one.
func (r *roster) list(ctx context.Context, timeout time.Duration) (listing, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	resp, err := r.client.ListAgents(ctx, &coordv1.ListAgentsRequest{})

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.failedAt = time.Now()
		return r.last, err
	}
	r.failedAt = time.Time{}
	r.last = listing{}
	for _, a := range resp.GetAgents() {
		r.last[a.GetId()] = a
	}
	return r.last, nil
}

// listOrCached returns the present listing if that is quick, and else the last one.
func (r *roster) listOrCached(ctx context.Context) listing {
	r.mu.Lock()
	last := r.last
	isPaused := time.Since(r.failedAt) < pauseAfterFailure
	r.mu.Unlock()
	if isPaused {
		return last
	}
	listed, _ := r.list(ctx, shortTimeout)
	return listed
}

// idOf returns the id of a caller's agent, or "" if it has none. It binds and creates no agent.
func (r *roster) idOf(ctx context.Context, caller *coordv1.Caller) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	who, err := r.client.WhoAmI(ctx, &coordv1.WhoAmIRequest{Caller: caller})
	if err != nil {
		return "", err
	}
	listed, err := r.list(ctx, longTimeout)
	if err != nil {
		return "", err
	}
	for id, a := range listed {
		if a.GetName() == who.GetName() {
			return id, nil
		}
	}
	return "", nil
}
