package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/meter"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startMeter(ctx context.Context, d *daemon) error {
	d.meter = meter.New(meter.Options{Store: d.store, Authority: d.authority, Log: d.log.Named("meter")})
	d.hooks.OnEvent(d.meter.ObserveHook)
	d.hooks.OnUnplacedEvent(func(req *coordv1.HookRequest) { d.meter.ObserveHook(req, nil) })
	d.startWorker(ctx, "meter", d.meter.Run)
	return nil
}
