package tasks

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (s *Service) ReportWork(context.Context, *coordv1.ReportWorkRequest) (*coordv1.ReportWorkResponse, error) {
	return nil, nil
} // SKELETON

func (s *Service) ReportLanding(context.Context, *coordv1.ReportLandingRequest) (*coordv1.ReportLandingResponse, error) {
	return nil, nil
} // SKELETON

func (s *Service) WatchAgentTasks(*coordv1.WatchAgentTasksRequest, coordv1.DRPCTaskService_WatchAgentTasksStream) error {
	return nil
} // SKELETON
