// Package tally adds up rows of usage, and words their costs.
package tally

import (
	"fmt"
	"math"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Groupings returns what a row can stand for.
func Groupings() []string { return []string{"agent", "task", "model", "editor"} }

// Tokens returns a row's tokens of all four kinds.
func Tokens(row *coordv1.UsageRow) int64 {
	return row.GetInput() + row.GetOutput() + row.GetCacheRead() + row.GetCacheWrite()
}

// Sum adds up rows under a key. The sum has a cost only if there are rows, and each of them has one.
func Sum(key string, rows []*coordv1.UsageRow) *coordv1.UsageRow {
	sum := &coordv1.UsageRow{Key: key}
	var cost float64
	hasCost := len(rows) > 0
	for _, row := range rows {
		sum.Input += row.GetInput()
		sum.Output += row.GetOutput()
		sum.CacheRead += row.GetCacheRead()
		sum.CacheWrite += row.GetCacheWrite()
		cost += row.GetCostUsd()
		hasCost = hasCost && row.CostUsd != nil
	}
	if hasCost {
		sum.CostUsd = new(math.Round(cost*1e9) / 1e9) // This drops the noise of binary fractions.
	}
	return sum
}

// Cost writes a row's cost in dollars, or returns "" if it has none. It never rounds one down to nothing.
func Cost(row *coordv1.UsageRow) string {
	const cent = 0.01
	switch cost := row.GetCostUsd(); {
	case row.CostUsd == nil:
		return ""
	case cost > 0 && cost < cent:
		return "<$0.01"
	default:
		return fmt.Sprintf("$%.2f", cost)
	}
}
