package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/spend"
)

func startSpend(_ context.Context, d *daemon) error {
	d.fleet.UseSpend(&spend.Service{}) // SKELETON
	return nil
}
