package fleet

// This file has the calls that only the fleet on this machine can serve.

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// localBackendForAgent is localBackend for a request that names an agent.
func (s *Service) localBackendForAgent(req request, name, command string) (LocalBackend, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	return s.localBackend(req, command)
}

// RestartFleetAgent implements [coordv1.DRPCFleetServiceServer].
func (s *Service) RestartFleetAgent(ctx context.Context, req *coordv1.RestartFleetAgentRequest) (*coordv1.RestartFleetAgentResponse, error) {
	b, err := s.localBackendForAgent(req, req.GetName(), "restart")
	if err != nil {
		return nil, err
	}
	if req.GetStale() && (req.GetFresh() || len(req.GetCommand()) > 0) {
		return nil, errcode.Invalid.Errorf("a stale agent restarts afresh with the command that it has; ask for nothing else with that")
	}
	return b.Restart(ctx, req)
}

// StopFleetAgent implements [coordv1.DRPCFleetServiceServer].
func (s *Service) StopFleetAgent(ctx context.Context, req *coordv1.StopFleetAgentRequest) (*coordv1.StopFleetAgentResponse, error) {
	b, err := s.localBackendForAgent(req, req.GetName(), "stop")
	if err != nil {
		return nil, err
	}
	return b.Stop(ctx, req.GetName())
}

// SyncFleetAgent implements [coordv1.DRPCFleetServiceServer].
func (s *Service) SyncFleetAgent(ctx context.Context, req *coordv1.SyncFleetAgentRequest) (*coordv1.SyncFleetAgentResponse, error) {
	b, err := s.localBackendForAgent(req, req.GetName(), "sync")
	if err != nil {
		return nil, err
	}
	return b.Sync(ctx, req.GetName())
}

// ReadFleetOutput implements [coordv1.DRPCFleetServiceServer].
func (s *Service) ReadFleetOutput(ctx context.Context, req *coordv1.ReadFleetOutputRequest) (*coordv1.ReadFleetOutputResponse, error) {
	b, err := s.localBackendForAgent(req, req.GetName(), "reading a pane")
	if err != nil {
		return nil, err
	}
	output, err := b.Output(ctx, req.GetName())
	return &coordv1.ReadFleetOutputResponse{Output: output}, err
}

func (s *Service) deleteIfLanded(ctx context.Context, req *coordv1.DeleteFleetAgentRequest) (*coordv1.DeleteFleetAgentResponse, error) {
	b, err := s.localBackendForAgent(req, req.GetName(), "deleting only what has landed")
	if err != nil {
		return nil, err
	}
	return b.DeleteIfLanded(ctx, req.GetName())
}
