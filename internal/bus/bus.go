package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cdr.dev/slog/v3"
	"google.golang.org/protobuf/proto"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/approvals"
	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/backup"
	"github.com/agentcoord/coord/internal/bus/erase"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/incidents"
	"github.com/agentcoord/coord/internal/bus/mask"
	"github.com/agentcoord/coord/internal/bus/merge"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/bus/notes"
	"github.com/agentcoord/coord/internal/bus/reservations"
	"github.com/agentcoord/coord/internal/bus/roster"
	"github.com/agentcoord/coord/internal/bus/tasks"
	"github.com/agentcoord/coord/internal/bus/turns"
	"github.com/agentcoord/coord/internal/bus/usage"
	"github.com/agentcoord/coord/internal/bus/wakelimit"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/jobs"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Options configure a [Bus].
type Options struct {
	// Name is what users call the bus.
	Name string
	// Node names this process among the replicas that share the store. Left
	// empty, the process is the store's only server.
	Node string
	Log  slog.Logger
}

// Bus is the coordination of one workspace.
type Bus struct {
	ws        *store.Workspace
	log       slog.Logger
	jobs      *jobs.Runner
	agents    *identity.Registry
	masking   *mask.Service
	approvals *approvals.Service
	search    *messaging.SearchService
	erasure   *erase.Service
}

// Open registers the services of ws with mux. Ctx must last until the server
// begins to stop.
func Open(ctx context.Context, ws *store.Workspace, mux drpc.Mux, opts Options) (*Bus, error) {
	agents := identity.New(ws, opts.Node)
	masking, err := mask.Open(ctx, ws, agents)
	if err != nil {
		return nil, fmt.Errorf("open the bus: %w", err)
	}
	runner := Jobs(ws)
	b := &Bus{
		ws:        ws,
		log:       opts.Log,
		jobs:      runner,
		agents:    agents,
		masking:   masking,
		approvals: approvals.New(ws, agents, tasks.ApprovalGate{}),
		search:    messaging.NewSearchService(ws),
		erasure:   erase.New(ws, agents, runner),
	}
	if err := b.register(ctx, rpc.Intercept(mux, b.prepare), opts.Name); err != nil {
		return nil, fmt.Errorf("open the bus: %w", err)
	}
	if opts.Node == "" {
		if err := ws.Write(ctx, b.catchUp); err != nil {
			return nil, fmt.Errorf("open the bus: %w", err)
		}
	}
	return b, nil
}

// register adds every service of the bus to mux. A new service gets a line here.
func (b *Bus) register(ctx context.Context, mux drpc.Mux, name string) error {
	wakeLimit := wakelimit.New(b.ws, b.agents)
	auditJoins := audit.Joins{
		AliasesSQL:   identity.AliasesSQL,
		TasksSQL:     tasks.TasksSQL,
		ApprovalsSQL: approvals.ApprovalsSQL,
		FindTaskID:   tasks.FindID,
	}
	recap := []turns.RecapSection{
		{Label: "Your tasks", List: tasks.HeldBy},
		{Label: "Files that you have reserved", List: reservations.HeldBy},
	}
	return errors.Join(
		coordv1.DRPCRegisterAgentService(mux, roster.New(ctx, b.ws, b.agents, name)),
		coordv1.DRPCRegisterMessageService(mux, messaging.New(b.ws, b.agents)),
		coordv1.DRPCRegisterTaskService(mux, tasks.New(b.ws, b.agents)),
		coordv1.DRPCRegisterApprovalService(mux, b.approvals),
		coordv1.DRPCRegisterAuditService(mux, audit.New(b.ws, auditJoins)),
		coordv1.DRPCRegisterBrakeService(mux, wakeLimit),
		coordv1.DRPCRegisterTurnService(mux, turns.New(b.ws, b.agents, wakeLimit, recap)),
		coordv1.DRPCRegisterBaselineService(mux, roster.NewBaselineService(b.ws, b.agents)),
		coordv1.DRPCRegisterNoteService(mux, notes.New(b.ws, b.agents)),
		coordv1.DRPCRegisterMaskingService(mux, b.masking),
		coordv1.DRPCRegisterArchiveService(mux, b.erasure),
		coordv1.DRPCRegisterSearchService(mux, b.search),
		coordv1.DRPCRegisterImportService(mux, messaging.NewImportService(b.ws, b.jobs, b.masking.Prepare)),
		coordv1.DRPCRegisterReservationService(mux, reservations.New(b.ws, b.agents, tasks.LatestHeld)),
		coordv1.DRPCRegisterUsageService(mux, usage.New(b.ws, b.agents)),
		coordv1.DRPCRegisterIncidentService(mux, incidents.New(b.agents)),
	)
}

// prepare runs before every RPC of the bus. It masks the request, and looks up the
// permission that it needs. The request is nil for an RPC that takes a stream.
func (b *Bus) prepare(ctx context.Context, rpcName string, request proto.Message) (_ context.Context, err error) {
	if request != nil {
		ctx, err = b.masking.Prepare(ctx, request)
		if err != nil {
			return nil, err
		}
	}
	return identity.WithAction(ctx, rpcName, request)
}

// Jobs returns a runner that knows every kind of step.
func Jobs(ws *store.Workspace) *jobs.Runner {
	steps := slices.Concat(erase.Steps(), backup.Steps(), messaging.Steps(), merge.Steps())
	runner := jobs.New(ws, steps...)
	runner.OnIdle = erase.Wipe
	return runner
}

// Backups returns the service of the bus's backups, which pass through files in dir.
// Hub is nil for a machine's own bus.
func (b *Bus) Backups(dir string, hub *backup.HubOptions) backup.Service {
	return backup.Service{
		Store:  b.ws,
		Jobs:   b.jobs,
		Merger: merge.New(b.ws, b.agents, b.jobs),
		Dir:    dir,
		Hub:    hub,
	}
}
