package landing

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A record is what is stored of an entry, as JSON in the table landings.
type record struct {
	// ID is that of the first task of a chain. For work that belongs to no task, it is that of its commit.
	ID string `json:"id"`
	// Position orders the queue.
	Position int64  `json:"position"`
	Title    string `json:"title"`
	Author   string `json:"author"`
	AuthorID string `json:"author_id,omitempty"`
	// Rest is set for work that belongs to no task.
	Rest *coordv1.Work `json:"rest,omitempty"`

	Repository string `json:"repository"`
	Onto       string `json:"onto"`
	// After are the ids of the entries that have to land first.
	After []string `json:"after,omitempty"`
	Force bool     `json:"force,omitempty"`
	// OwnGitSettings says that the variables of whoever asked give git another identity or config
	// than the daemon's do.
	OwnGitSettings bool `json:"own_git_settings,omitempty"`

	// PersonAskedFor is the commit that the work had when the person last asked to land it.
	PersonAskedFor string `json:"person_asked_for,omitempty"`
	// OnlyCommit is the work that an agent asked to land. No other lands in its place.
	OnlyCommit string `json:"only_commit,omitempty"`
	// ApprovalID is that agent's request, until the person has approved it.
	ApprovalID string `json:"approval_id,omitempty"`

	// Candidate is stored before any file or ref changes.
	Candidate *candidate `json:"candidate,omitempty"`
	// GivenUp says why it is not tried again until someone asks.
	GivenUp string `json:"given_up,omitempty"`
	// Canceled says why it was taken out of the queue. It is stored until the bus knows.
	Canceled string `json:"canceled,omitempty"`
}

// A candidate is a commit that has passed the check, and that the target is to move to.
type candidate struct {
	Commit string `json:"commit"`
	// Tip is its parent. If the target has moved elsewhere, the candidate is of no use.
	Tip string `json:"tip"`
	// Work is the commit of the work that it holds, and TaskID the task that has that work.
	Work   string `json:"work"`
	TaskID string `json:"task_id,omitempty"`
	// Settings is a hash of the table [land] that it was checked under.
	Settings string `json:"settings"`
	// Filtered says that git has a filter whose failure would end a checkout halfway.
	Filtered bool `json:"filtered,omitempty"`
}

// taskID is empty for work that belongs to no task.
func (r record) taskID() string {
	if r.Rest != nil {
		return ""
	}
	return r.ID
}

// label names the work in a sentence.
func (r record) label() string {
	if r.Rest != nil {
		return "the branch of " + r.Author
	}
	return "task " + short(r.ID)
}

// handle is what `coord land` takes for the work.
func (r record) handle() string { return cmp.Or(short(r.taskID()), r.Author) }

// short abbreviates the id of a task or a commit.
func short(id string) string { return id[:min(len(id), 8)] }

// loadRecords returns the queue in its order.
func loadRecords(ctx context.Context, ws *store.Workspace) (records []record, err error) {
	err = ws.Read(ctx, func(q store.Querier) error {
		records, err = store.Collect(q.Query(`SELECT record FROM landings WHERE ws = $1`), store.JSONValue[record])
		return err
	})
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.Position, b.Position) })
	return records, err
}

// saveRecords stores all the records or none. It does so even if ctx ends, so that the
// caller knows which.
func saveRecords(ctx context.Context, ws *store.Workspace, records ...record) error {
	return ws.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		for _, r := range records {
			text, err := json.Marshal(r)
			if err != nil {
				return err
			}
			err = tx.Exec(`INSERT INTO landings (ws, id, record) VALUES ($1, $2, $3)
				ON CONFLICT (ws, id) DO UPDATE SET record = excluded.record`, r.ID, string(text))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func deleteRecord(ctx context.Context, ws *store.Workspace, id string) error {
	return ws.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		return tx.Exec(`DELETE FROM landings WHERE ws = $1 AND id = $2`, id)
	})
}
