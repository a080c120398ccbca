package agent

import (
	"context"
	"os"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/meter"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startMeter(ctx context.Context, d *daemon) error {
	d.meter = meter.New(meter.Options{
		Store:     d.store,
		Authority: d.authority,
		Name:      proc.Origin(os.Getenv).GetHost() + ":" + d.ws.Dir(),
		Log:       d.log.Named("meter"),
	})
	d.hooks.OnEvent(func(req *coordv1.HookRequest, turn *coordv1.ReportTurnResponse) {
		if req.GetMissedAt() != 0 {
			// The meter goes by the time of the call, so a late event only says whose conversation it is.
			event := &coordv1.HookEvent{Kind: string(editors.Start), Transcript: req.GetEvent().GetTranscript()}
			req = &coordv1.HookRequest{Caller: req.GetCaller(), Event: event}
		}
		d.meter.ObserveHook(req, turn)
	})
	d.hooks.OnUnplacedEvent(func(req *coordv1.HookRequest) { d.meter.ObserveHook(req, nil) })
	d.startWorker(ctx, "meter", d.meter.Run)
	return nil
}
