package landing

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/settings"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// ListLandings implements [coordv1.DRPCLandServiceServer].
func (s *Service) ListLandings(ctx context.Context, _ *coordv1.ListLandingsRequest) (*coordv1.ListLandingsResponse, error) {
	tasks, err := s.unlandedTasks(ctx)
	if err != nil {
		return nil, err
	}

	resp := &coordv1.ListLandingsResponse{}
	queued := map[string]bool{}
	s.mu.Lock()
	for _, e := range s.queue {
		queued[e.ID] = e.status.state != stateCanceled
		if !e.ended() {
			item := s.describe(e)
			item.Detail = ""
			resp.Landings = append(resp.Landings, item)
		}
	}
	s.mu.Unlock()

	byID := map[string]*coordv1.Task{}
	for _, task := range tasks {
		byID[task.GetId()] = task
	}
	repositories, _ := s.opts.Workspace.Repositories()
	for _, task := range tasks {
		if queued[task.GetId()] || byID[task.GetFollows()] != nil {
			continue
		}
		carrier := task
		for byID[carrier.GetFollowUp()] != nil {
			carrier = byID[carrier.GetFollowUp()]
		}
		resp.Landings = append(resp.Landings, s.describeUnqueued(ctx, task, carrier, repositories))
	}

	lost, err := s.describeLost(ctx, repositories)
	lost = slices.DeleteFunc(lost, func(item *coordv1.LandItem) bool { return queued[item.GetTaskId()] })
	resp.Landings = append(resp.Landings, lost...)
	return resp, err
}

// describeUnqueued returns a chain that is not in this machine's queue as users see it.
func (s *Service) describeUnqueued(
	ctx context.Context, first, carrier *coordv1.Task, repositories []string,
) *coordv1.LandItem {
	work := carrier.GetWork()
	landing := carrier.GetLanding()
	item := &coordv1.LandItem{
		TaskId:   first.GetId(),
		Title:    first.GetTitle(),
		Agent:    carrier.GetAssignedAgent(),
		Onto:     cmp.Or(landing.GetOnto(), work.GetTarget()),
		State:    cmp.Or(landing.GetState(), stateReady),
		Reason:   landing.GetReason(),
		FollowUp: carrier.GetFollowUp(),
	}
	switch {
	case landing != nil:
	case s.isHere(work, repositories):
		item.Onto = settings.TargetOf(ctx, s.opts.Trust, work.GetRepository(), work.GetTarget())
	default:
		item.Reason = "it " + whereItIs(work)
	}
	return item
}
