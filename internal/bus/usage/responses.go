package usage

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/rows"
)

// A Response is what one response of a model has used.
type Response struct {
	Counts

	Digest  string
	At      int64
	Account string
	TaskID  string
	Editor  string
	Model   string
	// StoredAt is when a bus last learnt something of it.
	StoredAt int64

	// replaces says that its counts stand even if the stored ones are larger.
	replaces bool
}

// ResponseOf returns the response in a row of usage_responses.
func ResponseOf(r rows.Row) Response {
	return Response{
		Digest:   r.Text("digest"),
		At:       r.Int("at"),
		Account:  r.Text("account"),
		TaskID:   r.Text("task_id"),
		Editor:   r.Text("editor"),
		Model:    r.Text("model"),
		StoredAt: r.Int("stored_at"),
		Counts: Counts{
			Input:       r.Int("input"),
			Output:      r.Int("output"),
			CacheRead:   r.Int("cache_read"),
			CacheWrite:  r.Int("cache_write"),
			Nanodollars: r.Int("nanodollars"),
		},
	}
}

// digestOf returns a short text that stands for an id of any length.
func digestOf(id string) string {
	const length = 12
	hash := sha256.Sum256([]byte(id))
	return base64.RawURLEncoding.EncodeToString(hash[:length])
}

// Responses is a batch of them. It is also a step of a job, so the names of their fields are stored.
type Responses []Response

// Kind implements [jobs.Step].
func (Responses) Kind() string { return "usage.responses" }

// Apply stores the responses that are new, and corrects the counts of those that have changed.
func (batch Responses) Apply(tx *store.Tx) error {
	known, err := batch.loadStored(tx)
	if err != nil {
		return err
	}

	changes := hourSums{}
	for _, r := range batch {
		stored, exists := known[r.Digest]
		switch {
		case !exists:
			err = r.insert(tx)
		case r.supersedes(stored):
			changes.add(stored, -1)
			r = stored.correctedTo(r)
			err = r.update(tx)
		default:
			continue
		}
		if err != nil {
			return err
		}
		changes.add(r, 1)
		known[r.Digest] = r
	}
	return changes.save(tx)
}

// News returns the responses of the batch that [Responses.Apply] would not pass over.
func (batch Responses) News(q store.Querier) (Responses, error) {
	known, err := batch.loadStored(q)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(batch), func(r Response) bool {
		stored, exists := known[r.Digest]
		return exists && !r.supersedes(stored)
	}), nil
}

// loadStored returns what the store has of the batch, by digest.
func (batch Responses) loadStored(q store.Querier) (map[string]Response, error) {
	digests := make(store.List[string], len(batch))
	for i, r := range batch {
		digests[i] = r.Digest
	}
	table := indexed(q, "usage_responses", "usage_responses_by_digest")
	found := q.Query(`SELECT digest, at, account, task_id, editor, model, `+countColumns+`
		FROM `+table+` WHERE ws = $1 AND digest `+digests.In(q, "$2"), digests.Arg(q))

	known := make(map[string]Response, len(batch))
	for row, err := range found {
		if err != nil {
			return nil, err
		}
		var r Response
		fields := []any{&r.Digest, &r.At, &r.Account, &r.TaskID, &r.Editor, &r.Model}
		if err := row.Scan(append(fields, r.fields()...)...); err != nil {
			return nil, err
		}
		known[r.Digest] = r
	}
	return known, nil
}

// supersedes reports whether r has other counts than an earlier reading, and those are to stand.
func (r Response) supersedes(earlier Response) bool {
	return r.exceeds(earlier.Counts) || r.replaces && r.Counts != earlier.Counts
}

// correctedTo returns the response with the counts of a later reading. Its agent, time and task stay.
func (r Response) correctedTo(later Response) Response {
	r.Counts = later.Counts
	r.StoredAt = later.StoredAt
	return r
}

func (r Response) insert(tx *store.Tx) error {
	return tx.Exec(`INSERT INTO usage_responses (ws, at, digest, account, task_id, editor, model, `+countColumns+`, stored_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
		r.At, r.Digest, r.Account, r.TaskID, r.Editor, r.Model,
		r.Input, r.Output, r.CacheRead, r.CacheWrite, r.Nanodollars, r.StoredAt)
}

func (r Response) update(tx *store.Tx) error {
	return tx.Exec(`UPDATE usage_responses
		SET input = $4, output = $5, cache_read = $6, cache_write = $7, nanodollars = $8, stored_at = $9
		WHERE ws = $1 AND at = $2 AND digest = $3`,
		r.At, r.Digest, r.Input, r.Output, r.CacheRead, r.CacheWrite, r.Nanodollars, r.StoredAt)
}
