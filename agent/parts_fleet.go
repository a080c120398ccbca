package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/coder"
	"github.com/agentcoord/coord/internal/fleet/local"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func openFleet(ctx context.Context, d *daemon) (err error) {
	d.fleet, err = local.Open(ctx, local.Options{
		Workspace:  d.ws,
		Store:      d.store,
		Trust:      d.trust,
		Authority:  d.authority,
		Hooks:      d.hooks,
		Activity:   d.activity,
		Baselines:  d.stale,
		Socket:     func() string { return d.socket },
		Hold:       d.idle.Hold,
		AddSession: d.guard.AddFleetAgent,
		AddProgram: d.guard.AddProgram,
	})
	return err
}

func startFleet(ctx context.Context, d *daemon) error {
	d.fleet.UseWork(d.work)
	d.hooks.OnEvent(d.fleet.ObserveHook)
	d.fleet.ShowEnded(ctx)
	d.startWorker(ctx, "fleet", d.fleet.Run)
	return coordv1.DRPCRegisterFleetService(d.router, &fleet.Service{Local: d.fleet.ForCaller, Coder: coder.Open})
}
