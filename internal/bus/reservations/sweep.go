package reservations

import (
	"time"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
)

// A holder whose editor has gone keeps a reservation for a grace period. That is its time
// to live, within these bounds: long enough for a bridge to come back after a restart,
// and not much longer.
const (
	minGracePeriod = 5 * time.Second
	maxGracePeriod = 30 * time.Second
)

// Sweep is an operation that never ends. It renews the reservations of holders
// whose editors run, and ends the others when their time is up.
func Sweep(tx *store.Tx) error {
	if err := renewAttached(tx); err != nil {
		return err
	}
	if err := applyGracePeriod(tx); err != nil {
		return err
	}
	if err := expire(tx); err != nil {
		return err
	}

	more, err := foldKeys(tx)
	if err != nil {
		return err
	}
	if more {
		return store.Park(tx.Now()) // Other writes get their turn before the next batch.
	}

	row := tx.Row(`SELECT COALESCE(MIN(expires_at), 0) FROM reservations WHERE ws = $1`)
	nextExpiry, err := store.Value[int64](row)
	if err != nil {
		return err
	}
	return store.Park(nextExpiry, reservedTopic, identity.Topic)
}

// renewAttached extends each reservation whose time is up and whose holder has a session
// connected. It adds at least a second, so that a tiny time to live cannot keep the
// sweep busy.
func renewAttached(tx *store.Tx) error {
	const sessions = `SELECT 1 FROM ` + identity.AttachedSQL + ` s WHERE s.agent_id = reservations.agent_id`
	return tx.Exec(`UPDATE reservations SET expires_at = $2 + CASE WHEN ttl_ms < 1000 THEN 1000 ELSE ttl_ms END
		WHERE ws = $1 AND expires_at <= $2 AND EXISTS (`+sessions+`)`, tx.Now())
}

// applyGracePeriod sets the expiry of each reservation whose holder has gone to the end
// of its grace period.
func applyGracePeriod(tx *store.Tx) error {
	const graceEnd = `(SELECT left_at + CASE WHEN in_fleet THEN $4
		WHEN reservations.ttl_ms < $2 THEN $2 WHEN reservations.ttl_ms > $3 THEN $3 ELSE reservations.ttl_ms END
		FROM ` + identity.AgentsSQL + ` a WHERE id = reservations.agent_id)`
	return tx.Exec(`UPDATE reservations SET expires_at = `+graceEnd+`
		WHERE ws = $1 AND agent_id IN (SELECT id FROM `+identity.AgentsSQL+` a WHERE left_at <> 0)
		AND expires_at <> `+graceEnd,
		minGracePeriod.Milliseconds(), maxGracePeriod.Milliseconds(), identity.FleetGracePeriod.Milliseconds())
}

// expire ends the reservations whose time is up, and tells their holders.
func expire(tx *store.Tx) error {
	expired, err := queryReservations(tx, `expires_at <= $2`, tx.Now())
	if err != nil || len(expired) == 0 {
		return err
	}
	if err := deleteWithEvents(tx, expired, audit.System, "reservation.expire"); err != nil {
		return err
	}
	return tellHolders(tx, expired, "it expired, as no editor of yours was there to renew it")
}
