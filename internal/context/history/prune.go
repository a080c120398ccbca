package history

import (
	"context"
	"math"
	"slices"

	"github.com/agentcoord/coord/internal/store"
)

// ForgetAllBut forgets every checkout but these. It spares what [History.Keep] has stored.
func (h *History) ForgetAllBut(ctx context.Context, checkouts []string) error {
	return h.ws.Write(ctx, func(tx *store.Tx) error {
		rows := tx.Query(`SELECT DISTINCT checkout FROM context_snapshots WHERE ws = $1`)
		stored, err := store.Collect(rows, store.Value[string])
		if err != nil {
			return err
		}
		for _, checkout := range stored {
			if isKept(checkout) || slices.Contains(checkouts, checkout) {
				continue
			}
			if err := Forget(tx, checkout); err != nil {
				return err
			}
		}
		return nil
	})
}

// Forget deletes a checkout's history, and the blobs that no other checkout refers to.
func Forget(tx *store.Tx, checkout string) error {
	// Pruning spares what the latest version has, so first everything is marked as ended.
	if err := tx.Exec(`UPDATE context_rows SET died = 1 WHERE ws = $1 AND checkout = $2`, checkout); err != nil {
		return err
	}
	if err := tx.Exec(`UPDATE context_refs SET died = 1 WHERE ws = $1 AND checkout = $2`, checkout); err != nil {
		return err
	}
	return prune(tx, checkout, math.MaxInt64)
}

// prune deletes the versions before oldestKept, and what only they referred to.
func prune(tx *store.Tx, checkout string, oldestKept int64) error {
	const unused = `ws = $1 AND checkout = $2 AND died > 0 AND died <= $3`
	deleted := tx.Query(`DELETE FROM context_refs WHERE `+unused+` RETURNING hash`, checkout, oldestKept)
	hashes, err := store.Collect(deleted, store.Value[string])
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		if err := dropBlobIfUnused(tx, hash); err != nil {
			return err
		}
	}

	if err := tx.Exec(`DELETE FROM context_rows WHERE `+unused, checkout, oldestKept); err != nil {
		return err
	}
	return tx.Exec(`DELETE FROM context_snapshots
		WHERE ws = $1 AND checkout = $2 AND version < $3`, checkout, oldestKept)
}
