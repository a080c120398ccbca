package tasks

import (
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Service serves the tasks of one workspace.
type Service struct {
	ws     *store.Workspace
	agents *identity.Registry
}

var _ coordv1.DRPCTaskServiceServer = (*Service)(nil)

// New returns the service of ws.
func New(ws *store.Workspace, agents *identity.Registry) *Service {
	ws.RegisterDeadline("tasks", "check_at")
	agents.Observe(identity.Observer{
		Merged:   mergeAgents,
		Detached: recheckSessionLeases,
		Left:     revokeClaimsOnLeave,
	})
	return &Service{ws: ws, agents: agents}
}

// mergeAgents moves the tasks of one agent to another, when the two turn out to be the same.
func mergeAgents(tx *store.Tx, fromID, intoID string) error {
	for _, statement := range []string{
		`UPDATE tasks SET source_id = $3 WHERE ws = $1 AND source_id = $2`,
		`UPDATE tasks SET holder_id = $3 WHERE ws = $1 AND holder_id = $2`,
		`UPDATE tasks SET former_id = $3 WHERE ws = $1 AND former_id = $2`,
		`UPDATE task_work SET author_id = $3 WHERE ws = $1 AND author_id = $2`,
	} {
		if err := tx.Exec(statement, fromID, intoID); err != nil {
			return err
		}
	}
	if err := mergeHolds(tx, fromID, intoID); err != nil {
		return err
	}

	fromQueue := identity.AgentQueue(fromID)
	intoQueue := identity.AgentQueue(intoID)
	if err := tx.Exec(`UPDATE tasks SET queue = $3 WHERE ws = $1 AND queue = $2`, fromQueue, intoQueue); err != nil {
		return err
	}
	tx.Notify(readyTopic(intoQueue), agentTopic(fromID), agentTopic(intoID))
	return recheckLeases(tx, intoID)
}

// leaseTopic is notified when a task gets a new time at which to check its holder.
const leaseTopic = "task leases"

// taskTopic is notified when one task changes.
func taskTopic(id string) string { return "task " + id }

// readyTopic is notified when a queue gets a task that can be claimed.
func readyTopic(queue identity.Queue) string { return "ready " + queue }

// agentTopic is notified when a task changes that an agent holds, or that is pending in its own queue.
func agentTopic(agentID string) string { return "tasks of " + agentID }

// namedQueuesTopic is notified when a pending task changes that waits for a name or a role.
// They share one topic, since an agent can change its name while it is watched.
const namedQueuesTopic = "tasks of names"

// anyoneTopic is notified when a pending task changes that is for anyone.
const anyoneTopic = "tasks of anyone"

// queueTopic returns the topic that tells a watch of the pending tasks of a queue.
func queueTopic(queue identity.Queue) string {
	if agentID, ok := identity.QueueAgentID(queue); ok {
		return agentTopic(agentID)
	}
	if queue == identity.Anyone {
		return anyoneTopic
	}
	return namedQueuesTopic
}
