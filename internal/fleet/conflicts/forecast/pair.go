package forecast

import (
	"context"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/change"
)

// A pair is two sides, with the outcome of their merge.
type pair struct {
	a, b *side
	// overlap has the effects of both at each path where those may clash.
	overlap map[string][2]effect

	conflicts []string
	err       error
}

// nextPair returns the pair of two sides, and whether it takes a merge to know its conflicts. Last is
// the previous pair of the same checkouts, or nil.
func nextPair(last *pair, a, b *side) (next *pair, isDue bool) {
	if last != nil && last.a == a && last.b == b {
		return last, false
	}
	next = &pair{a: a, b: b, overlap: overlap(a, b)}
	if last != nil && next.hasOutcomeOf(last) {
		next.conflicts = last.conflicts
		return next, false
	}
	return next, len(next.overlap) > 0
}

// overlap returns the paths at which two sides may clash. If there are none, they merge cleanly.
// Two equal effects can only clash if they remove the path, which each may have moved elsewhere.
func overlap(a, b *side) map[string][2]effect {
	paths := map[string][2]effect{}
	for path, ofA := range a.effects {
		ofB, touched := b.effects[path]
		if touched && (ofA != ofB || ofA == removes) {
			paths[path] = [2]effect{ofA, ofB}
		}
	}
	return paths
}

// hasOutcomeOf reports whether p differs from last only in files that have no bearing on the merge.
func (p *pair) hasOutcomeOf(last *pair) bool {
	for _, effects := range p.overlap {
		if !effects[0].standsAlone() || !effects[1].standsAlone() {
			return false
		}
	}
	return maps.Equal(p.overlap, last.overlap) &&
		slices.Equal(p.a.snapshot.parents, last.a.snapshot.parents) &&
		slices.Equal(p.b.snapshot.parents, last.b.snapshot.parents)
}

// standsAlone reports whether the merge at a path with this effect is the same whatever happens at
// other paths. A path that is not there afterwards may have been renamed to any of those.
func (e effect) standsAlone() bool { return e != removes && e != restores }

// merge finds the conflicts. It merges what each side would make of the target, so that
// work which has landed is in the base, as is work that both build on.
func (p *pair) merge(ctx context.Context, repo change.Repo) error {
	_, conflicts, err := mergeCommits(ctx, repo.Git, p.a.commit, p.b.commit)
	p.conflicts = conflicts
	if err != nil || !slices.ContainsFunc(conflicts, p.conflictsWithTarget) {
		return err
	}

	// What a side makes of such a file is git's guess, or has markers. So the two themselves must clash there.
	_, direct, err := mergeCommits(ctx, repo.Git, p.a.snapshot.commit, p.b.snapshot.commit)
	p.conflicts = slices.DeleteFunc(conflicts, func(path string) bool {
		return p.conflictsWithTarget(path) && !hasPath(direct, path)
	})
	return err
}

// conflictsWithTarget reports whether either side does so at path.
func (p *pair) conflictsWithTarget(path string) bool {
	return hasPath(p.a.conflicts, path) || hasPath(p.b.conflicts, path)
}

func hasPath(sorted []string, path string) bool {
	_, found := slices.BinarySearch(sorted, path)
	return found
}
