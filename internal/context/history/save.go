package history

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// batchBytes bounds the content in one write, and with it both the memory that a
// save needs and how long other writers wait.
const batchBytes = 4 << 20

// ContentFunc returns the bytes that have a content hash, and whether it has them.
type ContentFunc func(hash string) ([]byte, bool)

// Save makes snap the checkout's latest version, and fills in its version, time and
// summary. If the latest version has the same hashes, Save takes the three from that
// and makes no version.
//
// It asks content for the blobs that are new to the checkout. One that content lacks
// is known by its hash alone.
func (h *History) Save(ctx context.Context, checkout string, snap *coordv1.Snapshot, content ContentFunc) error {
	previous, err := h.readLatest(ctx, checkout, snap)
	if err != nil {
		return err
	}
	if sameHashes(previous.snap, snap) {
		snap.Version = previous.snap.Version
		snap.CreatedAt = previous.snap.CreatedAt
		snap.Summary = previous.snap.Summary
		return h.noteReach(ctx, checkout, previous.snap, snap)
	}
	snap.Version = previous.snap.Version + 1
	snap.Summary = summarize(previous.snap, snap)

	rows, blobs, err := encodeResources(snap)
	if err != nil {
		return err
	}
	lastBatch, err := h.saveFullBatches(ctx, checkout, previous.blobs, blobs, content)
	if err != nil {
		return err
	}

	return h.ws.Write(ctx, func(tx *store.Tx) error {
		if err := putHead(tx, checkout, snap); err != nil {
			return err
		}
		if err := putBlobs(tx, checkout, lastBatch); err != nil {
			return err
		}
		if err := putRows(tx, checkout, snap.Version, previous.digests, rows); err != nil {
			return err
		}
		if err := endRefs(tx, checkout, snap.Version, previous.blobs, blobs); err != nil {
			return err
		}
		return prune(tx, checkout, snap.Version-h.depth+1)
	})
}

// latestVersion is what is stored of a checkout before a save.
type latestVersion struct {
	// snap is empty, with the version 0, if the checkout has none.
	snap *coordv1.Snapshot
	// digests has the hashes of its encoded resources, and blobs those of their content.
	digests map[string]bool
	blobs   map[string]bool
}

// readLatest reads a checkout's latest version. If that has the hashes of next, it
// reads only the head, since nothing will be saved.
func (h *History) readLatest(ctx context.Context, checkout string, next *coordv1.Snapshot) (latestVersion, error) {
	const current = ` WHERE ws = $1 AND checkout = $2 AND died = 0`
	latest := latestVersion{snap: &coordv1.Snapshot{}}
	err := h.ws.Read(ctx, func(q store.Querier) error {
		heads, err := listHeads(q, checkout, 1)
		if err != nil || len(heads) == 0 {
			return err
		}
		latest.snap = heads[0]
		if sameHashes(latest.snap, next) {
			return nil
		}

		latest.digests, err = collectSet(q.Query(`SELECT digest FROM context_rows`+current, checkout))
		if err != nil {
			return err
		}
		latest.blobs, err = collectSet(q.Query(`SELECT hash FROM context_refs`+current, checkout))
		if err != nil {
			return err
		}
		latest.snap, err = loadVersion(q, checkout, latest.snap.Version)
		return err
	})
	return latest, err
}

func sameHashes(a, b *coordv1.Snapshot) bool {
	return a.AggregateHash == b.AggregateHash && a.WorkspaceHash == b.WorkspaceHash
}

// summarize says in a line what has changed from one version to the next.
func summarize(previous, next *coordv1.Snapshot) string {
	if previous.Version == 0 {
		return "first snapshot"
	}
	changes := diff.Between(previous.Resources, next.Resources, diff.Options{Settings: true})
	if _, incoming := snapshot.SplitIncoming(previous.Resources); len(changes) == 0 && len(incoming) > 0 {
		return "synced with " + incoming[0].GetIncoming().GetBranch()
	}
	return cmp.Or(diff.Summary(changes), unsharedChange)
}

