// Package usage owns the counts of the tokens that agents have used.
package usage

import (
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Service implements UsageService.
type Service struct {
	coordv1.DRPCUsageServiceUnimplementedServer // SKELETON
}

// New returns the service of ws.
func New(_ *store.Workspace, _ *identity.Registry) *Service { return &Service{} }
