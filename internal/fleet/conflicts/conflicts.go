// Package conflicts finds the agents on this machine whose work would not merge, and tells them.
//
// One goroutine, [Service.Run], makes all the forecasts. Hooks, moved branches and callers leave it
// requests, which it takes all at once, so they cannot pile up. With none it sleeps. Package
// forecast does the merges. This package owns whose checkout is whose, and who has been told what.
package conflicts

import (
	"context"
	"os"
	"path/filepath"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Options is what a [Service] needs from the daemon.
type Options struct {
	Workspace *workspace.Workspace
	// Store is the machine's own, also while a hub answers for the bus.
	Store *store.Workspace
	Trust *trust.Store
	// Authority reaches the bus, whether that is in this daemon or on a hub.
	Authority drpc.Conn
	Members   fleet.Members
	// Env is for git, where neither an agent's creator nor a caller has given an environment.
	Env proc.Env
	Log slog.Logger
}

// Service implements ConflictService.
type Service struct {
	opts Options
	// host is this machine's name, as the roster has it.
	host     string
	roster   *roster
	requests *requestQueue
	tracker  *tracker
}

var _ coordv1.DRPCConflictServiceServer = (*Service)(nil)

// Open returns a service that knows what the last daemon found and told. Call it before the fleet runs.
func Open(ctx context.Context, opts Options) (*Service, error) {
	tracker, err := openTracker(ctx, opts.Store)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // If this fails, the roster has an empty host too.
	s := &Service{
		opts:     opts,
		host:     host,
		roster:   &roster{client: coordv1.NewDRPCAgentServiceClient(opts.Authority)},
		requests: newRequestQueue(),
		tracker:  tracker,
	}
	opts.Members.OnChange(s.requests.wake)
	return s, nil
}

// Run refreshes the forecast whenever there is a reason to, until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	f := newRefresher(s, filepath.Join(s.opts.Workspace.Dir(), "conflicts"))
	defer f.close()
	for {
		f.refresh(ctx, s.requests.take())
		if !s.requests.await(ctx) {
			return nil
		}
	}
}

// ListConflicts implements [coordv1.DRPCConflictServiceServer].
func (s *Service) ListConflicts(
	ctx context.Context, req *coordv1.ListConflictsRequest,
) (*coordv1.ListConflictsResponse, error) {
	if req.GetKnown() {
		return &coordv1.ListConflictsResponse{Conflicts: s.knownConflicts(ctx)}, nil
	}

	env := s.opts.Env
	if len(req.GetEnviron()) > 0 {
		env = proc.UnpackEnv(req.GetEnviron())
	}
	if ws := s.opts.Workspace; ws.GitDir != "" {
		if _, err := change.Open(ctx, env, ws.Root); err != nil {
			return nil, err
		}
	}
	select {
	case answer := <-s.requests.refreshAll(env):
		return answer.resp, answer.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// knownConflicts returns what the last refresh found, without the agents that have gone since, and
// with the names that the others have now.
func (s *Service) knownConflicts(ctx context.Context) []*coordv1.MergeConflict {
	records := s.tracker.all()
	if len(records) == 0 {
		return nil
	}
	return listConflicts(records, s.findAgents(s.roster.listOrCached(ctx)))
}
