package chart

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestAChartHasTimesAndNoNames(t *testing.T) {
	usage := &coordv1.GetUsageSeriesResponse{
		Start:  time.Date(2027, 1, 1, 22, 0, 0, 0, time.UTC).UnixMilli(),
		StepMs: time.Hour.Milliseconds(),
	}
	for i := range 10 {
		key := fmt.Sprint("<agent>", i)
		usage.Series = append(usage.Series, &coordv1.UsageSeries{Key: key, Tokens: []int64{400_000, 0, 100_000}})
	}

	chart, err := Draw(usage, 800, time.FixedZone("", 5*3600+1800))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(chart.SVG, ">03:30<") || !strings.Contains(chart.SVG, "M<") || strings.Contains(chart.SVG, "agent") {
		t.Errorf("the picture should have local times, millions and no name:\n%s", chart.SVG)
	}
	if chart.Colours["<agent>0"] == chart.Colours["<agent>1"] || chart.Colours["<agent>7"] != chart.Colours["<agent>9"] {
		t.Errorf("only the smallest should share a colour: %v", chart.Colours)
	}
}

func TestTheSmallestSeriesShareALayer(t *testing.T) {
	series := []*coordv1.UsageSeries{{Tokens: []int64{1, 2}}, {Tokens: []int64{10, 20}}, {Tokens: []int64{100, 0}}}
	if diff := cmp.Diff([][]float64{{1, 2}, {110, 20}}, layers(series, 2)); diff != "" {
		t.Error(diff)
	}
}

func TestNoUsageHasNoPicture(t *testing.T) {
	chart, err := Draw(&coordv1.GetUsageSeriesResponse{}, 800, time.UTC)
	if err != nil || chart.SVG != "" {
		t.Errorf("got %q, %v", chart.SVG, err)
	}
}
