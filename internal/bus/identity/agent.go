package identity

import (
	"errors"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

// Human is the role of every person.
const Human = "human"

// Agent is a name that has acted or been written to: an agent's or a person's.
// Its times are in milliseconds since 1970.
type Agent struct {
	ID      string
	Name    string
	Role    string
	Project string

	// Person says that the name is a person's login.
	Person bool
	// Provisional says that coord made the name up. The first name that the agent
	// gives itself replaces it.
	Provisional bool
	// InFleet says that the fleet runs it, and hands it the tasks that are sent to it by name.
	InFleet bool
	// Attached says that one of its sessions is connected.
	Attached bool

	// RegisteredAt is 0 while the agent is off the roster.
	RegisteredAt int64
	// SeenAt is 0 if the agent has never acted.
	SeenAt int64
	// LeftAt is when its last session ended, or 0 if it has been seen since.
	LeftAt int64

	// Activity is the state that its editor last reported. See [Agent.State].
	Activity string
	// Client, Host and Checkout are the editor, machine and folder of its last call.
	Client   string
	Host     string
	Checkout string
}

const selectAgents = `SELECT id, name, role, project, person, provisional, registered_at, seen_at, left_at,
		EXISTS (SELECT 1 FROM sessions s WHERE s.ws = $1 AND s.agent_id = agents.id AND s.link > ''),
		activity, client, host, checkout, in_fleet
	FROM agents WHERE ws = $1 `

// scanAgent reads a row of [selectAgents]. It returns nil if there is none.
func scanAgent(row store.Row) (*Agent, error) {
	var a Agent
	err := row.Scan(&a.ID, &a.Name, &a.Role, &a.Project, &a.Person, &a.Provisional, &a.RegisteredAt,
		&a.SeenAt, &a.LeftAt, &a.Attached, &a.Activity, &a.Client, &a.Host, &a.Checkout, &a.InFleet)
	if errors.Is(err, store.ErrNoRows) {
		return nil, nil //nolint:nilnil // That there is no such agent is an answer.
	}
	return &a, err
}

// Registered reports whether a is on the roster. A nil agent is not.
func (a *Agent) Registered() bool { return a != nil && a.RegisteredAt != 0 }

// HasReader reports whether anyone reads what is sent to a.
func (a *Agent) HasReader() bool { return a != nil && (a.Registered() || a.Person || a.Attached) }

// ByID returns the agent with that id, or nil.
func ByID(q store.Querier, id string) (*Agent, error) {
	return scanAgent(store.CachedRow(q, selectAgents+`AND id = $2`, id))
}

// ByName returns the agent that has that name now, or nil.
func ByName(q store.Querier, name string) (*Agent, error) {
	return scanAgent(store.CachedRow(q, selectAgents+`AND folded = $2`, names.Fold(name)))
}

// Find is [ByName], but also follows a former name.
func Find(q store.Querier, name string) (*Agent, error) {
	if a, err := ByName(q, name); a != nil || err != nil {
		return a, err
	}
	const byFormerName = selectAgents + `AND id = (SELECT agent_id FROM aliases WHERE ws = $1 AND folded = $2)`
	return scanAgent(store.CachedRow(q, byFormerName, names.Fold(name)))
}

// Require is [Find] for a name that must exist.
func Require(q store.Querier, name string) (*Agent, error) {
	if a, err := Find(q, name); a != nil || err != nil {
		return a, err
	}
	hint, err := DidYouMean(q, name)
	if err != nil {
		return nil, err
	}
	return nil, errcode.NotFound.Errorf("no agent %q%s", name, hint)
}

// DidYouMean suggests the person or registered agent whose name is nearest to a mistyped
// one, as the end of an error message.
func DidYouMean(q store.Querier, name string) (string, error) {
	rows := q.Query(`SELECT name FROM agents WHERE ws = $1 AND (registered_at <> 0 OR person) ORDER BY folded`)
	known, err := store.Collect(rows, store.Value[string])
	if err != nil {
		return "", err
	}
	return names.DidYouMean(name, known), nil
}

// Roster returns the registered agents, ordered by name.
func Roster(q store.Querier) ([]*Agent, error) {
	return store.Collect(q.Query(selectAgents+`AND registered_at <> 0 ORDER BY folded`), scanAgent)
}

// RoleHolders returns those who have a role: the people for [Human], else registered agents.
func RoleHolders(q store.Querier, role string) ([]*Agent, error) {
	role = names.Fold(role)
	if role == Human {
		return store.Collect(q.Query(selectAgents+`AND person ORDER BY folded`), scanAgent)
	}
	roster, err := Roster(q)
	if err != nil {
		return nil, err
	}
	var holders []*Agent
	for _, a := range roster {
		if a.Role != "" && names.Fold(a.Role) == role {
			holders = append(holders, a)
		}
	}
	return holders, nil
}

// IDs returns the ids of all agents.
func IDs(q store.Querier) ([]string, error) {
	return store.Collect(q.Query(`SELECT id FROM agents WHERE ws = $1`), store.Value[string])
}

// IDsNamed returns the ids of the agents that have one of these folded names.
func IDsNamed(q store.Querier, folded store.List[string]) ([]string, error) {
	rows := q.Query(`SELECT id FROM agents WHERE ws = $1 AND folded `+folded.In(q, "$2"), folded.Arg(q))
	return store.Collect(rows, store.Value[string])
}
