package usage_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/bus/usage"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestSums(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		bustest.Equal(t, f.by(""), "")
		ada := f.join("ada")
		bob := f.join("bob")
		f.report(
			&coordv1.UsageRecord{Id: "1", AgentId: ada, Editor: "x", Model: "big", At: hour, Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4},
			&coordv1.UsageRecord{Id: "2", AgentId: ada, Editor: "y", Model: "small", At: 2 * hour, Input: 10, Output: 20},
			&coordv1.UsageRecord{Id: "3", AgentId: bob, Editor: "y", Model: "big", At: 2 * hour, Input: 100},
		)
		bustest.Equal(t, f.by(""), "bob 100; ada 11/22/3/4")
		bustest.Equal(t, f.by("Models"), "big 101/2/3/4; small 10/20")
		bustest.Equal(t, f.by("editor"), "y 110/20; x 1/2/3/4")
		bustest.Equal(t, f.by("task"), " 111/22/3/4")

		_, err := f.GetUsage(t.Context(), &coordv1.GetUsageRequest{By: "vendor"})
		bustest.Fails(t, err, errcode.Invalid, "by agent, task, model or editor")
	})
}

func TestAResponseCountsOnce(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		ada := f.join("ada")
		fork := f.join("fork")
		f.report(response("1", ada, hour, 5), response("1", ada, hour+1, 7), response("1", ada, hour+2, 6))
		f.report(response("1", ada, hour, 5))
		bustest.Equal(t, f.by("agent"), "ada 7")

		// A copy that has grown raises the counts, and changes neither the agent nor the time.
		f.report(response("1", fork, 9*hour, 8), response("2", fork, 9*hour, 1))
		bustest.Equal(t, f.by("agent"), "ada 8; fork 1")
		bustest.Equal(t, f.get(&coordv1.GetUsageRequest{Since: 2 * hour}), "fork 1")

		bustest.Must(0, f.Store.Write(t.Context(), usage.RecountAll))
		bustest.Equal(t, f.by("agent"), "ada 8; fork 1")
	})
}

func TestSinceIsExact(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		ada := f.join("ada")
		times := []int64{hour - 1, hour, hour + 1, 2*hour - 1, 2 * hour, 5*hour + 7}
		for i, at := range times {
			f.report(response(fmt.Sprint(i), ada, at, 1))
		}
		for i, since := range times {
			bustest.Equal(t, f.get(&coordv1.GetUsageRequest{Since: since}), fmt.Sprint("ada ", len(times)-i))
		}
		bustest.Equal(t, f.get(&coordv1.GetUsageRequest{Since: -5}), "ada 6")
		bustest.Equal(t, f.get(&coordv1.GetUsageRequest{Since: math.MaxInt64}), "")
	})
}

func TestAResponseFromTheFutureCountsAsOfNow(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		now := time.Now().UnixMilli()
		f.report(response("1", f.join("ada"), now+100*hour, 1))
		bustest.Equal(t, f.get(&coordv1.GetUsageRequest{Since: now}), "ada 1")
		bustest.Equal(t, f.get(&coordv1.GetUsageRequest{Since: now + hour}), "")
	})
}

func TestAReaderLearnsOfTheFirstReportThatIsMissing(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		for _, serial := range []int64{1, 2, 1, 4} {
			records := []*coordv1.UsageRecord{response("1", "", hour, 1)}
			req := &coordv1.ReportUsageRequest{Reader: "one", Previous: serial - 1, Serial: serial, Records: records}
			bustest.Must(f.ReportUsage(t.Context(), req))
		}
		for reader, want := range map[string]int64{"one": 2, "another": 0} {
			resp := bustest.Must(f.ReportUsage(t.Context(), &coordv1.ReportUsageRequest{Reader: reader}))
			bustest.Equal(t, resp.GetSerial(), want)
		}
	})
}

func TestUsageFollowsItsAgent(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		ada := f.join("ada")
		bob := f.join("bob")
		f.report(response("1", ada, hour, 1), response("2", bob, hour, 10))

		bustest.Must(f.Agents.Unregister(t.Context(), &coordv1.UnregisterRequest{Caller: bustest.As("bob")}))
		bustest.Equal(t, f.by("agent"), "bob 10; ada 1")

		// The two become one, and a daemon still reports under the id that has gone.
		bustest.Must(f.Agents.Rename(t.Context(), &coordv1.RenameRequest{Caller: bustest.As("ada"), NewName: "bob"}))
		f.report(response("3", bob, hour, 100))
		bustest.Equal(t, f.by("agent"), "bob 111")

		f.report(response("4", "STRANGER", hour, 5))
		bustest.Equal(t, f.by("agent"), "bob 111; STRANGER 5")

		bustest.Must(f.ReportUsage(t.Context(), &coordv1.ReportUsageRequest{
			Records:    []*coordv1.UsageRecord{response("5", "STRANGER", hour, 1)},
			AgentNames: map[string]string{"STRANGER": "cy", ada: "ada"},
		}))
		bustest.Equal(t, f.by("agent"), "bob 111; cy 6")
	})
}

