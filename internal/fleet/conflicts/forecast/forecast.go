// Package forecast merges the present contents of checkouts, to find those that would conflict.
//
// Each checkout is made into a commit, its snapshot, which has its uncommitted and new files too.
// That is merged with the target, which also shows what the checkout would change there. Two
// checkouts are merged with each other only if those changes meet, and each result is kept for as
// long as it holds. So an edit costs about the same however many checkouts and files there are.
//
// Nothing is written to a repository, and no lock is taken in it: see [scratch].
package forecast

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/host/proc"
)

// A Checkout is one working tree that takes part in a forecast.
type Checkout struct {
	Path string
	// Repository is the main checkout, or a bare repository.
	Repository string
	// Target is the branch that its work lands on, or empty. Only checkouts with the same
	// target are merged with each other.
	Target string
	// Env returns the environment for git, whose filters may need it.
	Env func(context.Context) proc.Env
}

// A Change says what may have changed in a checkout.
type Change struct {
	Everything bool
	// Paths are relative to the checkout. A folder stands for all that is in it.
	Paths []string
}

// maxChangePaths is the most paths that are worth naming to git one by one.
const maxChangePaths = 100

// With returns a change that covers both c and other.
func (c Change) With(other Change) Change {
	paths := slices.Concat(c.Paths, other.Paths)
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if c.Everything || other.Everything || len(paths) > maxChangePaths {
		return Change{Everything: true}
	}
	return Change{Paths: paths}
}

// A Conflict is a merge that would fail.
type Conflict struct {
	// Checkout is the path of one side.
	Checkout string
	// Other is the path of the other side, or empty if that is the target.
	Other string
	// Paths are sorted. A clash for which git names no file has the path ".".
	Paths []string
}

// A Result is one forecast.
type Result struct {
	Conflicts []Conflict
	// Unknown says, by path, why a checkout's conflicts may be missing.
	Unknown map[string]error
	// NoTarget has, by path, the checkouts that were merged only with each other, and the
	// name of their missing target, which is empty if they have none.
	NoTarget map[string]string
	// More says that some checkouts still wait to be read, so that another update is due.
	More bool
}

// A Forecaster keeps what it has read and merged. It is for one goroutine at a time.
type Forecaster struct {
	dir string
	// scratches are by repository, and worktrees by path.
	scratches map[string]*scratch
	worktrees map[string]*worktree
	groups    map[groupKey]*group
	// updates counts the calls of Update.
	updates int
}

// New returns a forecaster that keeps its files in dir, and removes what an earlier one left there.
func New(dir string) *Forecaster {
	f := &Forecaster{
		dir:       dir,
		scratches: map[string]*scratch{},
		worktrees: map[string]*worktree{},
		groups:    map[groupKey]*group{},
	}
	f.Close()
	return f
}

// Close removes the forecaster's files.
func (f *Forecaster) Close() {
	_ = os.RemoveAll(f.dir) // What stays is in nobody's way, and the next forecaster tries again.
}

// Update reads the changes, which are by the path of their checkout, and returns the conflicts among
// checkouts. It reads at most maxWhole checkouts whole, so that a small edit need not wait for many.
func (f *Forecaster) Update(ctx context.Context, checkouts []Checkout, changes map[string]Change, maxWhole int) Result {
	f.updates++
	f.track(checkouts)
	for path, change := range changes {
		if w := f.worktrees[path]; w != nil {
			w.pending = w.pending.With(change)
		}
	}

	due, more := f.dueWorktrees(maxWhole)
	inParallel(due, func(w *worktree) { w.read(ctx) })

	result := Result{Unknown: map[string]error{}, NoTarget: map[string]string{}, More: more}
	for _, g := range f.regroup() {
		g.forecast(ctx, &result)
	}
	return result
}

// ForgetConflicts has the next update repeat each merge that failed, even if no checkout has changed.
func (f *Forecaster) ForgetConflicts() {
	for _, g := range f.groups {
		g.forgetConflicts()
	}
}

// track takes in the checkouts that are new, and forgets those that are gone. The checkouts of a
// scratch folder that is full count as both, which empties it.
func (f *Forecaster) track(checkouts []Checkout) {
	for repository, s := range f.scratches {
		isUser := func(c Checkout) bool { return c.Repository == repository }
		if s.isFull() || !slices.ContainsFunc(checkouts, isUser) {
			s.remove()
			delete(f.scratches, repository)
		}
	}

	old := f.worktrees
	f.worktrees = map[string]*worktree{}
	for _, c := range checkouts {
		if f.scratches[c.Repository] == nil {
			f.scratches[c.Repository] = newScratch(f.dir, c.Repository)
		}
		s := f.scratches[c.Repository]
		w := old[c.Path]
		if w == nil || w.scratch != s {
			w = newWorktree(s)
		}
		w.Checkout = c
		f.worktrees[c.Path] = w
	}
	for path, w := range old {
		if f.worktrees[path] != w {
			w.forget()
		}
	}
}

// dueWorktrees returns those to read now. Of those to read whole, it picks the ones that were read longest ago.
func (f *Forecaster) dueWorktrees(maxWhole int) (due []*worktree, more bool) {
	byAge := func(a, b *worktree) int { return cmp.Compare(a.readAt, b.readAt) }
	for _, w := range slices.SortedFunc(maps.Values(f.worktrees), byAge) {
		switch {
		case w.pending.Everything && maxWhole == 0:
			more = true
			continue
		case w.pending.Everything:
			maxWhole--
		case len(w.pending.Paths) == 0:
			continue
		}
		w.readAt = f.updates
		due = append(due, w)
	}
	return due, more
}

// regroup sorts the worktrees into their groups, in the order of their paths.
func (f *Forecaster) regroup() map[groupKey]*group {
	groups := map[groupKey]*group{}
	for _, path := range slices.Sorted(maps.Keys(f.worktrees)) {
		w := f.worktrees[path]
		key := groupKey{scratch: w.scratch, branch: w.Target}
		if groups[key] == nil {
			groups[key] = cmp.Or(f.groups[key], &group{groupKey: key})
			groups[key].worktrees = nil
		}
		groups[key].worktrees = append(groups[key].worktrees, w)
	}
	f.groups = groups
	return groups
}

// withTimeout ends a read or a merge that hangs in a filter or a merge driver.
func withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Minute, errors.New("it did not finish in a minute"))
}

// inParallel calls do for each item, as many at a time as is worthwhile, and waits for all.
func inParallel[T any](items []T, do func(T)) {
	var calls errgroup.Group
	calls.SetLimit(min(runtime.NumCPU(), 8))
	for _, item := range items {
		calls.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = calls.Wait() // None fails.
}
