package agent

import (
	"context"
	"os"

	"github.com/agentcoord/coord/internal/fleet/landing"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startLanding(ctx context.Context, d *daemon) error {
	service, err := landing.Open(ctx, landing.Options{
		Workspace:   d.ws,
		Store:       d.store,
		Trust:       d.trust,
		Authority:   d.authority,
		Members:     d.fleet,
		Worktrees:   d.work,
		Checks:      d.checks,
		Ledger:      d.ledger,
		WaiveNotice: d.stale.WaiveNotice,
		Env:         proc.EnvOf(os.Environ()...),
		Hold:        d.idle.Hold,
		Log:         d.log.Named("landing"),
	})
	if err != nil {
		return err
	}
	d.work.OnCompleted(service.Completed)
	d.ledger.OnCatchUp(service.ContextSeen)
	d.startWorker(ctx, "landing", service.Run)
	return coordv1.DRPCRegisterLandService(d.router, service)
}
