package agent

import (
	"context"
	"path/filepath"

	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/work"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startWork(ctx context.Context, d *daemon) error {
	d.checks = check.New(check.Options{
		Dir:        filepath.Join(d.ws.Dir(), "checks"),
		Trust:      d.trust,
		AddProgram: d.guard.AddProgram,
	})
	d.work = work.New(work.Options{
		Workspace: d.ws,
		Store:     d.store,
		Trust:     d.trust,
		Authority: d.authority,
		Members:   d.fleet,
		Checks:    d.checks,
		Hold:      d.idle.Hold,
		Told:      d.ledger.Told,
	})
	d.startWorker(ctx, "work", d.work.Run)

	// SKELETON: the work service takes over from taskstamp.go.
	stamper := &taskStamper{contexts: d.contexts, bus: coordv1.NewDRPCTaskServiceClient(d.authority)}
	mux := rpc.OnlyMethods(d.router, "/coord.v1.TaskService/SendTask", "/coord.v1.TaskService/UpdateTask")
	return coordv1.DRPCRegisterTaskService(mux, stamper)
}
