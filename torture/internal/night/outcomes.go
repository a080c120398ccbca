package night

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentcoord/coord/torture/internal/check/landcheck"
	"github.com/agentcoord/coord/torture/internal/job"
)

// An outcome is a way that some job has to go, for a run to prove anything.
type outcome struct {
	name     string
	holdsFor func(j job.Job, chain []landcheck.Task) bool
}

func outcomes() []outcome {
	landed := func(name string, after func(job.Job, []landcheck.Task) bool) outcome {
		return outcome{name, func(j job.Job, chain []landcheck.Task) bool { return chain[0].Landed != "" && after(j, chain) }}
	}
	sentBack := func(kind job.Kind) func(job.Job, []landcheck.Task) bool {
		return func(j job.Job, chain []landcheck.Task) bool { return j.Kind == kind && len(chain) > 1 }
	}
	return []outcome{
		landed("jobs that landed", func(job.Job, []landcheck.Task) bool { return true }),
		landed("jobs that landed after a dependency", func(j job.Job, _ []landcheck.Task) bool { return j.Needs != "" }),
		landed("jobs that landed after a reminder", func(j job.Job, _ []landcheck.Task) bool { return j.Forgets }),
		landed("jobs that landed after failing the check alone", func(j job.Job, chain []landcheck.Task) bool {
			return j.Kind == job.Broken && chain[0].CheckFailures > 0
		}),
		landed("jobs that landed after failing the check together", sentBack(job.Seat)),
		landed("jobs that landed after a conflict", sentBack(job.Clash)),
		{"jobs that wait for the person's files", func(j job.Job, chain []landcheck.Task) bool {
			return j.Kind == job.Intrude && strings.Contains(chain[len(chain)-1].LandingReason, j.Path)
		}},
	}
}

// Counts returns how often each fault and outcome came about, and those that a run needs and this
// one never had. Call it after [Night.Run].
func (n *Night) Counts(tasks landcheck.Tasks) (counts map[string]int, missed []string) {
	counts = maps.Clone(n.counts)
	required := []string{restarts}
	for _, f := range n.round() {
		required = append(required, f.String())
	}
	for _, o := range outcomes() {
		required = append(required, o.name)
		for _, j := range n.jobs {
			if o.holdsFor(j.Job, tasks.Chain(j.task)) {
				counts[o.name]++
			}
		}
	}

	slices.Sort(required)
	missed = slices.DeleteFunc(slices.Compact(required), func(name string) bool { return counts[name] > 0 })
	if n.stoodStill {
		missed = append(missed, "the last faults, as the fleet had come to a standstill")
	}
	return counts, missed
}
