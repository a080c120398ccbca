package identity

import (
	"slices"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
)

// MeansPerson reports whether a name is one that models use for the person. An
// agent or a role that really has the name comes first.
func MeansPerson(name string) bool {
	words := []string{Human, "user", "person", "the human", "the user", "the person"}
	return slices.Contains(words, names.Fold(name))
}

// People returns the people of the bus. If none has used it yet, it adds the one
// with that login, whose mail and alerts must not wait for their first command.
func (r *Registry) People(tx *store.Tx, login string) ([]*Agent, error) {
	people, err := RoleHolders(tx, Human)
	if len(people) > 0 || login == "" || err != nil {
		return people, err
	}
	a, err := r.Ensure(tx, login)
	if err != nil {
		return nil, err
	}
	if a.SeenAt != 0 || a.HasReader() {
		return nil, nil // An agent has taken the name.
	}
	tx.Notify(Topic)
	return []*Agent{a}, markPerson(tx, a)
}

func markPerson(tx *store.Tx, a *Agent) error {
	a.Person = true
	tx.Notify(QueuesTopic(a.ID))
	return tx.Exec(`UPDATE agents SET person = TRUE WHERE ws = $1 AND id = $2`, a.ID)
}
