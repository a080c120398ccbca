// Package local runs a fleet on this machine: each agent is an editor in a git
// worktree and a tmux pane of its own.
//
// Three things make up an agent. Its supervisor is a process that keeps the editor running,
// with or without a daemon. Its record is in the store. Its worker is a goroutine that types
// each task into the pane, and follows the editor's hooks and the bus until the task has ended.
//
// The worker follows one task at a time, through these steps:
//
//	queued -> typed -> working -> ended -> checking     the task completes
//	   any of those -> canceling -> interrupted         the task is canceled
//
// An agent ends its task itself. If it only ends its turn, the task is queued once more, with a
// reminder. A task that waits for someone else is set aside, and queued again when the wait is over.
//
// An idle agent gets the tasks that were sent to it by name, and then competes for those of the
// pool (next.go, pool.go). No turn starts while it is limited by its model's API (limit.go), or past
// a budget of tokens (budget.go). It keeps its task through a crash, a reboot or a handover to another
// editor, and the next run is told where it stands (resume.go, recap.go). It loses the task only
// if its command is stopped or ends by itself (exit.go).
package local

import (
	"context"
	"errors"
	"sync"
	"time"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/spend"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/fleet/work"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Options is what a [Fleet] needs from the daemon.
type Options struct {
	Workspace *workspace.Workspace
	Store     *store.Workspace // this machine's store, also when a hub is linked
	Trust     *trust.Store
	Authority drpc.Conn // the bus: the daemon's own, or the hub's
	Hooks     coordv1.DRPCHookServiceServer
	Activity  coordv1.DRPCActivityServiceServer
	Baselines Baselines
	// Socket returns the path of the daemon's socket. The fleet's tmux socket is put beside it.
	Socket func() string
	// Hold keeps the daemon from exiting as idle, until release is called.
	Hold func() (release func())
	// AddSession makes every process under a supervisor count as the agent of that id and name.
	AddSession func(supervisor *coordv1.Process, id, name string) error
	// AddProgram keeps a process and its descendants from being taken for the person.
	AddProgram func(pid int) error
}

// Fleet is this machine's agents in one workspace.
type Fleet struct {
	opts         Options
	roster       coordv1.DRPCAgentServiceClient
	tasks        coordv1.DRPCTaskServiceClient
	reservations coordv1.DRPCReservationServiceClient
	approvals    coordv1.DRPCApprovalServiceClient
	audit        coordv1.DRPCAuditServiceClient
	brake        coordv1.DRPCBrakeServiceClient
	incidents    coordv1.DRPCIncidentServiceClient
	turns        coordv1.DRPCTurnServiceClient

	work     *work.Service
	spend    *spend.Service
	contexts coordv1.DRPCContextServiceServer
	pool     pool
	// onChange has the functions that were given to [Fleet.OnChange].
	onChange []func()

	// openedAt tells what this daemon has seen from what happened before it.
	openedAt  time.Time
	workerCtx context.Context //nolint:containedctx // A worker outlives the call that starts it.
	workers   sync.WaitGroup
	// sharedFilesMu is held while git adds or removes a worktree, and while an editor's
	// settings are edited. Neither is safe for two agents at once.
	sharedFilesMu sync.Mutex

	mu     sync.Mutex
	agents map[string]*agent // by agentKey
}

// Open returns the fleet that the last daemon left. Its workers end with ctx. The fleet
// is not nil even if there is an error.
func Open(ctx context.Context, opts Options) (*Fleet, error) {
	f := &Fleet{
		opts:         opts,
		roster:       coordv1.NewDRPCAgentServiceClient(opts.Authority),
		tasks:        coordv1.NewDRPCTaskServiceClient(opts.Authority),
		reservations: coordv1.NewDRPCReservationServiceClient(opts.Authority),
		approvals:    coordv1.NewDRPCApprovalServiceClient(opts.Authority),
		audit:        coordv1.NewDRPCAuditServiceClient(opts.Authority),
		brake:        coordv1.NewDRPCBrakeServiceClient(opts.Authority),
		incidents:    coordv1.NewDRPCIncidentServiceClient(opts.Authority),
		turns:        coordv1.NewDRPCTurnServiceClient(opts.Authority),
		openedAt:     time.Now(),
		workerCtx:    ctx,
		agents:       map[string]*agent{},
	}

	records, err := loadRecords(ctx, opts.Store)
	for _, r := range records {
		switch {
		case r.Stage == stageRestarting: // The last daemon died in the middle of that, and it can be tried again.
			r.Stage = stageNone
		case r.Stage != stageNone: // It died in the middle of a create or a delete.
			r.Stage = stageAborted
		}
		a := f.newAgent(r)
		f.agents[agentKey(r.Name)] = a

		if process := supervisor.ReadState(a.supervisorDir); process.Live() {
			sessionErr := opts.AddSession(process.Self, r.ID, r.Name)
			err = errors.Join(err, sessionErr)
		}
	}
	return f, err
}

// UseWork gives the fleet the service that prepares and records its agents' work. That
// service needs the fleet too, so it comes after [Open], and before [Fleet.Run].
func (f *Fleet) UseWork(service *work.Service) { f.work = service }

// UseSpend gives the fleet its budgets. It comes before [Fleet.Run].
func (f *Fleet) UseSpend(service *spend.Service) { f.spend = service }

// UseContexts gives the fleet the service that knows what each editor loads. It comes before [Fleet.Run].
func (f *Fleet) UseContexts(service coordv1.DRPCContextServiceServer) { f.contexts = service }

// Run starts the workers, and returns when ctx has ended and all have stopped. The agents
// themselves keep running.
func (f *Fleet) Run(ctx context.Context) error {
	for _, a := range f.all() {
		a.wakeWorker()
	}
	<-ctx.Done()

	// No worker starts after this lock, since their context has ended.
	f.mu.Lock()
	clear(f.agents)
	f.mu.Unlock()
	f.workers.Wait()
	return nil
}

// ForCaller returns the fleet as one caller sees it.
func (f *Fleet) ForCaller(caller *coordv1.Caller, env proc.Env) fleet.LocalBackend {
	return &backend{Fleet: f, caller: caller, env: env}
}

// A backend is the fleet together with the caller of one request.
type backend struct {
	*Fleet

	caller *coordv1.Caller
	env    proc.Env
}

// rosterByID returns the agents on the bus. The map is empty if the hub cannot be reached.
func (f *Fleet) rosterByID(ctx context.Context) (map[string]*coordv1.Agent, error) {
	resp, err := f.roster.ListAgents(ctx, &coordv1.ListAgentsRequest{})
	byID := map[string]*coordv1.Agent{}
	for _, a := range resp.GetAgents() {
		byID[a.GetId()] = a
	}
	return byID, err
}
