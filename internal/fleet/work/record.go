package work

// This file has what the table open_work stores.

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/agentcoord/coord/internal/store"
)

// A record is what this machine knows of the code of a task that is held on it.
type record struct {
	HolderID string `json:"-"`
	TaskID   string `json:"-"`

	Checkout string `json:"checkout"`
	// Target is the branch that the work was to land on when it began, if there was one.
	Target string `json:"target,omitempty"`
	// Start is the commit that the task began at. It is empty if that is not known, or if Unborn is set.
	Start string `json:"start,omitempty"`
	// Unborn says that the checkout had no commit when the task began.
	Unborn bool `json:"unborn,omitempty"`
	// Foreign are the other commits whose changes are not the task's own, such as its dependencies'.
	Foreign []string `json:"foreign,omitempty"`
	// DependsOn are the dependencies whose code has been merged or named.
	DependsOn []string `json:"depends_on,omitempty"`
	// DependencyMerge is what merging them added to the worktree, if the task began right after that.
	DependencyMerge commitRange `json:"dependency_merge,omitzero"`
	// Carried is the earlier work that the task goes on with. Unmerged says that it was left to the
	// holder to merge that.
	Carried  commitRange `json:"carried,omitzero"`
	Unmerged bool        `json:"unmerged,omitempty"`
	// LacksCarried says that there is work to go on with, but not in this repository.
	LacksCarried bool `json:"lacks_carried,omitempty"`
	// Clashes are the paths into which coord has put conflict markers.
	Clashes []string `json:"clashes,omitempty"`
	Note    string   `json:"note,omitempty"`

	// Saved is its own change as of the last save.
	Saved commitRange `json:"saved,omitzero"`
	// End is [worktreeState.End] as of when the task began or was last saved.
	End string `json:"end,omitempty"`
	// Interleaved says that other tasks' changes lie between its own in the worktree's history.
	Interleaved bool `json:"interleaved,omitempty"`

	// Completion is the latest one that was put off for the check.
	Completion completion `json:"completion,omitzero"`
}

// A completion is what a later daemon needs to finish one. The result and the note are on the bus.
type completion struct {
	Key         string `json:"key,omitempty"`
	ContextHash string `json:"context_hash,omitempty"`
	// Landed is set if the work was committed on the target itself.
	Landed string `json:"landed,omitempty"`
	// Awaited says that the holder has asked for the outcome.
	Awaited bool `json:"awaited,omitempty"`
	// Pending says that the check has yet to decide.
	Pending bool `json:"pending,omitempty"`
}

// A commitRange is the change from one commit to another, of which the first is an ancestor of the second.
type commitRange struct {
	Base   string `json:"base"`
	Commit string `json:"commit"`
}

func (s commitRange) isEmpty() bool { return s.Base == s.Commit }

// A worktreeState says how a fleet agent's worktree is shared among its tasks.
type worktreeState struct {
	// End is the commit up to which all changes belong to some task, or were there to begin with.
	End string `json:"end"`
	// Current is the task that the agent is working on, if any.
	Current string `json:"current,omitempty"`
	// Abandoned is a task that has left changes without completing, until the next task is told of it.
	Abandoned string `json:"abandoned,omitempty"`
	// Undo leads from the commit before an abandoned task's dependencies were merged to that task's last.
	Undo commitRange `json:"undo,omitzero"`
	// TargetTips are the latest tips of the target that coord has merged into the worktree.
	TargetTips []string `json:"target_tips,omitempty"`
}

const (
	selectRecords = `SELECT holder_id, task_id, record FROM open_work WHERE ws = $1 AND task_id <> '' `
	upsertRow     = `INSERT INTO open_work (ws, holder_id, task_id, record) VALUES ($1, $2, $3, $4)
		ON CONFLICT (ws, holder_id, task_id) DO UPDATE SET record = excluded.record`
)

func (s *Service) allRecords(ctx context.Context) ([]record, error) { return s.queryRecords(ctx, ``) }

func (s *Service) recordsOf(ctx context.Context, holderID string) ([]record, error) {
	return s.queryRecords(ctx, `AND holder_id = $2`, holderID)
}

// findRecord returns nil if there is none.
func (s *Service) findRecord(ctx context.Context, holderID, taskID string) (*record, error) {
	records, err := s.queryRecords(ctx, `AND holder_id = $2 AND task_id = $3`, holderID, taskID)
	if len(records) == 0 {
		return nil, err
	}
	return &records[0], err
}

func (s *Service) queryRecords(ctx context.Context, condition string, args ...any) (records []record, err error) {
	err = s.opts.Store.Read(ctx, func(q store.Querier) error {
		records, err = store.Collect(q.Query(selectRecords+condition, args...), scanRecord)
		return err
	})
	return records, err
}

func scanRecord(row store.Row) (record, error) {
	var rec record
	var text string
	if err := row.Scan(&rec.HolderID, &rec.TaskID, &text); err != nil {
		return rec, err
	}
	err := json.Unmarshal([]byte(text), &rec)
	return rec, err
}

// loadState returns the state of a member's worktree, whose End is base until a task has begun there.
func (s *Service) loadState(ctx context.Context, holderID, base string) (worktreeState, error) {
	state := worktreeState{End: base}
	err := s.opts.Store.Read(ctx, func(q store.Querier) error {
		row := q.Row(`SELECT record FROM open_work WHERE ws = $1 AND holder_id = $2 AND task_id = ''`, holderID)
		text, err := store.Value[string](row)
		if errors.Is(err, store.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		return json.Unmarshal([]byte(text), &state)
	})
	return state, err
}

// put stores records together with the state of their holder's worktree. What git has done has to be stored even
// if the caller has left.
func (h *holder) put(ctx context.Context, records ...*record) error {
	return h.opts.Store.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		for _, rec := range records {
			if err := putRow(tx, h.id, rec.TaskID, rec); err != nil {
				return err
			}
		}
		return h.putState(tx)
	})
}

// forget deletes the record of a task that the holder no longer has.
func (h *holder) forget(ctx context.Context, taskID string) error {
	if h.state.Current == taskID {
		h.state.Current = ""
	}
	return h.opts.Store.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		err := tx.Exec(`DELETE FROM open_work WHERE ws = $1 AND holder_id = $2 AND task_id = $3`, h.id, taskID)
		if err != nil {
			return err
		}
		return h.putState(tx)
	})
}

func (h *holder) putState(tx *store.Tx) error {
	if !h.isMember() {
		return nil
	}
	return putRow(tx, h.id, "", h.state)
}

func putRow(tx *store.Tx, holderID, taskID string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return tx.Exec(upsertRow, holderID, taskID, string(text))
}
