package usage

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/internal/text/tally"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// usedSince is a subquery for what was used from the time $2 on. $3 is the start of the next hour.
const usedSince = `(
	SELECT began_at, account, task_id, editor, model, ` + countColumns + `, uncosted
		FROM usage_hours WHERE ws = $1 AND began_at >= $3
	UNION ALL SELECT at, account, task_id, editor, model, ` + countColumns + `, ` + isUncosted + `
		FROM usage_responses WHERE ws = $1 AND at >= $2 AND at < $3)`

// sinceArgs returns the arguments of [usedSince].
func sinceArgs(since int64) []any {
	since = min(max(since, 0), math.MaxInt64-hourMs)
	return []any{since, startOfHour(since + hourMs - 1)}
}

// A grouping is a way to sum.
type grouping struct {
	// column is what the sums are grouped by, and key the SQL for how a group u is shown.
	column, key string
}

func groupingBy(by string) (grouping, error) {
	switch strings.TrimSuffix(strings.ToLower(by), "s") {
	case "", "agent":
		return grouping{column: "account", key: nameOfAccount}, nil
	case "task":
		return grouping{column: "task_id", key: "u.task_id"}, nil
	case "model":
		return grouping{column: "model", key: "u.model"}, nil
	case "editor":
		return grouping{column: "editor", key: "u.editor"}, nil
	}
	hint := names.DidYouMean(by, tally.Groupings())
	return grouping{}, errcode.Invalid.Errorf("usage is summed by agent, task, model or editor, and not by %.40q%s", by, hint)
}

// A share is what one model adds to a row.
type share struct {
	sum

	key   string
	model string
}

// GetUsage implements [coordv1.DRPCUsageServiceServer].
func (s *Service) GetUsage(ctx context.Context, req *coordv1.GetUsageRequest) (*coordv1.GetUsageResponse, error) {
	by, err := groupingBy(req.GetBy())
	if err != nil {
		return nil, err
	}
	var shares []share
	var warnings []string
	err = s.ws.Read(ctx, func(q store.Querier) (err error) {
		shares, err = by.loadShares(q, req.GetSince())
		if err != nil {
			return err
		}
		warnings, err = gapWarnings(q, req.GetSince())
		return err
	})
	if err != nil {
		return nil, err
	}

	prices := priceList(req.GetPrices())
	return &coordv1.GetUsageResponse{
		Rows:     rowsOf(shares, prices),
		Warnings: append(warnings, prices.warnings(shares)...),
	}, nil
}

func (g grouping) loadShares(q store.Querier, since int64) ([]share, error) {
	group := "model"
	if g.column != group {
		group += ", " + g.column
	}
	rows := q.Query(`WITH u (`+group+`, `+countColumns+`, uncosted) AS (
			SELECT `+group+`, `+countSums+`, CAST(SUM(uncosted) AS BIGINT) FROM `+usedSince+` s GROUP BY `+group+`)
		SELECT `+g.key+`, model, uncosted, `+countColumns+` FROM u`, sinceArgs(since)...)
	return store.Collect(rows, func(row store.Row) (s share, err error) {
		err = row.Scan(append([]any{&s.key, &s.model, &s.uncosted}, s.fields()...)...)
		return s, err
	})
}

// rowsOf adds up the shares of each key, and puts the largest first.
func rowsOf(shares []share, prices priceList) []*coordv1.UsageRow {
	byKey := map[string][]*coordv1.UsageRow{}
	for _, s := range shares {
		row := &coordv1.UsageRow{Input: s.Input, Output: s.Output, CacheRead: s.CacheRead, CacheWrite: s.CacheWrite}
		if cost, known := prices.costOf(s); known {
			row.CostUsd = &cost
		}
		byKey[s.key] = append(byKey[s.key], row)
	}

	var rows []*coordv1.UsageRow
	for key, parts := range byKey {
		rows = append(rows, tally.Sum(key, parts))
	}
	slices.SortFunc(rows, func(a, b *coordv1.UsageRow) int {
		return cmp.Or(cmp.Compare(tally.Tokens(b), tally.Tokens(a)), cmp.Compare(a.GetKey(), b.GetKey()))
	})
	return rows
}
