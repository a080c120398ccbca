package identity

// This file owns whom a task or a request for approval is for: one agent,
// whoever has a role, or anyone.

import (
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
)

// Queue is an address as it is stored: "@" and an agent's id, or "=" and a folded
// role. A name that nobody has yet is kept as a role, and is then also met by
// the agent that takes the name.
type Queue = string

const (
	// Anyone is the queue of work that every agent can take.
	Anyone Queue = ""
	// People is the queue of the role "human", which no agent can take up.
	People Queue = "=" + Human
)

// AgentQueue is the queue of one agent, whatever it is called later.
func AgentQueue(id string) Queue { return "@" + id }

// QueueAgentID undoes [AgentQueue]. It reports false for any other queue.
func QueueAgentID(queue Queue) (id string, ok bool) { return strings.CutPrefix(queue, "@") }

// OwnQueues returns the queues of what was sent to a by name: before it had that name, or since.
func OwnQueues(a *Agent) []Queue { return []Queue{AgentQueue(a.ID), roleQueue(a.Name)} }

func roleQueue(name string) Queue { return "=" + names.Fold(name) }

// ParseQueue returns the queue that a target names, and the target as it is shown.
// An agent's name outranks a role, unless the target starts with "role:" or the
// agent is named for its own role. Both outrank a word for the person.
func ParseQueue(q store.Querier, target string) (queue Queue, shown string, err error) {
	name, onlyRole := strings.CutPrefix(strings.TrimSpace(target), "role:")
	if err := names.Check("target", name); err != nil {
		return "", "", err
	}
	if !onlyRole && roleQueue(name) != People {
		a, err := Find(q, name)
		if err != nil {
			return "", "", err
		}
		if a.HasReader() && roleQueue(a.Role) != roleQueue(name) {
			return AgentQueue(a.ID), a.Name, nil
		}
	}
	if MeansPerson(name) {
		if holders, err := RoleHolders(q, name); err != nil || len(holders) == 0 {
			return People, Human, err
		}
	}
	return roleQueue(name), name, nil
}

// QueuesNamed returns every queue that a target may have stood for, then or now.
func QueuesNamed(q store.Querier, target string) ([]Queue, error) {
	name, onlyRole := strings.CutPrefix(strings.TrimSpace(target), "role:")
	a, err := Find(q, name)
	if err != nil {
		return nil, err
	}
	queues := []Queue{roleQueue(name)}
	if a != nil && !onlyRole {
		queues = append(queues, AgentQueue(a.ID))
	}
	if MeansPerson(name) && roleQueue(name) != People {
		queues = append(queues, People)
	}
	return queues, nil
}

// QueuesTopic is notified when the result of [QueuesOf] may have changed for an agent.
func QueuesTopic(agentID string) string { return "queues of " + agentID }

// QueuesOf returns the queues that are a's to serve, apart from [Anyone].
func QueuesOf(a *Agent) []Queue {
	queues := []Queue{AgentQueue(a.ID)}
	if a.Person {
		queues = append(queues, People)
	}
	for _, name := range []string{a.Name, a.Role} {
		queue := roleQueue(name)
		if name != "" && queue != People && !slices.Contains(queues, queue) {
			queues = append(queues, queue)
		}
	}
	return queues
}

// QueueReaders returns those who serve a queue. [Anyone] has none in particular.
func QueueReaders(q store.Querier, queue Queue) ([]*Agent, error) {
	if id, ok := QueueAgentID(queue); ok {
		a, err := ByID(q, id)
		if a == nil || err != nil {
			return nil, err
		}
		return []*Agent{a}, nil
	}
	name, ok := strings.CutPrefix(queue, "=")
	if !ok {
		return nil, nil
	}
	readers, err := RoleHolders(q, name)
	if err != nil || queue == People {
		return readers, err
	}
	named, err := ByName(q, name)
	if err != nil {
		return nil, err
	}
	if named.HasReader() && roleQueue(named.Role) != queue {
		readers = append(readers, named)
	}
	return readers, nil
}

// DidYouMeanQueue suggests the agent or role nearest to a mistyped target, as [DidYouMean] does.
func DidYouMeanQueue(q store.Querier, target string) (string, error) {
	roster, err := Roster(q)
	if err != nil {
		return "", err
	}
	var known []string
	for _, a := range roster {
		known = append(known, a.Name)
		if a.Role != "" {
			known = append(known, a.Role)
		}
	}
	known = append(known, Human)
	return names.DidYouMean(target, known), nil
}

// QueueNameSQL is the SQL for how a row's address is shown, given its columns
// "queue" and "target": an agent goes by its present name.
const QueueNameSQL = `COALESCE(
	(SELECT a.name FROM agents a WHERE a.ws = $1 AND queue LIKE '@%' AND a.id = SUBSTR(queue, 2)),
	target)`

// QueueAgentSQL is the SQL for the id of the agent that has a row's "queue" among its
// [OwnQueues]. It is empty for a role and for anyone.
const QueueAgentSQL = `CASE WHEN queue LIKE '@%' THEN SUBSTR(queue, 2) ELSE COALESCE(
	(SELECT a.id FROM agents a WHERE a.ws = $1 AND a.folded = SUBSTR(queue, 2) AND a.registered_at <> 0),
	'') END`

// QueueAgent is [QueueAgentSQL] for a queue that is not stored yet.
func QueueAgent(q store.Querier, queue Queue) (id string, err error) {
	if id, ok := QueueAgentID(queue); ok {
		return id, nil
	}
	a, err := ByName(q, strings.TrimPrefix(queue, "="))
	if err != nil || !a.Registered() {
		return "", err
	}
	return a.ID, nil
}
