// Package landcheck judges a run of the fleet by the four guarantees on tasks' code. It compares
// the journal of what the person and the workers were told with the store and the repository.
//
// It imports nothing of coord, and asks only git and SQL.
package landcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Guarantee is one of the things that coord promises of tasks' code.
type Guarantee string

// These are the guarantees.
const (
	Reachable Guarantee = "completed work is reachable"
	Once      Guarantee = "work lands once"
	Green     Guarantee = "the target is never red"
	Untouched Guarantee = "the person's files are unchanged"
)

// A Violation is one breach of a guarantee.
type Violation struct {
	Guarantee Guarantee
	What      string
}

// Broken lists the guarantees that some violations breach.
func Broken(violations []Violation) (broken []Guarantee) {
	for _, v := range violations {
		broken = append(broken, v.Guarantee)
	}
	slices.Sort(broken)
	return slices.Compact(broken)
}

// A Journal is what was asked of coord, and acknowledged.
type Journal struct {
	Jobs []Job
	// Completed are the ids of the tasks for which `coord task done` has succeeded.
	Completed []string
	// Uncommitted is what [Repository.Uncommitted] gave before the run.
	Uncommitted []string
}

// A Job is a task that the person has sent.
type Job struct {
	Task string
	// After is the id of the task that it depends on, if any.
	After string
	// File is written by this task and its follow-ups alone. Each puts its own id there.
	File string
	// Obstructed says that it changes a file in which the person has uncommitted work, so it cannot land.
	Obstructed bool
}

// Judge checks a run in which the faults have stopped, and the fleet has had time for its work.
func Judge(ctx context.Context, j *Journal, tasks Tasks, repo Repository) ([]Violation, error) {
	ck := &checker{Journal: j, tasks: tasks, repo: repo}
	reachableErr := ck.checkReachable(ctx)
	onceErr := ck.checkOnce(ctx)
	greenErr := ck.checkGreen(ctx)
	if !slices.Contains(Broken(ck.violations), Green) { // Work that began on a red target may never pass.
		ck.checkAllLanded()
	}
	untouchedErr := ck.checkUntouched(ctx)
	return ck.violations, errors.Join(reachableErr, onceErr, greenErr, untouchedErr)
}

// A checker holds the input and the findings of one call of [Judge].
type checker struct {
	*Journal

	tasks      Tasks
	repo       Repository
	violations []Violation
}

func (ck *checker) violate(g Guarantee, format string, args ...any) {
	ck.violations = append(ck.violations, Violation{Guarantee: g, What: fmt.Sprintf(format, args...)})
}
