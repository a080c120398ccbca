package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/instructions"
)

func startLedger(_ context.Context, d *daemon) error {
	d.ledger = instructions.NewLedger(instructions.LedgerOptions{
		Store:     d.store,
		Authority: d.authority,
		Contexts:  d.contexts,
		Log:       d.log.Named("instructions"),
	})
	d.stale.UseLedger(d.ledger)
	return nil
}

func startInstructions(ctx context.Context, d *daemon) error {
	follower := instructions.NewFollower(instructions.FollowerOptions{
		Store:          d.store,
		Trust:          d.trust,
		Contexts:       d.contexts,
		Members:        d.fleet,
		EnsureBaseline: d.stale.EnsureBaseline,
		SyncIfClean:    d.work.SyncIfClean,
		Log:            d.log.Named("instructions"),
	})
	d.contexts.OnResync(follower.Refresh)
	d.stale.UseAwaitAgents(func(ctx context.Context) { d.hooks.AwaitRestored(ctx, d.link.Linked()) })
	d.stale.OnRefresh(func(ctx context.Context) { follower.Refresh(ctx, "") })
	d.startWorker(ctx, "instructions", follower.Run)
	return nil
}
