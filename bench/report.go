package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

// atMost prints the row of a measure for which less is better.
func atMost(measure string, figure, target float64, unit string) {
	row(measure, amount(figure, unit), "≤ "+amount(target, unit), verdict(figure <= target))
}

// atLeast prints the row of a measure for which more is better.
func atLeast(measure string, figure, target float64, unit string) {
	row(measure, amount(figure, unit), "≥ "+amount(target, unit), verdict(figure >= target))
}

// observed prints the row of a measure that has no target.
func observed(measure string, figure float64, unit string) {
	row(measure, amount(figure, unit), "", "")
}

func row(measure, figure, target, verdict string) {
	fmt.Printf("| %s | %s | %s | %s |\n", measure, figure, target, verdict)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

// amount rounds to what a measurement can claim.
func amount(v float64, unit string) string {
	scale := 1.0
	switch {
	case v < 10:
		scale = 100
	case v < 100:
		scale = 10
	}
	return strconv.FormatFloat(math.Round(v*scale)/scale, 'f', -1, 64) + " " + unit
}

// samples are the times that repeats of one operation took.
type samples []time.Duration

// sample times n runs of op.
func sample(n int, op func() error) (samples, error) {
	times := make(samples, n)
	for i := range times {
		began := time.Now()
		if err := op(); err != nil {
			return nil, err
		}
		times[i] = time.Since(began)
	}
	return times, nil
}

// median is in milliseconds.
func (s samples) median() float64 { return s.percentile(50) }

// percentile is in milliseconds, by nearest rank.
func (s samples) percentile(p int) float64 {
	sorted := slices.Sorted(slices.Values(s))
	return float64(sorted[max((len(s)*p+99)/100-1, 0)]) / float64(time.Millisecond)
}
