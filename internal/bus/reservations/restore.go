package reservations

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/ids"
	"github.com/agentcoord/coord/internal/store"
)

// Restore replaces a store's reservations and strictness with the copy's, and returns
// how many reservations it has stored. One whose time is up is renewed if its holder is
// present, and is otherwise left out. Restore records no event, since the bus that was
// copied has them.
func (c Copy) Restore(tx *store.Tx, findHolder func(name string) (*identity.Agent, error)) (int, error) {
	if err := tx.Exec(`DELETE FROM reservations WHERE ws = $1`); err != nil {
		return 0, err
	}
	if err := setStrict(tx, c.State.GetStrict()); err != nil {
		return 0, err
	}

	count := 0
	for _, copied := range c.State.GetReservations() {
		holder, err := findHolder(copied.GetReservation().GetHolder())
		if err != nil {
			return 0, err
		}
		r := reservation{
			Reservation: proto.CloneOf(copied.GetReservation()),
			holderID:    holder.ID,
			purpose:     purpose{traceID: ids.New()},
			ttlMs:       cmp.Or(copied.GetTtlMs(), defaultTTL.Milliseconds()),
			ignoreCase:  copied.GetIgnoreCase(),
		}
		if r.GetExpiresAt() <= tx.Now() {
			if !holder.Present(tx.Now()) {
				continue
			}
			r.ExpiresAt = tx.Now() + max(r.ttlMs, minGracePeriod.Milliseconds())
		}

		r.Seq = tx.NextSeq()
		if err := r.insert(tx); err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}
