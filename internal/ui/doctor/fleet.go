package doctor

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/settings"
)

// checkFleet has a finding only where the fleet's settings cannot be read.
func (c *checker) checkFleet(ctx context.Context) {
	if _, err := settings.ReadBudgets(ctx, c.Workspace.Root); err != nil {
		c.add(Failed, "mend that file; until then the fleet starts no turn", "%v", err)
		return
	}
	if _, err := settings.Read(c.Workspace.Checkout); err != nil {
		c.add(Failed, "mend that file; until then no agent can be created or restarted", "%v", err)
	}
}
