package approvals

import (
	"errors"

	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/internal/store"
)

// Sweep is an operation that never ends: it acts as deadlines pass and approvers arrive.
func (s *Service) Sweep(tx *store.Tx) error {
	if err := errors.Join(s.Expire(tx), greet(tx)); err != nil {
		return err
	}
	next, err := store.Value[int64](tx.Row(`SELECT COALESCE(MIN(expires_at), 0) FROM approvals WHERE ws = $1 AND status = 'pending'`))
	if err != nil {
		return err
	}
	return store.Park(next, topic, identity.Topic)
}

// Expire settles the requests that are past their deadline.
func (s *Service) Expire(tx *store.Tx) error {
	requests, err := where(tx, `AND status = 'pending' AND expires_at <= $2`, tx.Now())
	for _, r := range requests {
		err = errors.Join(err, s.conclude(tx, r, nil, expired, ""))
	}
	return err
}

// greet tells approvers who have arrived of the requests that waited for them.
func greet(tx *store.Tx) error {
	requests, err := where(tx, `AND status = 'pending' AND untold`)
	for _, r := range requests {
		before := r.toldIDs
		if err = errors.Join(err, r.announce(tx, nil)); !r.untold || r.toldIDs != before {
			err = errors.Join(err, tx.Exec(`UPDATE approvals SET untold = $3, told_ids = $4 WHERE ws = $1 AND seq = $2`, r.seq, r.untold, r.toldIDs))
		}
	}
	return err
}

// Forget deletes the requests that were settled before cutoff, unless their task is still kept.
func Forget(tx *store.Tx, cutoff int64) error {
	return tx.Exec(`DELETE FROM approvals WHERE ws = $1 AND status <> 'pending' AND decided_at <= $2
		AND task_id NOT IN (SELECT id FROM tasks WHERE ws = $1)`, cutoff)
}
