package usage_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestASeriesHasEachResponseInItsStep(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		ann := f.join("ann")
		bob := f.join("bob")
		now := time.Now().UnixMilli()
		used := []*coordv1.UsageRecord{
			response("a", ann, now-50*hour, 1),
			response("b", ann, now-5*hour, 20),
			response("c", bob, now-hour/2, 300),
			response("d", ann, now, 4000),
		}
		f.report(used...)

		for _, while := range []int64{hour, 5 * hour, 5*hour - 1, 24 * hour, 7 * 24 * hour, now} {
			since := now - while
			resp := bustest.Must(f.GetUsageSeries(t.Context(), &coordv1.GetUsageSeriesRequest{Since: since}))
			bustest.Equal(t, resp.GetLastDay(), 4320)
			bustest.Equal(t, len(resp.GetSeries()), 2)
			bustest.Equal(t, resp.GetSeries()[0].GetKey(), "ann")

			count := len(resp.GetSeries()[0].GetTokens())
			if count > 40 {
				t.Errorf("%d ms have %d steps", while, count)
			}
			want := map[string][]int64{ann: make([]int64, count), bob: make([]int64, count)}
			for _, r := range used {
				if r.GetAt() >= since {
					want[r.GetAgentId()][(r.GetAt()-resp.GetStart())/resp.GetStepMs()] += r.GetInput()
				}
			}
			bustest.Equal(t, fmt.Sprint(resp.GetSeries()[0].GetTokens()), fmt.Sprint(want[ann]))
			bustest.Equal(t, fmt.Sprint(resp.GetSeries()[1].GetTokens()), fmt.Sprint(want[bob]))
		}

		byModel := bustest.Must(f.GetUsageSeries(t.Context(), &coordv1.GetUsageSeriesRequest{By: "model"}))
		bustest.Equal(t, len(byModel.GetSeries()), 1)
		bustest.Equal(t, byModel.GetSeries()[0].GetKey(), "m")
	})
}
