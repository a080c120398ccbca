package instructions

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A record is what is stored of one author or member. It outlives the agent's baseline, which goes with
// its editor. Its maps go from the id of an instruction file to a content hash, which is empty for no file.
type record struct {
	// Client is the agent's editor, if that is known, and LaunchDir where in the checkout that started.
	Client    string `json:"client,omitempty"`
	LaunchDir string `json:"launch_dir,omitempty"`
	// FirstTip is the commit that a member's target was at when it joined the fleet.
	FirstTip string `json:"first_tip,omitempty"`

	// SeenContext is the hash of the snapshot that it last looked at, and Seen has the instructions in that.
	SeenContext string            `json:"seen_context,omitempty"`
	Seen        map[string]string `json:"seen,omitempty"`
	// Shown has the changes that held its work, and that it was shown beside a snapshot which lacked them.
	Shown map[string]string `json:"shown,omitempty"`
	// Missed has the changes that reached the target while it worked on a task, until it has seen them.
	// A sync puts them in the base of that work, and they must hold it all the same.
	Missed map[string]string `json:"missed,omitempty"`
}

// setEditor takes the editor from a baseline, which may be nil.
func (r *record) setEditor(b *coordv1.Baseline) {
	if b.GetClient() != "" {
		r.Client = b.GetClient()
		r.LaunchDir = launchDirOf(b)
	}
}

// hasSeen reports whether the agent has looked at this state of an instruction file.
func (r *record) hasSeen(id, hash string) bool {
	if shown, ok := r.Shown[id]; ok && shown == hash {
		return true
	}
	return r.SeenContext != "" && r.Seen[id] == hash
}

func readRecord(ctx context.Context, ws *store.Workspace, agentID string) (r record, exists bool, err error) {
	err = ws.Read(ctx, func(q store.Querier) (err error) {
		r, exists, err = selectRecord(q, agentID)
		return err
	})
	return r, exists, err
}

func selectRecord(q store.Querier, agentID string) (_ record, exists bool, _ error) {
	r := record{Shown: map[string]string{}, Missed: map[string]string{}}
	row := q.Row(`SELECT record FROM instructions_seen WHERE ws = $1 AND agent_id = $2`, agentID)
	text, err := store.Value[string](row)
	if errors.Is(err, store.ErrNoRows) {
		return r, false, nil
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &r)
	}
	return r, err == nil, err
}

// isChangedBy applies change to r, and reports whether that has made a difference.
func (r *record) isChangedBy(change func(*record)) bool {
	before := *r
	before.Seen = maps.Clone(r.Seen)
	before.Shown = maps.Clone(r.Shown)
	before.Missed = maps.Clone(r.Missed)
	change(r)
	return !reflect.DeepEqual(*r, before)
}

// updateRecord stores what change makes of an agent's record, and makes one if there is none.
// Most calls change nothing, and those wait for no write. So change may be called twice.
func updateRecord(ctx context.Context, ws *store.Workspace, agentID string, change func(*record)) error {
	stored, exists, err := readRecord(ctx, ws, agentID)
	if err != nil || exists && !stored.isChangedBy(change) {
		return err
	}

	return ws.Write(ctx, func(tx *store.Tx) error {
		r, _, err := selectRecord(tx, agentID)
		if err != nil {
			return err
		}
		change(&r)
		text, err := json.Marshal(r)
		if err != nil {
			return err
		}
		return tx.Exec(`INSERT INTO instructions_seen (ws, agent_id, record) VALUES ($1, $2, $3)
			ON CONFLICT (ws, agent_id) DO UPDATE SET record = excluded.record`, agentID, string(text))
	})
}
