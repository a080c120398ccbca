// Package chart draws usage over time as stacked bars.
//
// The picture holds only numbers and times. Names come from agents, so they stay out of it, and
// the page writes them as text beside their colours. It is legible on a light and on a dark page.
package chart

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// These sizes are in pixels, but for that of the font, which is in points.
const (
	minWidth   = 280
	maxWidth   = 1600
	height     = 240
	labelWidth = 110
	fontSize   = 9
)

// seriesColours are those of the largest series. All others share restColour.
func seriesColours() []string {
	return []string{"#5b6ee1", "#21a396", "#e5a03c", "#c45fb8", "#4aa8e0", "#8fae3b", "#e0705a"}
}

const restColour = "#8d95a3"

// Chart is a picture, and what its colours stand for.
type Chart struct {
	// SVG is empty if nothing was used.
	SVG string `json:"svg"`
	// Colours has the colour of each key.
	Colours map[string]string `json:"colours"`
}

// Draw returns a chart of about that width, whose times are those of zone.
func Draw(usage *coordv1.GetUsageSeriesResponse, width int, zone *time.Location) (Chart, error) {
	chart := Chart{Colours: map[string]string{}}
	if len(usage.GetSeries()) == 0 {
		return chart, nil
	}
	colours := append(seriesColours(), restColour)
	for i, series := range usage.GetSeries() {
		chart.Colours[series.GetKey()] = colours[min(i, len(colours)-1)]
	}

	width = min(max(width, minWidth), maxWidth)
	bars := charts.NewBarChartOptionWithData(layers(usage.GetSeries(), len(colours)))
	bars.StackSeries = new(true)
	bars.Theme = theme(colours)
	bars.Padding = charts.NewBoxEqual(8)
	bars.CategoryAxis = charts.CategoryAxisOption{
		Labels:         timeLabels(usage, zone),
		LabelCount:     max(2, width/labelWidth),
		LabelFontStyle: charts.FontStyle{FontSize: fontSize},
	}
	bars.ValueAxis = []charts.ValueAxisOption{{
		Min:                 new(0.0),
		LabelCount:          5,
		PreferNiceIntervals: new(true),
		ValueFormatter:      shortNumber,
		LabelFontStyle:      charts.FontStyle{FontSize: fontSize},
	}}

	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: width, Height: height})
	if err := painter.BarChart(bars); err != nil {
		return chart, err
	}
	svg, err := painter.Bytes()
	chart.SVG = string(svg)
	return chart, err
}

// layers returns the numbers of each series. Those past the limit are added to the last layer.
func layers(series []*coordv1.UsageSeries, limit int) [][]float64 {
	var all [][]float64
	for i, s := range series {
		if i < limit {
			all = append(all, make([]float64, len(s.GetTokens())))
		}
		last := all[len(all)-1]
		for step, tokens := range s.GetTokens() {
			last[step] += float64(tokens)
		}
	}
	return all
}

func theme(colours []string) charts.ColorPalette {
	grey := charts.ColorFromHex("#7d8694")
	options := charts.ThemeOption{
		BackgroundColor:    charts.ColorTransparent,
		TextColor:          grey,
		AxisStrokeColor:    grey.WithAlpha(120),
		AxisSplitLineColor: grey.WithAlpha(50),
	}
	for _, colour := range colours {
		options.SeriesColors = append(options.SeriesColors, charts.ColorFromHex(colour))
	}
	return charts.MakeTheme(options)
}

// timeLabels returns when each step begins.
func timeLabels(usage *coordv1.GetUsageSeriesResponse, zone *time.Location) []string {
	const day = 24 * time.Hour
	step := time.Duration(usage.GetStepMs()) * time.Millisecond
	layout := "15:04"
	switch {
	case step >= day:
		layout = "Jan 2"
	case step > time.Hour:
		layout = "Jan 2 15:04"
	}

	labels := make([]string, len(usage.GetSeries()[0].GetTokens()))
	for i := range labels {
		labels[i] = time.UnixMilli(usage.GetStart() + int64(i)*usage.GetStepMs()).In(zone).Format(layout)
	}
	return labels
}

// shortNumber writes 1,500,000 as "1.5M". Billions are "B", since tokens are no unit of the SI.
func shortNumber(n float64) string {
	if n < 1 {
		return "0"
	}
	return strings.NewReplacer(" ", "", "G", "B").Replace(humanize.SIWithDigits(n, 1, ""))
}
