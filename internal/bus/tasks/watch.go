package tasks

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxReady is how many pending tasks a watch shows.
const maxReady = 10

// WatchAgentTasks implements [coordv1.DRPCTaskServiceServer].
func (s *Service) WatchAgentTasks(
	req *coordv1.WatchAgentTasksRequest,
	stream coordv1.DRPCTaskService_WatchAgentTasksStream,
) error {
	topics := []string{agentTopic(req.GetAgentId()), namedQueuesTopic}
	return sendChanges(stream.Context(), s.ws, topics, stream.Send, func(q store.Querier) (*coordv1.WatchAgentTasksResponse, error) {
		return readAgentTasks(q, req.GetAgentId())
	})
}

// sendChanges sends what read returns: at once, and whenever that has changed after one of the topics was notified.
func sendChanges[M proto.Message](
	ctx context.Context, ws *store.Workspace, topics []string, send func(M) error, read func(store.Querier) (M, error),
) error {
	var last M
	return ws.Watch(ctx, topics, func() error {
		var now M
		err := ws.Read(ctx, func(q store.Querier) (err error) {
			now, err = read(q)
			return err
		})
		if err != nil || proto.Equal(now, last) {
			return err
		}
		last = now
		return send(now)
	})
}

func readAgentTasks(q store.Querier, agentID string) (*coordv1.WatchAgentTasksResponse, error) {
	agent, err := watchedAgent(q, agentID)
	if err != nil {
		return nil, err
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
