package merge

import (
	"context"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/bus/tasks"
	"github.com/agentcoord/coord/internal/store/rows"
)

// taskRows holds the rows of a task, or of an approval of no task, by table.
type taskRows map[string][]rows.Row

// loadTask returns the rows of a task or an approval.
func (s *side) loadTask(ctx context.Context, k recordKey) (taskRows, error) {
	clauses := map[string]string{"approvals": `AND id = $2`}
	if k.kind == taskRecord {
		clauses = map[string]string{
			"tasks":             `AND id = $2`,
			"task_bodies":       `AND seq = (SELECT seq FROM ` + tasks.TasksSQL + ` t WHERE id = $2)`,
			"task_work":         `AND task_id = $2`,
			"task_dependencies": `AND task_id = $2`,
			"approvals":         `AND task_id = $2 ORDER BY seq`,
		}
	}

	task := taskRows{}
	for table, clause := range clauses {
		found, err := s.allRows(ctx, s.schema[table], clause, k.name)
		if err != nil {
			return nil, err
		}
		task[table] = found
	}
	return task, nil
}

// sameAs reports whether two versions of a task agree. It ignores when things were done,
// who was told, and what follows from other tasks.
func (t taskRows) sameAs(other taskRows) bool {
	return maps.Equal(t.comparedTexts(), other.comparedTexts())
}

// comparedTexts returns a set with a text for each row, which leaves out the columns
// that [taskRows.sameAs] ignores.
func (t taskRows) comparedTexts() map[string]bool {
	ignored := []string{
		"seq", "updated_at", "claimed_at", "completed_at", "decided_at", "check_at", "expires_at",
		"untold", "told_ids", "stalled", "dependencies", "author_left",
	}
	texts := map[string]bool{}
	for table, found := range t {
		isIgnored := func(column string) bool {
			return slices.Contains(ignored, column) || table == "tasks" && column == "status"
		}
		for _, r := range found {
			columns := slices.DeleteFunc(slices.Sorted(maps.Keys(r)), isIgnored)
			texts[table+joinColumns(r, columns)] = true
		}
	}
	return texts
}

// taskChanges returns the changes that replace our rows of a task, if we have any, with
// theirs. A task or an approval that we have keeps its seq.
func (p *plan) taskChanges(ctx context.Context, t acceptedTask) ([]rows.Change, error) {
	theirs, err := p.theirs.loadTask(ctx, t.key)
	if err != nil {
		return nil, err
	}
	var ours taskRows
	if t.existsHere {
		ours, err = p.ours.loadTask(ctx, t.key)
		if err != nil {
			return nil, err
		}
	}

	var changes []rows.Change
	ourSeqByID := map[string]any{}
	for _, table := range []string{"tasks", "task_bodies", "task_work", "task_dependencies", "approvals"} {
		for _, r := range ours[table] {
			ourSeqByID[r.Text("id")] = r["seq"]
			changes = append(changes, rows.Remove(table, r.Pick(p.ours.schema[table].Key()...)))
		}
		for _, r := range theirs[table] {
			id := r.Text("id")
			if table == "task_bodies" {
				id = t.key.name // A body has no id, and shares the seq of its task.
			}
			r = p.importRow(table, r)
			if seq, known := ourSeqByID[id]; known && id != "" {
				r["seq"] = seq
			}
			changes = append(changes, rows.Add(table, r))
		}
	}
	return changes, nil
}
