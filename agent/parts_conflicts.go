package agent

import (
	"context"
	"os"

	"github.com/agentcoord/coord/internal/fleet/conflicts"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startConflicts(ctx context.Context, d *daemon) error {
	service, err := conflicts.Open(ctx, conflicts.Options{
		Workspace: d.ws,
		Store:     d.store,
		Trust:     d.trust,
		Authority: d.authority,
		Members:   d.fleet,
		Env:       proc.EnvOf(os.Environ()...),
		Log:       d.log.Named("conflicts"),
	})
	if err != nil {
		return err
	}
	d.hooks.UseConflicts(service)
	d.startWorker(ctx, "conflicts", service.Run)
	return coordv1.DRPCRegisterConflictService(d.router, service)
}
