package reservations

import (
	"github.com/agentcoord/coord/internal/frame"
	"github.com/agentcoord/coord/internal/store"
)

// HeldBy names the globs that an agent has reserved, for its recap.
func HeldBy(q store.Querier, agentID string) (globs []string, _ error) {
	held, err := holds(q, `agent_id = $2 ORDER BY seq`, agentID)
	for _, h := range held {
		globs = append(globs, frame.Name(h.GetPath()))
	}
	return globs, err
}
