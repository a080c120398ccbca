package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/coder"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startHandover(_ context.Context, d *daemon) error {
	d.fleet.UseContexts(d.contexts)
	return coordv1.DRPCRegisterHandoverService(d.router, &fleet.Service{Local: d.fleet.ForCaller, Coder: coder.Open})
}
