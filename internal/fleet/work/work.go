// Package work ties a task to its code.
package work

import (
	"context"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Options is what a [Service] needs from the daemon. More fields may be added; none is required
// beyond these, since the tests of other packages make a Service.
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
}

// Service stands between callers and the bus's tasks, and adds the code to them.
type Service struct {
	coordv1.DRPCTaskServiceUnimplementedServer

	opts Options
}

// New returns the service.
func New(opts Options) *Service { return &Service{opts: opts} }

// Run takes up the checks that the last daemon left, and returns when ctx has ended.
func (s *Service) Run(ctx context.Context) error { <-ctx.Done(); return nil } // SKELETON

// Begin puts the code that a task builds on into a member's worktree, and returns the task's code
// note. It can be called before the claim, and again after it. The task can be a brief view.
func (s *Service) Begin(ctx context.Context, member fleet.Member, task *coordv1.Task) (note string, err error) {
	return "", nil
} // SKELETON

// UpdateTask implements [coordv1.DRPCTaskServiceServer]. An outcome records the holder's work, and a
// completion waits for the check. The fleet calls it too, with the agent's id as the caller.
func (s *Service) UpdateTask(ctx context.Context, req *coordv1.UpdateTaskRequest) (*coordv1.UpdateTaskResponse, error) { // SKELETON
	return coordv1.NewDRPCTaskServiceClient(s.opts.Authority).UpdateTask(ctx, req)
}

// Sync brings the target into a member's worktree, and says what happened in a sentence.
// If the two conflict, it changes nothing and fails with Conflict.
func (s *Service) Sync(ctx context.Context, member fleet.Member, env proc.Env) (message string, err error) {
	return "", nil
} // SKELETON

// SyncIfClean is [Service.Sync] for a member that holds no task and has nothing uncommitted.
// For any other it does nothing.
func (s *Service) SyncIfClean(ctx context.Context, member fleet.Member) (synced bool, err error) {
	return false, nil
} // SKELETON

// Close records what a member has done for the tasks that it has not completed, since its worktree
// is about to be removed. Call it after its command has ended, and before its tasks are freed.
func (s *Service) Close(ctx context.Context, member fleet.Member, env proc.Env) error { return nil } // SKELETON

// Unlanded is what a member has that is not on its target.
type Unlanded struct {
	// Tasks are its completed tasks, oldest first.
	Tasks []*coordv1.Task
	// Open are the ids of the tasks that it holds.
	Open []string
	// Rest is the change in its worktree, committed or not, that belongs to no task that has ended.
	// It is nil if that would change nothing on the target.
	Rest *coordv1.Work
}

// Unlanded finds what a member has that is not on its target. It changes nothing in the worktree.
func (s *Service) Unlanded(ctx context.Context, member fleet.Member, env proc.Env) (Unlanded, error) {
	return Unlanded{}, nil
} // SKELETON

// SaveRest commits what is uncommitted in a member's worktree, and returns [Unlanded.Rest] as commits
// that a ref keeps alive.
func (s *Service) SaveRest(ctx context.Context, member fleet.Member, env proc.Env) (*coordv1.Work, error) {
	return nil, nil
} // SKELETON

// OnCompleted has fn called after a task with work has completed on this machine. Env is the one that its
// check had, or nil. Fn must not block. Call OnCompleted before the service gets its first call.
func (s *Service) OnCompleted(fn func(task *coordv1.Task, env proc.Env)) {} // SKELETON
