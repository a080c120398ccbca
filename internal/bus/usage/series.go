package usage

// This file sums what was used in each step of a while, for a chart.

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxSteps is about how many steps a series has at most.
const maxSteps = 36

// steps divide a while into equal parts.
type steps struct {
	since  int64
	start  int64
	length int64
	count  int64
}

// stepsOf divides the time from since to now into steps of a round length.
func stepsOf(since, now int64) steps {
	since = min(max(since, 0), now)
	length := stepLength(now - since)
	start := since - since%min(length, hourMs) // The sums by the hour must each fall in one step.
	return steps{since: since, start: start, length: length, count: (now-start)/length + 1}
}

func stepLength(whileMs int64) int64 {
	for _, minutes := range []int64{2, 5, 15, 30, 60, 2 * 60, 6 * 60, 12 * 60} {
		if length := minutes * time.Minute.Milliseconds(); whileMs <= length*maxSteps {
			return length
		}
	}
	days := whileMs/(Day.Milliseconds()*maxSteps) + 1
	return days * Day.Milliseconds()
}

// args returns the arguments of [usedSince], and then the start and the length.
func (s steps) args() []any {
	if s.length < hourMs {
		return []any{s.since, int64(math.MaxInt64), s.start, s.length} // Only single responses are fine enough.
	}
	return append(sinceArgs(s.since), s.start, s.length)
}

// GetUsageSeries implements [coordv1.DRPCUsageServiceServer].
func (s *Service) GetUsageSeries(ctx context.Context, req *coordv1.GetUsageSeriesRequest) (*coordv1.GetUsageSeriesResponse, error) {
	by, err := groupingBy(req.GetBy())
	if err != nil {
		return nil, err
	}
	now := time.Now()
	while := stepsOf(req.GetSince(), now.UnixMilli())
	resp := &coordv1.GetUsageSeriesResponse{Start: while.start, StepMs: while.length}
	err = s.ws.Read(ctx, func(q store.Querier) (err error) {
		resp.Series, err = by.loadSeries(q, while)
		if err != nil {
			return err
		}
		resp.LastDay, err = tokensSince(q, now.Add(-Day).UnixMilli())
		return err
	})
	return resp, err
}

// A stepSum is what one key has used in one step.
type stepSum struct {
	key    string
	step   int64
	tokens int64
}

func (g grouping) loadSeries(q store.Querier, while steps) ([]*coordv1.UsageSeries, error) {
	rows := q.Query(`WITH u (`+g.column+`, step, tokens) AS (
			SELECT `+g.column+`, (began_at - $4) / $5, `+tokenSum+` FROM `+usedSince+` s GROUP BY 1, 2)
		SELECT `+g.key+`, step, tokens FROM u`, while.args()...)
	sums, err := store.Collect(rows, func(row store.Row) (s stepSum, err error) {
		err = row.Scan(&s.key, &s.step, &s.tokens)
		return s, err
	})
	if err != nil {
		return nil, err
	}

	byKey := map[string]*coordv1.UsageSeries{}
	totals := map[string]int64{}
	for _, s := range sums {
		if byKey[s.key] == nil {
			byKey[s.key] = &coordv1.UsageSeries{Key: s.key, Tokens: make([]int64, while.count)}
		}
		byKey[s.key].Tokens[min(s.step, while.count-1)] += s.tokens // A machine's clock can be ahead.
		totals[s.key] += s.tokens
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *coordv1.UsageSeries) int {
		return cmp.Or(cmp.Compare(totals[b.GetKey()], totals[a.GetKey()]), cmp.Compare(a.GetKey(), b.GetKey()))
	}), nil
}
