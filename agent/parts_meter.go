package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/meter"
)

func startMeter(_ context.Context, d *daemon) error {
	d.meter = &meter.Meter{} // SKELETON
	return nil
}
