package agent

import (
	"context"

	"github.com/agentcoord/coord/agentcontext/lint"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startLint(_ context.Context, d *daemon) error {
	return coordv1.DRPCRegisterLintService(d.router, &lint.Service{Locate: d.contexts.Repo})
}
