package landing

// This file takes a request to land, and streams its progress.

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/access"
	"github.com/agentcoord/coord/internal/rpc/seen"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	maxNames = 1000
	// maxBranchBytes is what most file systems allow in a name.
	maxBranchBytes = 255
	// maxDetails is how many bytes of detail one response has, however many items it has.
	maxDetails = 1 << 20
)

var _ coordv1.DRPCLandServiceServer = (*Service)(nil)

// Land implements [coordv1.DRPCLandServiceServer].
func (s *Service) Land(req *coordv1.LandRequest, stream coordv1.DRPCLandService_LandStream) error {
	ctx := stream.Context()
	entries, err := s.accept(ctx, req)
	if err != nil {
		return err
	}

	var previous *coordv1.LandResponse
	for {
		resp, changed := s.progress(entries)
		if !proto.Equal(resp, previous) {
			if err := stream.Send(resp); err != nil || resp.GetDone() {
				return err
			}
		}
		previous = resp

		select {
		case <-changed:
		case <-ctx.Done():
			return errcode.Unavailable.Errorf("the daemon is stopping, and the next one goes on with the queue")
		}
	}
}

// accept queues all that a request asks for, or nothing.
func (s *Service) accept(ctx context.Context, req *coordv1.LandRequest) ([]*entry, error) {
	if err := checkNames(req.GetNames()); err != nil {
		return nil, err
	}
	if len(req.GetOnto()) > maxBranchBytes || strings.ContainsRune(req.GetOnto(), 0) {
		return nil, errcode.Invalid.Errorf("%.80q is not the name of a branch", req.GetOnto())
	}
	agents := coordv1.NewDRPCAgentServiceClient(s.opts.Authority)
	who, err := agents.WhoAmI(ctx, &coordv1.WhoAmIRequest{Caller: req.GetCaller()})
	if err != nil {
		return nil, err
	}
	mayLand := access.LandWork.Check(access.Caller{Name: who.GetName(), Person: who.GetPerson()}) == nil
	if req.GetForce() && !mayLand {
		return nil, errcode.Forbidden.Errorf("only the person can land with --force; ask without it")
	}

	env := proc.UnpackEnv(req.GetEnviron())
	if member, ok := s.opts.Members.ByID(who.GetAgentId()); ok && !mayLand {
		// An agent does not get to choose the variables of the check that its request has to pass.
		env, _ = s.opts.Members.Env(ctx, member.ID) // Without them, it may have to wait.
	}
	p := s.newPlanner(env, req.GetOnto(), req.GetForce())
	for _, name := range req.GetNames() {
		if err := p.addName(ctx, name); err != nil {
			return nil, cmp.Or(s.checkSeen(ctx, req.GetCaller(), req.GetNames()), err) // A change may be the cause.
		}
	}

	s.membership.Lock()
	defer s.membership.Unlock()
	// This comes after the plan, so that the plan has no work which is newer than what was seen.
	if err := s.checkSeen(ctx, req.GetCaller(), req.GetNames()); err != nil {
		return nil, err
	}
	if mayLand {
		for _, item := range p.items {
			item.PersonAskedFor = item.commit
		}
	} else if err := p.askPerson(ctx, req.GetCaller()); err != nil {
		return nil, err
	}
	return s.enqueue(ctx, p.items, env)
}

func checkNames(given []string) error {
	if len(given) == 0 {
		return errcode.Invalid.Errorf("name a task or an agent")
	}
	if len(given) > maxNames {
		return errcode.TooLarge.Errorf("that is %d names, and the limit is %d", len(given), maxNames)
	}
	for _, name := range given {
		if err := names.Check("name of a task or an agent", name); err != nil {
			return errcode.Invalid.Errorf("%w", err)
		}
	}
	return nil
}

// checkSeen refuses a caller that saw a task otherwise than it is now. Such a request names only tasks.
// Whoever then changes the queue holds [Service.membership] over both steps.
func (s *Service) checkSeen(ctx context.Context, c *coordv1.Caller, taskIDs []string) error {
	if !seen.IsStated(c) {
		return nil
	}
	tasks := coordv1.NewDRPCTaskServiceClient(s.opts.Authority)
	for _, id := range taskIDs {
		resp, err := tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: id})
		if err != nil {
			return err
		}
		if err := seen.Check(c, "the task", resp.GetTask()); err != nil {
			return err
		}
	}
	return nil
}

// progress says how the entries of a request stand, and returns a channel that is closed when that may have changed.
func (s *Service) progress(entries []*entry) (*coordv1.LandResponse, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()

	resp := &coordv1.LandResponse{Done: true, AllLanded: true}
	room := maxDetails
	for _, e := range entries {
		item := s.describe(e)
		room -= len(item.GetDetail())
		if room < 0 {
			item.Detail = ""
		}
		resp.Landings = append(resp.Landings, item)

		hasNothingLeft := e.status.state == stateNoChange && e.Rest != nil
		resp.AllLanded = resp.GetAllLanded() && (e.status.state == stateLanded || hasNothingLeft)
		// The caller is kept until the bus knows too, so that its next command agrees with this one.
		busIsBehind := e.unreported() && e.reportErr == nil
		resp.Done = resp.GetDone() && !busIsBehind && (!e.underWay() || s.stuckBehind(e) != nil)
		if e.reportErr != nil {
			resp.Warning = fmt.Sprintf("the bus has not been told how %s stands: %v", e.label(), e.reportErr)
		}
	}
	return resp, s.changed
}

// describe returns an entry as users see it. The caller holds the lock.
func (s *Service) describe(e *entry) *coordv1.LandItem {
	item := e.item()
	if before := s.stuckBehind(e); before != nil {
		state := strings.ReplaceAll(before.status.state, "_", " ")
		item.Reason = fmt.Sprintf("it builds on %s (%s), and lands after that", before.label(), state)
	}
	return item
}

// stuckBehind returns an entry that needs someone, and that a queued entry waits for, directly
// or through others. The caller holds the lock.
func (s *Service) stuckBehind(e *entry) *entry {
	for range s.queue {
		if !e.underWay() {
			return nil
		}
		e = s.blocker(e)
		if e == nil || !e.underWay() {
			return e
		}
	}
	return nil
}
