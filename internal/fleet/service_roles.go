package fleet

// This file has the calls about what an agent can be created with.

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// ListFleetProjects implements [coordv1.DRPCFleetServiceServer].
func (s *Service) ListFleetProjects(ctx context.Context, req *coordv1.ListFleetProjectsRequest) (*coordv1.ListFleetProjectsResponse, error) {
	b, err := s.backend(req)
	if err != nil {
		return nil, err
	}
	projects, err := b.Projects(ctx)
	return &coordv1.ListFleetProjectsResponse{Projects: projects}, err
}

// ListFleetRoles implements [coordv1.DRPCFleetServiceServer].
func (s *Service) ListFleetRoles(ctx context.Context, req *coordv1.ListFleetRolesRequest) (*coordv1.ListFleetRolesResponse, error) {
	b, err := s.backend(req)
	if err != nil {
		return nil, err
	}
	roles, err := b.Roles(ctx, req.GetProject())
	if err != nil {
		return nil, err
	}
	resp := &coordv1.ListFleetRolesResponse{Roles: roles}
	if local, ok := b.(LocalBackend); ok {
		resp.Land, err = local.LandSettings(ctx, req.GetProject())
	}
	return resp, err
}

// TrustFleetRoles implements [coordv1.DRPCFleetServiceServer].
func (s *Service) TrustFleetRoles(ctx context.Context, req *coordv1.TrustFleetRolesRequest) (*coordv1.TrustFleetRolesResponse, error) {
	b, err := s.localBackend(req, "trust")
	if err != nil {
		return nil, err
	}
	roles, err := b.Trust(ctx, req.GetNames(), req.GetRevoke())
	if err != nil {
		return nil, err
	}
	land, err := b.LandSettings(ctx, "")
	return &coordv1.TrustFleetRolesResponse{Roles: roles, Land: land}, err
}
