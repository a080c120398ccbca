package usage

import (
	"context"
	"time"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Day is how far back the daily budget counts.
const Day = 24 * time.Hour

const (
	tokenSum     = `CAST(COALESCE(SUM(input + output + cache_read + cache_write), 0) AS BIGINT)`
	selectTokens = `SELECT ` + tokenSum + ` FROM `
)

// ListOverruns implements [coordv1.DRPCUsageServiceServer].
func (s *Service) ListOverruns(ctx context.Context, req *coordv1.ListOverrunsRequest) (*coordv1.ListOverrunsResponse, error) {
	daily := &coordv1.Overrun{Budget: req.GetMaxDailyTokens()}
	ofTask := &coordv1.Overrun{Budget: req.GetMaxTaskTokens(), TaskId: req.GetTaskId()}
	err := s.ws.Read(ctx, func(q store.Querier) (err error) {
		if daily.GetBudget() > 0 {
			daily.Used, err = tokensSince(q, time.Now().Add(-Day).UnixMilli())
		}
		if err == nil && ofTask.GetBudget() > 0 && ofTask.GetTaskId() != "" {
			ofTask.Used, err = tokensOfTask(q, ofTask.GetTaskId())
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	resp := &coordv1.ListOverrunsResponse{}
	for _, o := range []*coordv1.Overrun{daily, ofTask} {
		if o.GetBudget() > 0 && o.GetUsed() >= o.GetBudget() {
			resp.Overruns = append(resp.Overruns, o)
		}
	}
	return resp, nil
}

func tokensSince(q store.Querier, since int64) (int64, error) {
	return store.Value[int64](q.Row(selectTokens+usedSince+` s`, sinceArgs(since)...))
}

func tokensOfTask(q store.Querier, taskID string) (int64, error) {
	return store.Value[int64](q.Row(selectTokens+`usage_hours WHERE ws = $1 AND task_id = $2 AND task_id <> ''`, taskID))
}
