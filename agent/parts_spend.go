package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/spend"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startSpend(_ context.Context, d *daemon) error {
	service := spend.New(d.ws, d.authority, d.meter)
	d.fleet.UseSpend(service)
	return coordv1.DRPCRegisterUsageService(rpc.OnlyMethods(d.router, spend.Methods()...), service)
}
