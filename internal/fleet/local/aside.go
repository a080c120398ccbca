package local

// This file keeps the tasks that an agent holds and cannot go on with.

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// An asideTask is a task that the agent cannot go on with for now.
type asideTask struct {
	ID string `json:"id"`
	// Reason completes a sentence that starts with the task, such as "is blocked".
	Reason string `json:"reason"`
}

// setAside notes that a task waits for someone else, which frees the agent for other tasks.
func (a *agent) setAside(ctx context.Context, id, reason string) error {
	aside := asideTask{ID: id, Reason: reason}
	if slices.Contains(a.record().SetAside, aside) {
		return nil
	}
	return a.update(ctx, func(r *record) {
		r.SetAside = append(r.setAsideWithout(id), aside)
		if r.Turn.TaskID == id {
			r.clearTurn()
		}
	})
}

// forgetTask drops a task that is no longer the agent's from those that are set aside.
func (a *agent) forgetTask(ctx context.Context, id string) error {
	if !a.record().hasSetAside(id) {
		return nil
	}
	return a.update(ctx, func(r *record) { r.SetAside = r.setAsideWithout(id) })
}

func (r record) hasSetAside(id string) bool {
	return slices.ContainsFunc(r.SetAside, func(aside asideTask) bool { return aside.ID == id })
}

func (r record) setAsideWithout(id string) []asideTask {
	return slices.DeleteFunc(slices.Clone(r.SetAside), func(aside asideTask) bool { return aside.ID == id })
}

// describeSetAside says what each task that is set aside waits for.
func (r record) describeSetAside() string {
	var clauses []string
	for _, aside := range r.SetAside {
		clauses = append(clauses, fmt.Sprintf("its task %.8s %s", aside.ID, aside.Reason))
	}
	return strings.Join(clauses, "; ")
}