// encodeResources returns a snapshot's encoded resources by their digests, and the
// hashes of the blobs that they refer to.
func encodeResources(snap *coordv1.Snapshot) (rows map[string][]byte, blobs map[string]bool, _ error) {
	rows = map[string][]byte{}
	blobs = map[string]bool{}
	for _, r := range snap.Resources {
		data, err := proto.MarshalOptions{Deterministic: true}.Marshal(r)
		if err != nil {
			return nil, nil, errcode.Invalid.Errorf("resource %q: %w", r.Id, err)
		}
		rows[snapshot.HashContent(data)] = data
		for _, hash := range snapshot.BlobHashes(r) {
			blobs[hash] = true
		}
	}
	return rows, blobs, nil
}

// saveFullBatches gathers the blobs that are in next and not in previous, and stores each
// batch that fills up. It returns the rest, so that a small change takes only one write.
func (h *History) saveFullBatches(
	ctx context.Context, checkout string, previous, next map[string]bool, content ContentFunc,
) (rest map[string][]byte, _ error) {
	batch := map[string][]byte{}
	size := 0
	for hash := range next {
		if previous[hash] {
			continue
		}
		batch[hash] = nil
		if data, ok := content(hash); ok {
			batch[hash] = append([]byte{}, data...) // It is not nil even for an empty file.
			size += len(data)
		}
		if size < batchBytes {
			continue
		}

		if err := h.ws.Write(ctx, func(tx *store.Tx) error { return putBlobs(tx, checkout, batch) }); err != nil {
			return nil, err
		}
		batch = map[string][]byte{}
		size = 0
	}
	return batch, nil
}

// putHead stores a snapshot without its resources, and sets its time. It fails unless
// the snapshot directly follows the latest version.
func putHead(tx *store.Tx, checkout string, snap *coordv1.Snapshot) error {
	const query = `SELECT COALESCE(MAX(version), 0) FROM context_snapshots WHERE ws = $1 AND checkout = $2`
	latest, err := store.Value[int64](tx.Row(query, checkout))
	if err != nil {
		return err
	}
	if latest != snap.Version-1 {
		return errcode.Conflict.Errorf("another snapshot of this checkout was saved at the same time; try again")
	}

	snap.CreatedAt = tx.Now()
	return insertHead(tx, checkout, snap)
}

func insertHead(tx *store.Tx, checkout string, snap *coordv1.Snapshot) error {
	head, err := proto.Marshal(snapshot.WithoutResources(snap))
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO context_snapshots (ws, checkout, version, aggregate_hash, workspace_hash, head)
		VALUES ($1, $2, $3, $4, $5, $6)`, checkout, snap.Version, snap.AggregateHash, snap.WorkspaceHash, head)
}

// putRows ends the rows that a new version no longer has, and adds those that are new in it.
func putRows(tx *store.Tx, checkout string, version int64, previous map[string]bool, next map[string][]byte) error {
	for digest := range previous {
		if next[digest] != nil {
			continue
		}
		err := tx.Exec(`UPDATE context_rows SET died = $3
			WHERE ws = $1 AND checkout = $2 AND digest = $4 AND died = 0`, checkout, version, digest)
		if err != nil {
			return err
		}
	}

	for digest, data := range next {
		if previous[digest] {
			continue
		}
		err := tx.Exec(`INSERT INTO context_rows (ws, checkout, digest, born, died, resource)
			VALUES ($1, $2, $3, $4, 0, $5)`, checkout, digest, version, data)
		if err != nil {
			return err
		}
	}
	return nil
}

// endRefs ends the references to the blobs that a new version no longer has.
func endRefs(tx *store.Tx, checkout string, version int64, previous, next map[string]bool) error {
	for hash := range previous {
		if next[hash] {
			continue
		}
		err := tx.Exec(`UPDATE context_refs SET died = $3
			WHERE ws = $1 AND checkout = $2 AND hash = $4`, checkout, version, hash)
		if err != nil {
			return err
		}
	}
	return nil
}
