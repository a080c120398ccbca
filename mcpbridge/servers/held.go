package servers

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// ListHeldTools implements [coordv1.DRPCServerServiceServer].
func (m *Manager) ListHeldTools(ctx context.Context, req *coordv1.ListHeldToolsRequest) (*coordv1.ListHeldToolsResponse, error) {
	inCheckout := &coordv1.Caller{Origin: &coordv1.Origin{Checkout: req.GetCheckout()}}
	c, err := m.openCheckout(ctx, inCheckout, nil, false)
	if err != nil {
		return nil, err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	resp := &coordv1.ListHeldToolsResponse{}
	for _, s := range c.servers {
		resp.Tools = append(resp.Tools, m.describeHeldTools(s)...)
	}
	return resp, nil
}
