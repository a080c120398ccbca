package identity

import (
	"cmp"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"strings"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

// idLength is how many random letters an agent's id has.
const idLength = 16

// Ensure returns the agent of that name, and creates it, unregistered, if need be.
func (r *Registry) Ensure(tx *store.Tx, name string) (*Agent, error) {
	if a, err := ByName(tx, name); a != nil || err != nil {
		return a, err
	}
	return r.create(tx, &Agent{Name: name})
}

func (r *Registry) create(tx *store.Tx, a *Agent) (*Agent, error) {
	if err := Add(tx, a); err != nil {
		return nil, err
	}
	return a, r.notifyCreated(tx, a.ID)
}

// Add stores an agent under a name that is free, and gives it an id if it has none.
// It tells no [Observer]: that is left to a caller that has no registry.
func Add(tx *store.Tx, a *Agent) error {
	if err := names.Check("agent name", a.Name); err != nil {
		return err
	}
	if a.ID == "" {
		a.ID = rand.Text()[:idLength]
	}
	a.Name = strings.TrimSpace(a.Name)
	err := tx.Exec(`INSERT INTO agents (ws, id, name, folded, person, provisional) VALUES ($1, $2, $3, $4, $5, $6)`,
		a.ID, a.Name, names.Fold(a.Name), a.Person, a.Provisional)
	if err != nil {
		return err
	}
	return dropAlias(tx, a.Name)
}

// Rename gives an agent a new name, and with it whatever waited under that name.
// The old name becomes an alias. The caller has made sure that nobody is using
// the new one.
func (r *Registry) Rename(tx *store.Tx, a *Agent, name string) error {
	if err := names.Check("agent name", name); err != nil {
		return err
	}
	owner, err := presentName(tx, name)
	if err != nil {
		return err
	}
	if owner != name && owner != a.Name {
		return errcode.Exists.Errorf("'%s' is the former name of '%s', whose fleet still starts it so; choose another", name, owner)
	}
	other, err := ByName(tx, name)
	if err != nil {
		return err
	}
	if other != nil && other.ID != a.ID {
		if err := r.merge(tx, other, a); err != nil {
			return err
		}
	}

	if err := addAlias(tx, a.Name, a.ID); err != nil {
		return err
	}
	if err := dropAlias(tx, name); err != nil {
		return err
	}
	a.Name = strings.TrimSpace(name)
	a.Provisional = false
	tx.Notify(QueuesTopic(a.ID))
	return tx.Exec(`UPDATE agents SET name = $3, folded = $4, provisional = FALSE WHERE ws = $1 AND id = $2`,
		a.ID, a.Name, names.Fold(name))
}

// Merge makes one agent part of another, as a rename to its name would. It does
// nothing if either is unknown.
func (r *Registry) Merge(tx *store.Tx, fromID, intoID string) error {
	from, err := ByID(tx, fromID)
	if from == nil || err != nil {
		return err
	}
	into, err := ByID(tx, intoID)
	if into == nil || err != nil {
		return err
	}
	return r.merge(tx, from, into)
}

// merge hands all that one agent has to another, and leaves its name as an alias.
func (r *Registry) merge(tx *store.Tx, from, into *Agent) error {
	if err := r.notifyMerged(tx, from.ID, into.ID); err != nil {
		return err
	}
	if err := tx.Exec(`UPDATE sessions SET agent_id = $3 WHERE ws = $1 AND agent_id = $2`, from.ID, into.ID); err != nil {
		return err
	}
	if err := tx.Exec(`UPDATE aliases SET agent_id = $3 WHERE ws = $1 AND agent_id = $2`, from.ID, into.ID); err != nil {
		return err
	}
	if err := mergePauses(tx, from.ID, into.ID); err != nil {
		return err
	}
	if err := mergeReplies(tx, from.ID, into.ID); err != nil {
		return err
	}
	err := tx.Exec(`UPDATE agents SET activity = $3 WHERE ws = $1 AND id = $2 AND activity IN ('', 'gone')`,
		into.ID, from.Activity)
	if err != nil {
		return err
	}
	tx.Notify(QueuesTopic(from.ID))
	if err := tx.Exec(`DELETE FROM agents WHERE ws = $1 AND id = $2`, from.ID); err != nil {
		return err
	}
	return addAlias(tx, from.Name, into.ID)
}

func addAlias(tx *store.Tx, name, agentID string) error {
	return tx.Exec(`INSERT INTO aliases (ws, folded, agent_id) VALUES ($1, $2, $3)
		ON CONFLICT (ws, folded) DO UPDATE SET agent_id = excluded.agent_id`, names.Fold(name), agentID)
}

func dropAlias(tx *store.Tx, name string) error {
	return tx.Exec(`DELETE FROM aliases WHERE ws = $1 AND folded = $2`, names.Fold(name))
}

// presentName returns the name that a call under this one acts as. An agent of the fleet keeps its
// former names, since its editor and its shell are started with the one that it was created under.
func presentName(q store.Querier, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	a, err := Find(q, name)
	if a == nil || !a.InFleet || names.Fold(a.Name) == names.Fold(name) {
		return name, err
	}
	return a.Name, nil
}

// FreeName returns name, or name-2, name-3 and so on, whichever is free first.
func FreeName(q store.Querier, name string) (string, error) {
	candidate := name
	for n := 2; ; n++ {
		if a, err := Find(q, candidate); a == nil || err != nil {
			return candidate, err
		}
		candidate = fmt.Sprintf("%s-%d", name, n)
	}
}

// MakeProvisional lets the first name that an agent claims replace its present one.
func MakeProvisional(tx *store.Tx, a *Agent) error {
	a.Provisional = true
	return tx.Exec(`UPDATE agents SET provisional = TRUE WHERE ws = $1 AND id = $2`, a.ID)
}

const animals = "badger bison crane dingo egret falcon ferret finch gecko heron ibis jackal koala lemur lynx magpie " +
	"marten moose newt ocelot orca otter panda puffin quail raven robin seal stoat swift tapir tern vole walrus wren yak"

// createProvisional creates an agent whose name is easy to say, such as "claude-otter".
func (r *Registry) createProvisional(tx *store.Tx, client string) (*Agent, error) {
	words := strings.Fields(animals)
	animal := words[mathrand.N(len(words))] //nolint:gosec // The name is no secret.
	name, err := FreeName(tx, cmp.Or(client, "agent")+"-"+animal)
	if err != nil {
		return nil, err
	}
	return r.create(tx, &Agent{Name: name, Provisional: true})
}
