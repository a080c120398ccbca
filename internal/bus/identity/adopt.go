package identity

// The functions of this file store what has already happened on another bus. They
// record no event, so that a later merge with that bus finds nothing done twice.

import (
	"cmp"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Adopt returns the agent that another bus knows by a name and an id, which may be
// empty. An agent that is new here keeps that id. One that was renamed on the
// other bus is renamed here too, unless the new name is in use.
func (r *Registry) Adopt(tx *store.Tx, id, name string) (*Agent, error) {
	byID, err := ByID(tx, id)
	if err != nil {
		return nil, err
	}
	byName, err := ByName(tx, name)
	if err != nil {
		return nil, err
	}
	switch {
	case byID == nil && byName == nil:
		return r.create(tx, &Agent{ID: id, Name: name})
	case byID == nil:
		return byName, nil
	case byID.Name != name && !byName.HasReader():
		return byID, r.Rename(tx, byID, name)
	default:
		return byID, nil
	}
}

// RestoreAgent puts an agent on the roster with the role and project that it had on
// another bus, and binds it to the session of a caller that still runs.
func RestoreAgent(tx *store.Tx, a *Agent, c *coordv1.Caller) error {
	if c.GetSession() != "" {
		s, err := openSession(tx, c)
		if err != nil {
			return err
		}
		if err := bindSession(tx, s, a); err != nil {
			return err
		}
	}
	a.RegisteredAt = cmp.Or(a.RegisteredAt, tx.Now())
	tx.Notify(QueuesTopic(a.ID))
	err := tx.Exec(`UPDATE agents SET registered_at = $3, role = $4, project = $5, provisional = $6
		WHERE ws = $1 AND id = $2`, a.ID, a.RegisteredAt, a.Role, a.Project, a.Provisional)
	if err != nil {
		return err
	}
	return markSeen(tx, a, c.GetOrigin())
}
