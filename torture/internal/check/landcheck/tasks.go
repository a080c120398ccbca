package landcheck

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// maxFollowUps is how often coord sends one task's work back.
const maxFollowUps = 3

// A Task is what the store holds of one.
type Task struct {
	ID, Status string
	IsHeld     bool
	// Work is the commit of its work, and BuildsOn has the ids of the tasks whose work is below that.
	Work, BuildsOn string
	Check          string
	CheckReason    string
	CheckFailures  int
	Landing        string
	LandingReason  string
	Landed         string
	FollowUp       string
}

func (t Task) String() string {
	return fmt.Sprintf("%.8s (%s; check %q %s; landing %q %s)",
		t.ID, t.Status, t.Check, t.CheckReason, t.Landing, t.LandingReason)
}

// Tasks are the tasks of a workspace, by their ids.
type Tasks map[string]Task

// LoadTasks reads a SQLite or PostgreSQL database.
func LoadTasks(ctx context.Context, db *sql.DB) (Tasks, error) {
	rows, err := db.QueryContext(ctx, `
		SELECT t.id, t.status, t.holder_id <> '', COALESCE(w.work_commit, ''), COALESCE(w.builds_on, ''),
			COALESCE(w.check_state, ''), COALESCE(w.check_reason, ''), COALESCE(w.check_failures, 0),
			COALESCE(w.landing_state, ''), COALESCE(w.landing_reason, ''), COALESCE(w.landed, ''),
			COALESCE(w.follow_up, '')
		FROM tasks t LEFT JOIN task_work w ON w.ws = t.ws AND w.task_id = t.id`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	tasks := Tasks{}
	for rows.Next() {
		var t Task
		err := rows.Scan(&t.ID, &t.Status, &t.IsHeld, &t.Work, &t.BuildsOn, &t.Check, &t.CheckReason,
			&t.CheckFailures, &t.Landing, &t.LandingReason, &t.Landed, &t.FollowUp)
		if err != nil {
			return nil, err
		}
		tasks[t.ID] = t
	}
	return tasks, rows.Err()
}

// Chain returns a task and then its follow-ups. The first has only its id if it is not stored.
func (tasks Tasks) Chain(id string) []Task {
	var chain []Task
	for id != "" {
		t := tasks[id]
		t.ID = id
		chain = append(chain, t)
		id = t.FollowUp
	}
	return chain
}

// Outstanding returns the jobs that have yet to complete, or that can land and have not.
//
// Work cannot land if the person's files are in its way, if it has used up its follow-ups, or if it
// builds on such work.
func (tasks Tasks) Outstanding(jobs []Job) []Job {
	stuck := map[string]bool{}
	isStuck := func(id string) bool { return stuck[id] }
	// A job can build on one that was sent after it, so this goes on until it finds no more.
	for found := -1; found < len(stuck); {
		found = len(stuck)
		for _, j := range jobs {
			chain := tasks.Chain(j.Task)
			last := chain[len(chain)-1]
			isGivenUp := len(chain) > maxFollowUps && last.Landing == "waiting"
			isBehind := isStuck(j.After) || slices.ContainsFunc(strings.Fields(chain[0].BuildsOn), isStuck)
			if last.Status != "completed" || last.Landed != "" || (!j.Obstructed && !isGivenUp && !isBehind) {
				continue
			}
			for _, t := range chain {
				stuck[t.ID] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool { return stuck[j.Task] || tasks[j.Task].Landed != "" })
}
