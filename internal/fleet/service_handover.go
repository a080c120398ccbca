package fleet

import (
	"context"
	"fmt"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

var _ coordv1.DRPCHandoverServiceServer = (*Service)(nil)

// HandOver implements [coordv1.DRPCHandoverServiceServer].
func (s *Service) HandOver(ctx context.Context, req *coordv1.HandOverRequest) (*coordv1.HandOverResponse, error) {
	b, err := s.localBackendForAgent(req, req.GetName(), "a handover")
	if err != nil {
		return nil, err
	}
	if req.GetRole() == "" {
		return nil, errcode.Invalid.Errorf("the role is empty; name the one that takes over")
	}

	resp, err := b.HandOver(ctx, req.GetName(), req.GetRole())
	if err != nil {
		return nil, err
	}
	a := resp.GetAgent()
	resp.Message = fmt.Sprintf("Handed %s over to the role %s; it is %s.", a.GetName(), a.GetRole(), statusWithReason(a))
	return resp, nil
}