func TestOddRecordsStopNothing(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		ada := f.join("ada")
		f.report(
			response("negative", ada, hour, -1),
			response("huge", ada, hour, math.MaxInt64),
			response("", ada, hour, 1),
			response("empty", ada, hour, 0),
			&coordv1.UsageRecord{Id: strings.Repeat("x", 9000), AgentId: ada, Input: 3, CostUsd: new(math.NaN())},
			&coordv1.UsageRecord{Id: "odd", AgentId: ada, Model: "a\n\x1b" + strings.Repeat("é", 9000), Input: 2},
		)
		got := f.by("model")
		const warning = "; the count for ada (ed) may be too low: a response has no id, or counts that cannot be right"
		if !strings.HasPrefix(got, "unknown 3; a") || !strings.HasSuffix(got, "é 2"+warning) || len(got) > 400 || strings.ContainsAny(got, "\n\x1b") {
			t.Errorf("got %q", got)
		}

		_, err := f.ReportUsage(t.Context(), &coordv1.ReportUsageRequest{Records: make([]*coordv1.UsageRecord, usage.MaxBatch+1)})
		bustest.Fails(t, err, errcode.TooLarge, "split it")
	})
}

func TestGaps(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		ada := f.join("ada")
		f.reportGap("a", ada, "its transcript is gone")
		f.reportGap("b", ada, "its transcript is gone")
		f.reportGap("c", f.join("bob"), "its transcript is gone")
		bustest.Equal(t, f.by(""), "the count for ada, bob (ed) may be too low: its transcript is gone")
		bustest.Equal(t, f.get(&coordv1.GetUsageRequest{Since: time.Now().Add(time.Hour).UnixMilli()}), "")

		f.reportGap("a", ada, "")
		f.reportGap("b", ada, "")
		bustest.Equal(t, f.by(""), "the count for bob (ed) may be too low: its transcript is gone")

		for i := range 12 {
			f.reportGap(fmt.Sprint(i), ada, fmt.Sprint("cause ", i))
		}
		if got := f.by(""); !strings.HasSuffix(got, "; and 3 more causes of counts that may be too low") {
			t.Errorf("got %q", got)
		}
	})
}

func TestCosts(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		ada := f.join("ada")
		f.report(
			&coordv1.UsageRecord{Id: "1", AgentId: ada, Model: "told", Input: 3, CostUsd: new(0.1)},
			&coordv1.UsageRecord{Id: "2", AgentId: ada, Model: "told", Input: 3, CostUsd: new(0.2)},
			&coordv1.UsageRecord{Id: "3", AgentId: ada, Model: "Big-5", Input: 2_000_000, Output: 1_000_000, CacheRead: 10, CostUsd: new(0.0)},
		)
		priced := func(by string, prices ...*coordv1.ModelPrice) string {
			return f.get(&coordv1.GetUsageRequest{By: by, Prices: prices})
		}
		const big = "Big-5 2000000/1000000/10"
		const advice = "; some costs are not known; under [prices] in .coord.toml, add "
		bustest.Equal(t, priced("model"), big+"; told 6 $0.3")
		bustest.Equal(t, priced("agent"), "ada 2000006/1000000/10")

		partial := &coordv1.ModelPrice{Model: "big-5", Input: new(3.0), Output: new(15.0)}
		bustest.Equal(t, priced("model", partial), big+"; told 6 $0.3"+advice+"cache_read of Big-5")

		own := &coordv1.ModelPrice{Model: "told", Input: new(1e6)}
		bustest.Equal(t, priced("model", own), big+"; told 6 $6"+advice+"Big-5")

		family := &coordv1.ModelPrice{Model: "big-*", Input: new(3.0), Output: new(15.0), CacheRead: new(0.3)}
		everything := &coordv1.ModelPrice{Model: "*", Output: new(1.0)}
		bustest.Equal(t, priced("agent", everything, family), "ada 2000006/1000000/10 $21.300003")

		// An editor's figure can come after the counts.
		f.report(&coordv1.UsageRecord{Id: "3", AgentId: ada, Input: 2_000_000, Output: 1_000_000, CacheRead: 10, CostUsd: new(1.0)})
		bustest.Equal(t, priced("agent"), "ada 2000006/1000000/10 $1.3")
	})
}

func TestTheDailyBudgetCountsAllKindsForADay(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		ada := f.join("ada")
		f.report(
			response("old", ada, time.Now().Add(-usage.Day-time.Minute).UnixMilli(), 1000),
			response("recent", ada, time.Now().Add(-usage.Day+10*time.Minute).UnixMilli(), 90),
			&coordv1.UsageRecord{Id: "now", AgentId: ada, Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4},
		)
		for budget, want := range map[int64]int{0: 0, 100: 1, 101: 0} {
			resp := bustest.Must(f.ListOverruns(t.Context(), &coordv1.ListOverrunsRequest{MaxDailyTokens: budget, MaxTaskTokens: 1}))
			bustest.Equal(t, len(resp.GetOverruns()), want)
		}
	})
}
