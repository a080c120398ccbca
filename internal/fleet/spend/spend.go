// Package spend puts prices on the tokens that agents have used, and holds the fleet to its budgets.
// The bus does the sums. This package adds what only a machine has: its settings, and the
// transcripts that have yet to be read.
package spend

import (
	"context"
	"slices"
	"time"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxCatchUp is how long an answer waits for transcripts to be read. Editors give up on a tool
// that takes much longer.
const maxCatchUp = 20 * time.Second

// A Meter reads this machine's transcripts. Its warnings say why totals may be too low.
type Meter interface {
	CatchUp(ctx context.Context) (warnings []string)
	CatchUpWith(ctx context.Context, agentID string) (warnings []string)
}

// Service stands in for the bus's sums, and checks budgets.
type Service struct {
	coordv1.DRPCUsageServiceUnimplementedServer

	ws      *workspace.Workspace
	meter   Meter
	usage   coordv1.DRPCUsageServiceClient
	told    *told
	answers answers
}

// New returns the service of a workspace, whose bus is behind authority.
func New(ws *workspace.Workspace, authority drpc.Conn, meter Meter) *Service {
	return &Service{
		ws:    ws,
		meter: meter,
		usage: coordv1.NewDRPCUsageServiceClient(authority),
		told:  newTold(coordv1.NewDRPCAuditServiceClient(authority)),
	}
}

// Methods returns the RPCs of UsageService that the service takes in place of the bus.
func Methods() []string {
	return []string{"/coord.v1.UsageService/GetUsage", "/coord.v1.UsageService/GetUsageSeries"}
}

// GetUsage implements [coordv1.DRPCUsageServiceServer]. A mistake in the prices does not keep
// anyone from the counts.
func (s *Service) GetUsage(ctx context.Context, req *coordv1.GetUsageRequest) (*coordv1.GetUsageResponse, error) {
	catchUpCtx, cancel := context.WithTimeout(ctx, maxCatchUp)
	defer cancel()
	warnings := s.meter.CatchUp(catchUpCtx)

	prices, err := settings.ReadPrices(ctx, s.checkoutOf(req.GetCaller()))
	if err != nil {
		warnings = append(warnings, "your prices are left out: "+err.Error())
	}
	req.Prices = prices

	resp, err := s.usage.GetUsage(ctx, req)
	if err != nil {
		return nil, err
	}
	resp.Warnings = slices.Concat(warnings, resp.GetWarnings())
	return resp, nil
}

// GetUsageSeries implements [coordv1.DRPCUsageServiceServer].
func (s *Service) GetUsageSeries(ctx context.Context, req *coordv1.GetUsageSeriesRequest) (*coordv1.GetUsageSeriesResponse, error) {
	resp, err := s.usage.GetUsageSeries(ctx, req)
	if err != nil {
		return nil, err
	}
	budgets, err := settings.ReadBudgets(ctx, s.checkoutOf(req.GetCaller()))
	resp.Budgets = &coordv1.UsageBudgets{Daily: budgets.Daily, Task: budgets.Task}
	if err != nil {
		resp.Budgets.Error = err.Error()
	}
	return resp, nil
}

// checkoutOf returns the caller's checkout if that is one of the workspace's, and else the main one.
func (s *Service) checkoutOf(caller *coordv1.Caller) string {
	if checkout := caller.GetOrigin().GetCheckout(); slices.Contains(s.ws.Checkouts(), checkout) {
		return checkout
	}
	return s.ws.Root
}
