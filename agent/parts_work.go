package agent

import (
	"context"
	"path/filepath"
	"time"

	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/work"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startWork(ctx context.Context, d *daemon) error {
	d.checks = check.New(check.Options{
		Dir:        filepath.Join(d.ws.Dir(), "checks"),
		Trust:      d.trust,
		Home:       d.ws.Home,
		AddProgram: d.guard.AddProgram,
	})
	d.work = work.New(work.Options{
		Workspace:   d.ws,
		Store:       d.store,
		Trust:       d.trust,
		Authority:   d.authority,
		Members:     d.fleet,
		Checks:      d.checks,
		Hold:        d.idle.Hold,
		ContextHash: d.contextHash,
		RetryGrace:  10 * time.Second,
		Log:         d.log.Named("work"),
		Told:        d.ledger.Told,
	})
	d.startWorker(ctx, "work", d.work.Run)

	if err := coordv1.DRPCRegisterWorkService(d.router, d.work); err != nil {
		return err
	}
	return coordv1.DRPCRegisterTaskService(rpc.OnlyMethods(d.router, work.Methods()...), d.work)
}

// contextHash scans a checkout first, so that an edit made just before a call counts. It is empty
// if the checkout cannot be read.
func (d *daemon) contextHash(ctx context.Context, checkout string) string {
	resp, _ := d.contexts.GetSnapshot(ctx, &coordv1.GetSnapshotRequest{Checkout: checkout, HashesOnly: true, Resync: true})
	return resp.GetSnapshot().GetAggregateHash()
}
