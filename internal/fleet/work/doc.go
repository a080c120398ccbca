// Package work ties a task to its code. It stands between a daemon's callers and the bus's tasks,
// which know the ids of commits but cannot run git.
//
// When a task is claimed, the service notes where its code begins, and puts the code that it builds
// on into a fleet agent's worktree (begin.go, base.go). When the task ends, it finds the task's own change
// (measure.go, foreign.go), keeps that alive under refs/coord/tasks/, and tells the bus (save.go). A completion
// reaches the bus only once the repository's check has passed (complete.go, complete_check.go, run.go).
//
// A fleet agent's worktree has one history for all its tasks. Its [worktreeState] says how much of that
// history has been given to a task, and whatever comes after goes to the next task that is saved.
// Any other checkout is only ever read.
//
// One lock for each holder guards its records and its worktree.
package work
