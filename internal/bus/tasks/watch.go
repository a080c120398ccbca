package tasks

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// maxReady is how many pending tasks a watch shows.
const maxReady = 10

// WatchAgentTasks implements [coordv1.DRPCTaskServiceServer].
func (s *Service) WatchAgentTasks(
	req *coordv1.WatchAgentTasksRequest,
	stream coordv1.DRPCTaskService_WatchAgentTasksStream,
) error {
	ctx := stream.Context()
	var last *coordv1.WatchAgentTasksResponse
	topics := []string{agentTopic(req.GetAgentId()), namedQueuesTopic}
	return s.ws.Watch(ctx, topics, func() error {
		var now *coordv1.WatchAgentTasksResponse
		err := s.ws.Read(ctx, func(q store.Querier) (err error) {
			now, err = readAgentTasks(q, req.GetAgentId())
			return err
		})
		if err != nil || proto.Equal(now, last) {
			return err
		}
		last = now
		return stream.Send(now)
	})
}

func readAgentTasks(q store.Querier, agentID string) (*coordv1.WatchAgentTasksResponse, error) {
	agent, err := identity.ByID(q, agentID)
	if err != nil {
		return nil, err
	}
	if agent == nil {
		return nil, errcode.NotFound.Errorf("no agent has the id %.64q", agentID)
	}
	held, err := heldTasks(q, agentID)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(held, func(a, b *task) int { return cmp.Compare(a.ClaimedAt, b.ClaimedAt) })

	var ready []*task
	for _, queue := range identity.OwnQueues(agent) {
		first, err := queryTasks(q, wherePendingInQueue+` LIMIT $3`, queue, maxReady)
		if err != nil {
			return nil, err
		}
		ready = append(ready, first...)
	}
	slices.SortFunc(ready, compareForClaim)
	ready = ready[:min(len(ready), maxReady)]
	return &coordv1.WatchAgentTasksResponse{Held: briefViews(held), Ready: briefViews(ready)}, nil
}

func briefViews(all []*task) []*coordv1.Task {
	var views []*coordv1.Task
	for _, t := range all {
		views = append(views, t.briefView())
	}
	return views
}
