package forecast

import (
	"context"
	"maps"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/proto/errcode"
)

type groupKey struct {
	scratch *scratch
	branch  string
}

// A group is the worktrees of one repository that have the same target, with their latest merges.
type group struct {
	groupKey

	worktrees []*worktree

	// target has no branch if the group has no target. Some commit then stands in for its tip,
	// since it takes one to tell what each worktree changes.
	target change.Target
	// view is [change.Repo.View] of the target.
	view string

	// sides are the merges with that view.
	sides map[*snapshot]*side
	// pairs are by the paths of their checkouts.
	pairs map[[2]string]*pair
}

// forecast adds the group's conflicts to result.
func (g *group) forecast(ctx context.Context, result *Result) {
	var readable []*worktree
	for _, w := range g.worktrees {
		if w.err != nil {
			result.Unknown[w.Path] = w.err
		} else {
			readable = append(readable, w)
		}
	}
	if len(readable) == 0 {
		return
	}

	repo, err := g.scratch.openForMerges(ctx, readable[0].Env(ctx))
	if err == nil {
		err = g.followTarget(ctx, repo, readable[0].snapshot.head())
	}
	if err != nil {
		for _, w := range readable {
			result.Unknown[w.Path] = err
		}
		return
	}

	sides := g.mergeWithTarget(ctx, repo, readable, result)
	g.mergePairs(ctx, repo, sides, result)
}

// followTarget reads the target, and drops the sides if it has moved.
func (g *group) followTarget(ctx context.Context, repo change.Repo, standIn string) error {
	target, err := g.readTarget(ctx, repo, standIn)
	if err != nil || target == g.target {
		return err
	}
	view, err := repo.View(ctx, target)
	if err != nil {
		return err
	}
	g.target = target
	g.view = view
	g.sides = nil
	g.forgetConflicts()
	return nil
}

// forgetConflicts drops the merges that failed. New attributes or merge drivers may let them succeed.
func (g *group) forgetConflicts() {
	maps.DeleteFunc(g.sides, func(_ *snapshot, s *side) bool { return len(s.conflicts) > 0 })
	maps.DeleteFunc(g.pairs, func(_ [2]string, p *pair) bool { return len(p.conflicts) > 0 })
}

func (g *group) readTarget(ctx context.Context, repo change.Repo, standIn string) (change.Target, error) {
	if g.branch == "" {
		return change.Target{Tip: standIn}, nil
	}
	target, err := repo.Target(ctx, g.branch)
	if errcode.Of(err) == errcode.NotFound {
		return change.Target{Tip: standIn}, nil
	}
	return target, err
}

// mergeWithTarget adds the conflicts with the target to result, and returns the side of each
// worktree that could be merged.
func (g *group) mergeWithTarget(ctx context.Context, repo change.Repo, worktrees []*worktree, result *Result) []*side {
	var all, due []*side
	for _, w := range worktrees {
		s := g.sides[w.snapshot]
		if s == nil {
			s = &side{checkout: w.Path, snapshot: w.snapshot}
			due = append(due, s)
		}
		all = append(all, s)
	}
	inParallel(due, func(s *side) { s.err = s.merge(ctx, repo, g.view) })
	g.scratch.growth.Add(int64(len(due)) * bytesPerMerge)

	g.sides = map[*snapshot]*side{}
	var merged []*side
	for _, s := range all {
		if s.err != nil {
			result.Unknown[s.checkout] = s.err
			continue
		}
		g.sides[s.snapshot] = s
		merged = append(merged, s)
		switch {
		case g.target.Branch == "":
			result.NoTarget[s.checkout] = g.branch
		case len(s.conflicts) > 0:
			result.Conflicts = append(result.Conflicts, Conflict{Checkout: s.checkout, Paths: s.conflicts})
		}
	}
	return merged
}

// mergePairs adds the conflicts among sides to result.
func (g *group) mergePairs(ctx context.Context, repo change.Repo, sides []*side, result *Result) {
	pairs := map[[2]string]*pair{}
	var due []*pair
	for i, a := range sides {
		for _, b := range sides[i+1:] {
			key := [2]string{a.checkout, b.checkout}
			p, isDue := nextPair(g.pairs[key], a, b)
			pairs[key] = p
			if isDue {
				due = append(due, p)
			}
		}
	}
	inParallel(due, func(p *pair) { p.err = p.merge(ctx, repo) })
	g.scratch.growth.Add(int64(len(due)) * bytesPerMerge)

	for key, p := range pairs {
		switch {
		case p.err != nil:
			result.Unknown[p.a.checkout] = p.err
			delete(pairs, key)
		case len(p.conflicts) > 0:
			result.Conflicts = append(result.Conflicts, Conflict{Checkout: key[0], Other: key[1], Paths: p.conflicts})
		}
	}
	g.pairs = pairs
}
