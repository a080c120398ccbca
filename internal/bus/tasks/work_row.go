package tasks

// This file stores what a task has to do with code: its work, its check, its landing and
// its place in a chain of follow-ups. A task that has none of these has no row.

import (
	"encoding/json"
	"strings"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// workColumns are those that [workRow.fields] reads, from the table joined as w. They leave
// out what can be large.
const workColumns = `COALESCE(w.author_id, ''), COALESCE(w.author_left, FALSE),
		COALESCE(w.branch, ''), COALESCE(w.base_commit, ''), COALESCE(w.work_commit, ''),
		COALESCE(w.file_count, 0), COALESCE(w.target_branch, ''), COALESCE(w.host, ''),
		COALESCE(w.repository, ''), COALESCE(w.builds_on, ''), COALESCE(w.told_hash, ''),
		COALESCE(w.check_state, ''), COALESCE(w.check_reason, ''), COALESCE(w.check_failures, 0),
		COALESCE(w.landing_state, ''), COALESCE(w.landing_onto, ''), COALESCE(w.landing_reason, ''),
		COALESCE(w.landed, ''), COALESCE(w.follows, ''), COALESCE(w.follow_up, '')`

// isUnlanded is the condition on a row whose work changes something and has not landed.
// The index task_work_unlanded has the same.
const isUnlanded = `landed = '' AND file_count > 0`

// workRow receives the [workColumns] of a task.
type workRow struct {
	work     coordv1.Work
	buildsOn string
	check    coordv1.Check
	landing  coordv1.Landing
}

// fields returns the places to scan into. With no paths read, more_files counts them all.
func (r *workRow) fields(t *task) []any {
	return []any{
		&t.authorID, &t.authorLeft,
		&r.work.Branch, &r.work.Base, &r.work.Commit,
		&r.work.MoreFiles, &r.work.Target, &r.work.Host,
		&r.work.Repository, &r.buildsOn, &r.work.ContextHash,
		&r.check.State, &r.check.Reason, &r.check.Failures,
		&r.landing.State, &r.landing.Onto, &r.landing.Reason,
		&t.Landed, &t.Follows, &t.FollowUp,
	}
}

// attachTo gives the task those parts that it has.
func (r *workRow) attachTo(t *task) {
	if r.work.Commit != "" {
		r.work.BuildsOn = strings.Fields(r.buildsOn)
		t.Work = &r.work
	}
	if r.check.State != "" {
		t.Check = &r.check
	}
	if r.landing.State != "" {
		t.Landing = &r.landing
	}
}

// workChanges says which parts of a task's row in task_work are yet to be stored.
type workChanges struct {
	row bool
	// files and output are set only by a change that replaces them, since a task is loaded without them.
	files  bool
	output bool
}

// setWork replaces the work. A nil one removes it.
func (t *task) setWork(work *coordv1.Work, authorID string) {
	t.Work = work
	t.authorID = authorID
	t.authorLeft = false
	t.unsaved.row = true
	t.unsaved.files = true
}

// setCheck replaces the check. A nil one removes it.
func (t *task) setCheck(check *coordv1.Check) {
	if check == nil && t.Check == nil {
		return
	}
	t.Check = check
	t.unsaved.row = true
	t.unsaved.output = true
}

// setLanding replaces the state of the landing and the landed commit, of which a task has at most one.
func (t *task) setLanding(landing *coordv1.Landing, landed string) {
	t.Landing = landing
	t.Landed = landed
	t.unsaved.row = true
}

// fileCount returns how many files some work changes.
func fileCount(work *coordv1.Work) int64 {
	return int64(len(work.GetFiles())) + int64(work.GetMoreFiles())
}

// saveWork stores what has changed of the task's row in task_work.
func (t *task) saveWork(tx *store.Tx) error {
	changes := t.unsaved
	t.unsaved = workChanges{}
	if !changes.row {
		return nil
	}
	if err := t.upsertWork(tx); err != nil {
		return err
	}
	if changes.output {
		err := tx.Exec(`UPDATE task_work SET check_output = $3 WHERE ws = $1 AND task_id = $2`, t.Id, t.Check.GetOutput())
		if err != nil {
			return err
		}
	}
	if !changes.files {
		return nil
	}
	files, err := json.Marshal(append([]string{}, t.Work.GetFiles()...))
	if err != nil {
		return err
	}
	return tx.Exec(`UPDATE task_work SET files = $3 WHERE ws = $1 AND task_id = $2`, t.Id, string(files))
}

func (t *task) upsertWork(tx *store.Tx) error {
	work := t.Work
	return tx.Exec(`INSERT INTO task_work (ws, task_id, author_id, author_left,
			branch, base_commit, work_commit, file_count, target_branch,
			host, repository, builds_on, told_hash,
			check_state, check_reason, check_failures,
			landing_state, landing_onto, landing_reason,
			landed, follows, follow_up)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22)
		ON CONFLICT (ws, task_id) DO UPDATE SET author_id = $3, author_left = $4,
			branch = $5, base_commit = $6, work_commit = $7, file_count = $8, target_branch = $9,
			host = $10, repository = $11, builds_on = $12, told_hash = $13,
			check_state = $14, check_reason = $15, check_failures = $16,
			landing_state = $17, landing_onto = $18, landing_reason = $19,
			landed = $20, follows = $21, follow_up = $22`,
		t.Id, t.authorID, t.authorLeft,
		work.GetBranch(), work.GetBase(), work.GetCommit(), fileCount(work), work.GetTarget(),
		work.GetHost(), work.GetRepository(), strings.Join(work.GetBuildsOn(), " "), work.GetContextHash(),
		t.Check.GetState(), t.Check.GetReason(), int64(t.Check.GetFailures()),
		t.Landing.GetState(), t.Landing.GetOnto(), t.Landing.GetReason(),
		t.Landed, t.Follows, t.FollowUp)
}

// loadLongWork adds the paths of the work and the output of the check to a task that has been saved.
func (t *task) loadLongWork(q store.Querier) error {
	if t.Work == nil && t.Check == nil {
		return nil
	}
	var output, files string
	row := q.Row(`SELECT check_output, files FROM task_work WHERE ws = $1 AND task_id = $2`, t.Id)
	if err := row.Scan(&output, &files); err != nil {
		return err
	}
	if t.Check != nil {
		t.Check.Output = output
	}
	if t.Work == nil || len(t.Work.Files) > 0 {
		return nil
	}
	if err := json.Unmarshal([]byte(files), &t.Work.Files); err != nil {
		return err
	}
	t.Work.MoreFiles -= int32(len(t.Work.Files))
	return nil
}
