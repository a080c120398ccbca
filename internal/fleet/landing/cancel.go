package landing

import (
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const canceledByPerson = "the person took it out of the queue"

// CancelLanding implements [coordv1.DRPCLandServiceServer].
func (s *Service) CancelLanding(
	ctx context.Context, req *coordv1.CancelLandingRequest,
) (*coordv1.CancelLandingResponse, error) {
	if err := checkNames(req.GetNames()); err != nil {
		return nil, err
	}
	unqueued, dropped, err := s.cancelNamed(ctx, req)
	if err != nil {
		return nil, err
	}
	for {
		progress, changed := s.progress(dropped)
		if progress.GetDone() {
			return &coordv1.CancelLandingResponse{Landings: append(unqueued, progress.GetLandings()...)}, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// cancelNamed cancels the work that a request names. It returns that which had no entry, and the entries of the rest.
func (s *Service) cancelNamed(
	ctx context.Context, req *coordv1.CancelLandingRequest,
) (unqueued []*coordv1.LandItem, dropped []*entry, _ error) {
	s.membership.Lock()
	defer s.membership.Unlock()
	if err := s.checkSeen(ctx, req.GetCaller(), req.GetNames()); err != nil {
		return nil, nil, err
	}

	var named []*entry
	for _, name := range req.GetNames() {
		entries, err := s.entriesNamed(ctx, name)
		if errcode.Of(err) == errcode.NotFound {
			if item := s.cancelUnqueued(ctx, name); item != nil {
				unqueued = append(unqueued, item)
				continue
			}
		}
		if err != nil {
			return nil, nil, err
		}
		named = append(named, entries...)
	}
	dropped, err := s.cancel(ctx, named)
	return unqueued, dropped, err
}

// cancelUnqueued ends the wait of a task on this machine that has no entry, as when auto could not
// queue it. It returns nil for any other name.
func (s *Service) cancelUnqueued(ctx context.Context, name string) *coordv1.LandItem {
	c, err := s.chainOf(ctx, name)
	if err != nil || c.carrier().GetLanding().GetState() != stateWaiting {
		return nil
	}
	repositories, _ := s.opts.Workspace.Repositories()
	if !s.isHere(c.carrier().GetWork(), repositories) {
		return nil
	}
	e := &entry{record: recordOf(c), status: status{state: stateCanceled, reason: canceledByPerson}}
	if _, err := s.reportOnTask(ctx, e.record, e.status); err != nil {
		return nil
	}
	return e.item()
}

// cancel drops entries, once none of their targets is moving.
func (s *Service) cancel(ctx context.Context, entries []*entry) ([]*entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for slices.ContainsFunc(entries, func(e *entry) bool { return e.moving }) {
		if err := s.awaitChange(ctx); err != nil {
			return nil, err
		}
	}
	for _, e := range entries {
		if e.status.state == stateLanded {
			return nil, errcode.Conflict.Errorf("%s has just landed, and nothing was canceled", e.label())
		}
	}
	return s.drop(ctx, func(e *entry) bool { return slices.Contains(entries, e) }, canceledByPerson)
}

// awaitChange gives up the lock, which the caller holds, until the queue has changed.
func (s *Service) awaitChange(ctx context.Context) error {
	changed := s.changed
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// entriesNamed returns the queued work of an agent or a task, and fails if there is none.
func (s *Service) entriesNamed(ctx context.Context, name string) ([]*entry, error) {
	id := name
	if c, err := s.chainOf(ctx, name); err == nil { // Without the bus, a task is known only by its whole id.
		id = c.first().GetId()
	}
	member, _ := s.opts.Members.ByName(name) // It need not be in the fleet.

	s.mu.Lock()
	defer s.mu.Unlock()
	var entries []*entry
	for _, e := range s.queue {
		isAuthor := names.Fold(e.Author) == names.Fold(name) || member.ID != "" && e.AuthorID == member.ID
		if !e.ended() && (isAuthor || e.ID == id) {
			entries = append(entries, e)
		}
	}
	if len(entries) == 0 {
		return nil, errcode.NotFound.Errorf("nothing by the name %.80q is queued; `coord land` lists what is", name)
	}
	return entries, nil
}
