package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agentcoord/coord/torture/internal/check/landcheck"
)

// A fleetReport is the result of a fleet's run.
type fleetReport struct {
	Violations []landcheck.Violation
	// Worked is how long the fleet took.
	Worked time.Duration
	// Counts has the faults, the outcomes of jobs, and what the person had to do.
	Counts map[string]int
	// Missed are the kinds of fault and outcome that never came about.
	Missed []string
	// Panics are the lines of coord's logs that show a panic.
	Panics []string
}

// failure returns all that is wrong with a run, or nil.
func (r *fleetReport) failure(p plan) error {
	errs := r.violationErrors()
	for _, line := range r.Panics {
		errs = append(errs, fmt.Errorf("coord logged: %.300s", line))
	}
	for _, name := range r.Missed {
		errs = append(errs, fmt.Errorf("never exercised: %s", name))
	}
	if len(errs) == 0 {
		return nil
	}
	return fmt.Errorf("see %s\n%w", p.Evidence, errors.Join(errs...))
}

// violationErrors returns the first few violations of each guarantee.
func (r *fleetReport) violationErrors() (errs []error) {
	const maxShownPerGuarantee = 5
	shown := map[landcheck.Guarantee]int{}
	for _, v := range r.Violations {
		shown[v.Guarantee]++
		if shown[v.Guarantee] <= maxShownPerGuarantee {
			errs = append(errs, fmt.Errorf("%s: %s", v.Guarantee, v.What))
		}
	}
	return errs
}

// print writes the report as a Markdown table.
func (r *fleetReport) print(p plan) {
	fmt.Printf("\n## %s, seed %d: %s\n", p.Name, p.Seed, r.Worked.Round(time.Second))
	fmt.Print("\n| count | |\n|---|---|\n")
	for _, name := range slices.Sorted(maps.Keys(r.Counts)) {
		fmt.Printf("| %s | %d |\n", name, r.Counts[name])
	}
	fmt.Printf("| violations | %d |\n", len(r.Violations))
}
