package crowd

// This file has the agents that work on another store than the workspace's: the rovers,
// while their machine is unlinked, and the visitor.

import (
	"context"
	"fmt"

	"github.com/agentcoord/coord/torture/internal/check"
)

// roverCount is how many agents work on [Options.Rover]. They have their roles to themselves.
const roverCount = 2 * agentsPerRole

// Depart notes that the rovers' machine is about to be unlinked.
func (c *Crowd) Depart() { c.trips.Add(1) }

// Return notes that the rovers' machine has been linked again.
func (c *Crowd) Return() { c.trips.Add(1) }

// wasApart reports whether another store than the workspace's may have answered a call
// that has just ended. TripsBefore is what [Crowd.trips] held when it began.
func (a *agent) wasApart(tripsBefore int64) bool {
	if a == a.crowd.visitor {
		return true
	}
	return a.roves && (tripsBefore%2 == 1 || tripsBefore != a.crowd.trips.Load())
}

// Visit has the visitor send two messages each to a third of the agents, in a workspace of its own. It
// returns how many it has sent in the whole run.
func (c *Crowd) Visit(ctx context.Context) (int, error) {
	a := c.visitor
	for i := range 2 * Size / 3 {
		entry := check.Call{Op: check.Send, Tag: a.newTag(), To: agentName(3 * i % Size)}
		send := a.newRequest(entry, "send_message", object{"to": entry.To, "text": entry.Tag})
		if err := a.do(ctx, send); err != nil {
			return 0, err
		}
		if send.Outcome != check.Done {
			return 0, fmt.Errorf("%s: %s: %s", send.Call, send.Outcome, send.Text)
		}
	}
	return len(a.calls), nil
}
