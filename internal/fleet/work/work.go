package work

import (
	"context"
	"sync"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Options is what a [Service] needs from the daemon. Hold and the fields after it can be left out.
type Options struct {
	Workspace *workspace.Workspace
	Store     *store.Workspace // this machine's store, also when a hub is linked
	Trust     *trust.Store
	Authority drpc.Conn // the bus: the daemon's own, or the hub's
	Members   fleet.Members
	Checks    *check.Runner
	// Hold keeps the daemon from exiting as idle, until release is called.
	Hold func() (release func())
	// ContextHash returns the aggregate hash of a checkout's context as it is now, or "".
	ContextHash func(ctx context.Context, checkout string) string
	// Told returns the aggregate hash of what an agent has been told, and keeps that snapshot for good.
	Told func(ctx context.Context, agentID, checkout string) string
	// RetryGrace is how long a completion that has lost its environment with the last daemon waits
	// for its caller to try again, before the person is told.
	RetryGrace time.Duration
	Log        slog.Logger
}

// Service stands between callers and the bus's tasks, and adds the code to them.
type Service struct {
	coordv1.DRPCTaskServiceUnimplementedServer

	opts    Options
	tasks   coordv1.DRPCTaskServiceClient
	agents  coordv1.DRPCAgentServiceClient
	machine func() *coordv1.Origin

	holders       locks
	runs          *checkRuns
	trustChanges  changes
	memberChanges changes
	onCompleted   []func(*coordv1.Task, proc.Env)
}

// New returns the service.
func New(opts Options) *Service {
	if opts.Hold == nil {
		opts.Hold = func() func() { return func() {} }
	}
	if opts.ContextHash == nil {
		opts.ContextHash = func(context.Context, string) string { return "" }
	}
	if opts.Told == nil {
		opts.Told = func(context.Context, string, string) string { return "" }
	}
	s := &Service{
		opts:    opts,
		tasks:   coordv1.NewDRPCTaskServiceClient(opts.Authority),
		agents:  coordv1.NewDRPCAgentServiceClient(opts.Authority),
		machine: sync.OnceValue(func() *coordv1.Origin { return proc.Origin(daemonEnv().Get) }),
		runs:    newCheckRuns(),
	}
	if opts.Trust != nil {
		opts.Trust.OnChange(s.trustChanges.announce)
	}
	opts.Members.OnChange(s.memberChanges.announce)
	return s
}

// Run takes up what the last daemon left, and returns when ctx and all checks have ended.
func (s *Service) Run(ctx context.Context) error {
	defer s.runs.close()
	records, err := s.allRecords(ctx)
	if err != nil {
		return err
	}
	for _, rec := range records {
		err := untilReachable(ctx, func() error { return s.resume(ctx, rec.HolderID, rec.TaskID) })
		s.warn(ctx, "cannot take up the work of a task", err)
	}
	<-ctx.Done()
	return nil
}

// OnCompleted has fn called after a follow-up or a task with work has completed on this machine. Env is the one that its
// check had, or nil. Fn must not block. Call OnCompleted before the service gets its first call.
func (s *Service) OnCompleted(fn func(task *coordv1.Task, env proc.Env)) {
	s.onCompleted = append(s.onCompleted, fn)
}

// warn logs a failure that no caller can be told of.
func (s *Service) warn(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		s.opts.Log.Warn(ctx, message, slog.Error(err))
	}
}
