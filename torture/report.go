package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/agentcoord/coord/torture/internal/check"
)

// A report is the result of a run.
type report struct {
	check.Verdict

	// Worked is how long the faults or the soak lasted.
	Worked time.Duration
	// Drained is how long the agents then took to read their last mail.
	Drained time.Duration

	// Calls counts the calls, and Faults the faults of each kind.
	Calls  map[check.Op]map[check.Outcome]int
	Faults map[string]int
	// DiskFull counts the calls that failed for a full disk.
	DiskFull int64
	Trends   []*trend
	// Panics are the lines of coord's logs that show a panic.
	Panics []string
}

var (
	// agentOps lists the agents' operations, in the order of the report's rows.
	agentOps = []check.Op{
		check.Send, check.Read, check.Hook, check.SendTask, check.Claim, check.Finish, check.GiveBack,
		check.Request, check.Decide, check.Reserve, check.Release, check.Echo, check.Impossible,
	}
	panicLine = regexp.MustCompile(`(?m)^.*(panic|fatal error|goroutine \d+ \[).*$`)
)

// ops returns every operation of the run.
func (p plan) ops() []check.Op { return slices.Concat(agentOps, p.commandOps()) }

// newReport checks the journal against the store, and counts what happened in the run.
func (r *run) newReport(journal *check.Journal, stored *check.Store) *report {
	verdict := check.Judge(journal, stored)
	result := &report{
		Verdict:  *verdict,
		Worked:   r.workEnd,
		Drained:  r.crowd.Now() - r.workEnd,
		Calls:    map[check.Op]map[check.Outcome]int{},
		Faults:   map[string]int{},
		DiskFull: r.crowd.DiskFull.Load(),
		Trends:   r.trends,
	}

	for _, op := range r.ops() {
		result.Calls[op] = map[check.Outcome]int{}
	}
	for _, c := range journal.Calls {
		result.Calls[c.Op][c.Outcome]++
	}
	for _, f := range journal.Faults {
		result.Faults[f.Kind]++
	}
	for _, path := range r.rig.Logs() {
		log, _ := os.ReadFile(path) // The log may just have been rotated.
		result.Panics = append(result.Panics, panicLine.FindAllString(string(log), 3)...)
	}
	return result
}

// failure returns all that is wrong with a run, or nil. A run also fails if it has left something untried.
func (r *report) failure(p plan) error {
	errs := r.violationErrors()
	for _, line := range r.Panics {
		errs = append(errs, fmt.Errorf("coord logged: %.300s", line))
	}
	for _, t := range r.Trends {
		if !t.isFlat() {
			errs = append(errs, fmt.Errorf("not flat: %s: %.1f", t.Name, t.Samples))
		}
	}

	errs = append(errs, r.untried(p)...)

	if len(errs) == 0 {
		return nil
	}
	return fmt.Errorf("see %s\n%w", p.Evidence, errors.Join(errs...))
}

// violationErrors returns the first few violations of each guarantee.
func (r *report) violationErrors() (errs []error) {
	const maxShownPerGuarantee = 5
	shown := map[check.Guarantee]int{}
	for _, v := range r.Violations {
		shown[v.Guarantee]++
		if shown[v.Guarantee] <= maxShownPerGuarantee {
			errs = append(errs, fmt.Errorf("%s: %s", v.Guarantee, v.What))
		}
	}
	return errs
}

// untried returns an error for each kind of call or fault of which the run has proved nothing.
func (r *report) untried(p plan) (errs []error) {
	require := func(happened bool, format string, args ...any) {
		if !happened {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	for _, op := range p.ops() {
		require(op == check.Impossible || r.Calls[op][check.Done] > 0, "no %q was ever acknowledged", op)
	}
	require(r.ByHooks > 0, "no hook handed any mail over")
	require(r.Calls[check.Hook][check.Unanswered] > 0, "no hook was killed")
	if p.Soak > 0 {
		return errs
	}

	require(r.DiskFull > 0, "no call failed for the full disk")
	require(r.Pruned > 0, "no prune took a message")
	for _, kind := range p.requiredFaults() {
		require(r.Faults[kind] > 0, "there were no %s", kind)
	}
	return errs
}

// requiredFaults returns the kinds of fault that count only if they hit something.
func (p plan) requiredFaults() (kinds []string) {
	for _, op := range p.commandOps() {
		kinds = append(kinds, interruptionKind(op))
	}
	if p.Hub {
		kinds = append(kinds, networkFaultKinds()...)
	}
	return kinds
}

// print writes the report as Markdown tables.
func (r *report) print(p plan) {
	fmt.Printf("\n## %s, seed %d: %s, and %s for the last mail\n",
		p.Name, p.Seed, r.Worked.Round(time.Second), r.Drained.Round(time.Second))
	r.printCalls(p.ops())
	r.printCounts()
	r.printTrends()
}

func (r *report) printCalls(ops []check.Op) {
	fmt.Printf("\n| calls | %s | %s | %s | %s |\n|---|---|---|---|---|\n",
		check.Done, check.Refused, check.Failed, check.Unanswered)
	printRow := func(name check.Op, n map[check.Outcome]int) {
		fmt.Printf("| %s | %d | %d | %d | %d |\n",
			name, n[check.Done], n[check.Refused], n[check.Failed], n[check.Unanswered])
	}

	total := map[check.Outcome]int{}
	for _, op := range ops {
		printRow(op, r.Calls[op])
		for outcome, n := range r.Calls[op] {
			total[outcome] += n
		}
	}
	printRow("all", total)
}

func (r *report) printCounts() {
	fmt.Print("\n| count | |\n|---|---|\n")
	for _, kind := range slices.Sorted(maps.Keys(r.Faults)) {
		fmt.Printf("| %s | %d |\n", kind, r.Faults[kind])
	}
	fmt.Printf("| calls that failed for a full disk | %d |\n", r.DiskFull)
	fmt.Printf("| messages handed over | %d |\n", r.Delivered)
	fmt.Printf("| of those, by hooks | %d |\n", r.ByHooks)
	fmt.Printf("| most messages in the archive | %d |\n", r.Pruned)
	fmt.Printf("| lost | %d |\n", r.Lost)
	fmt.Printf("| doubled | %d |\n", r.Doubled)
	fmt.Printf("| redelivered | %d |\n", r.Redelivered)
	fmt.Printf("| of those, seen before | %d |\n", r.Repeated)
	fmt.Printf("| violations | %d |\n", len(r.Violations))
}

func (r *report) printTrends() {
	if len(r.Trends) == 0 {
		return
	}
	fmt.Print("\n| measure | start | middle | end | flat |\n|---|---|---|---|---|\n")
	for _, t := range r.Trends {
		fmt.Printf("| %s | %.1f | %.1f | %.1f | %t |\n", t.Name, t.start(), t.middle(), t.end(), t.isFlat())
	}
}
