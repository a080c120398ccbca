package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/meter"
)

func startMeter(ctx context.Context, d *daemon) error {
	d.meter = meter.New(meter.Options{Store: d.store, Authority: d.authority, Log: d.log.Named("meter")})
	d.hooks.OnEvent(d.meter.ObserveHook)
	d.startWorker(ctx, "meter", d.meter.Run)
	return nil
}
