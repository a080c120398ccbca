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

	// Worked is the length of the faults or the soak, and Drained that of the last reads.
	Worked, Drained time.Duration

	Calls    map[check.Op]map[check.Outcome]int
	Faults   map[string]int
	DiskFull int64
	Trends   []*trend
	// Panics are the lines of coord's logs that tell of one.
	Panics []string
}

var (
	ops = []check.Op{
		check.Send, check.Read, check.Offer, check.Claim, check.Finish, check.GiveBack,
		check.Request, check.Decide, check.Reserve, check.Release, check.Echo, check.Hopeless,
	}
	outcomes  = []check.Outcome{check.Done, check.Refused, check.Failed, check.Unanswered}
	panicLine = regexp.MustCompile(`(?m)^.*(panic|fatal error|goroutine \d+ \[).*$`)
)

func (r *run) report(journal *check.Journal, stored *check.Store) *report {
	result := &report{
		Verdict: *check.Judge(journal, stored), Worked: r.worked, Drained: r.crowd.Now() - r.worked,
		DiskFull: r.crowd.DiskFull.Load(), Trends: r.trends,
		Calls: map[check.Op]map[check.Outcome]int{}, Faults: map[string]int{},
	}
	for _, op := range ops {
		result.Calls[op] = map[check.Outcome]int{}
	}
	for _, c := range journal.Calls {
		result.Calls[c.Op][c.Outcome]++
	}
	for _, f := range journal.Faults {
		result.Faults[f.Kind]++
	}
	for _, path := range r.rig.Logs() {
		log, _ := os.ReadFile(path) // it may just have been rotated
		result.Panics = append(result.Panics, panicLine.FindAllString(string(log), 3)...)
	}
	return result
}

// failure says all that is wrong with a run, including that it proved nothing.
func (r *report) failure(p plan) error {
	var wrong []error
	shown := map[check.Guarantee]int{}
	for _, v := range r.Violations {
		if shown[v.Guarantee]++; shown[v.Guarantee] <= 5 {
			wrong = append(wrong, fmt.Errorf("%s: %s", v.Guarantee, v.What))
		}
	}
	for _, line := range r.Panics {
		wrong = append(wrong, fmt.Errorf("coord logged: %.300s", line))
	}
	for _, t := range r.Trends {
		if !t.flat() {
			wrong = append(wrong, fmt.Errorf("not flat: %s: %.1f", t.Name, t.Samples))
		}
	}
	for _, op := range ops {
		if op != check.Hopeless && r.Calls[op][check.Done] == 0 {
			wrong = append(wrong, fmt.Errorf("no %q was ever acknowledged", op))
		}
	}
	if p.Soak == 0 && r.DiskFull == 0 {
		wrong = append(wrong, errors.New("no call failed for the full disk"))
	}
	if len(wrong) == 0 {
		return nil
	}
	return fmt.Errorf("see %s\n%w", p.Evidence, errors.Join(wrong...))
}

// print writes Markdown tables.
func (r *report) print(p plan) {
	fmt.Printf("\n## %s, seed %d: %s, and %s for the last mail\n\n| calls | %s | %s | %s | %s |\n|---|---|---|---|---|\n",
		p.Name, p.Seed, r.Worked.Round(time.Second), r.Drained.Round(time.Second), outcomes[0], outcomes[1], outcomes[2], outcomes[3])
	total := map[check.Outcome]int{}
	row := func(name check.Op, n map[check.Outcome]int) {
		fmt.Printf("| %s | %d | %d | %d | %d |\n", name, n[outcomes[0]], n[outcomes[1]], n[outcomes[2]], n[outcomes[3]])
	}
	for _, op := range ops {
		row(op, r.Calls[op])
		for outcome, n := range r.Calls[op] {
			total[outcome] += n
		}
	}
	row("all", total)

	fmt.Print("\n| count | |\n|---|---|\n")
	for _, kind := range slices.Sorted(maps.Keys(r.Faults)) {
		fmt.Printf("| %s | %d |\n", kind, r.Faults[kind])
	}
	fmt.Printf("| calls that failed for a full disk | %d |\n| messages handed over | %d |\n", r.DiskFull, r.Delivered)
	fmt.Printf("| lost | %d |\n| doubled | %d |\n| redelivered | %d |\n| of those, seen before | %d |\n| violations | %d |\n",
		r.Lost, r.Doubled, r.Redelivered, r.Repeated, len(r.Violations))

	if len(r.Trends) > 0 {
		fmt.Print("\n| measure | start | middle | end | flat |\n|---|---|---|---|---|\n")
	}
	for _, t := range r.Trends {
		fmt.Printf("| %s | %.1f | %.1f | %.1f | %t |\n", t.Name, t.start(), t.middle(), t.end(), t.flat())
	}
}
