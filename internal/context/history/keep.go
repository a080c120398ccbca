package history

import (
	"context"
	"strings"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// keptPrefix and an aggregate hash name the place of a kept snapshot. That is stored as the only
// version of a checkout of this name, so it is found, backed up and given its content like any other.
const keptPrefix = "kept:"

func isKept(checkout string) bool { return strings.HasPrefix(checkout, keptPrefix) }

// Keep makes [History.Load] find a snapshot by its hash for good, whatever becomes of its checkout.
// The content of its files has to be stored already.
func (h *History) Keep(ctx context.Context, snap *coordv1.Snapshot) error {
	name := keptPrefix + snap.AggregateHash
	var exists bool
	err := h.ws.Read(ctx, func(q store.Querier) (err error) {
		exists, err = Exists(q, name)
		return err
	})
	if exists || err != nil {
		return err
	}

	rows, blobs, err := encodeResources(snap)
	if err != nil {
		return err
	}
	withoutContent := map[string][]byte{}
	for hash := range blobs {
		withoutContent[hash] = nil
	}
	return h.ws.Write(ctx, func(tx *store.Tx) error {
		if exists, err := Exists(tx, name); exists || err != nil {
			return err
		}
		if err := insertHead(tx, name, snap); err != nil {
			return err
		}
		if err := putBlobs(tx, name, withoutContent); err != nil {
			return err
		}
		return putRows(tx, name, snap.Version, nil, rows)
	})
}
