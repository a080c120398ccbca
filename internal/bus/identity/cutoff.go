package identity

import "github.com/agentcoord/coord/internal/store"

// IsCutOff reports whether an agent has gone only because the connection to its machine was lost.
func IsCutOff(q store.Querier, a *Agent) (bool, error) {
	if a.Attached || a.LeftAt == 0 {
		return false, nil
	}
	return store.Value[bool](q.Row(`SELECT EXISTS (SELECT 1 FROM sessions
		WHERE ws = $1 AND agent_id = $2 AND interrupted AND left_at = $3)`, a.ID, a.LeftAt))
}
