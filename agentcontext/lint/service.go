package lint

import (
	"context"
	"sync"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Service is a [coordv1.DRPCLintServiceServer]. It seeks no command on a PATH, since
// the daemon's is that of whoever started it.
type Service struct {
	// Locate returns the checkout that a request names.
	Locate func(checkout string) (git.Repo, error)

	fixing sync.Mutex
}

var _ coordv1.DRPCLintServiceServer = (*Service)(nil)

// LintContext implements [coordv1.DRPCLintServiceServer].
func (s *Service) LintContext(ctx context.Context, req *coordv1.LintContextRequest) (*coordv1.LintContextResponse, error) {
	repo, err := s.Locate(req.GetCheckout())
	if err != nil {
		return nil, err
	}
	report, err := Run(ctx, Options{Repo: repo, Clients: req.GetClients()})
	if err != nil {
		return nil, err
	}
	findings := snapshot.FitInMessage(report.Findings)
	return &coordv1.LintContextResponse{
		Findings: findings,
		Clients:  report.Clients,
		Omitted:  int32(len(report.Findings) - len(findings)),
	}, nil
}

// FixContext implements [coordv1.DRPCLintServiceServer].
func (s *Service) FixContext(ctx context.Context, req *coordv1.FixContextRequest) (*coordv1.FixContextResponse, error) {
	repo, err := s.Locate(req.GetCheckout())
	if err != nil {
		return nil, err
	}
	s.fixing.Lock()
	defer s.fixing.Unlock()
	out, err := Fix(ctx, FixOptions{
		Options: Options{Repo: repo, Clients: req.GetClients()},
		DryRun:  req.GetDryRun(),
		Plan:    req.GetPlan(),
	})
	if err != nil {
		return nil, err
	}
	findings := snapshot.FitInMessage(out.Findings)
	return &coordv1.FixContextResponse{
		Repairs:  out.Repairs,
		Findings: findings,
		Clients:  out.Clients,
		Plan:     out.Plan,
		Omitted:  int32(len(out.Findings) - len(findings)),
	}, nil
}
