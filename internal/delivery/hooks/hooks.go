// Package hooks answers editors' hooks on this machine, and wakes idle editors.
//
// A hook arrives at [Service.ServeRelay] if it was relayed, and otherwise as an RPC. Both
// lead to [Service.Hook], which checks any edit, reports the event to the bus, and builds
// the reply. Between hooks, a conversation keeps each editor's session attached. An event
// that the bus has missed waits in a backlog, and is reported before any later one.
//
// What an event means for an agent's state and its mail is decided on the bus, by package
// turns. This package owns what needs the machine: the editor's process, the routes by
// which it is woken, and the text that is put before its model.
package hooks

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/activity"
	"github.com/agentcoord/coord/internal/context/stale"
	"github.com/agentcoord/coord/internal/delivery/hookrelay"
	"github.com/agentcoord/coord/internal/guard/editcheck"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/liveness"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Options is what a [Service] needs from the daemon.
type Options struct {
	Workspace *workspace.Workspace
	// Store is the machine's own, also while a hub answers for the bus.
	Store *store.Workspace
	// Authority reaches the bus, whether that is in this daemon or on a hub.
	Authority drpc.Conn
	// Liveness cuts a hook's calls short while a hub does not answer.
	Liveness *liveness.Monitor
	// Edits checks edits against reservations, whether or not the bus answers.
	Edits    *editcheck.Service
	Stale    *stale.Service
	Activity *activity.Log
	Log      slog.Logger

	// Nudge types a line into a tmux pane, if that is safe.
	Nudge func(ctx context.Context, pane *coordv1.Pane, line string) error
	// OnConversation, if set, is called with each new conversation. The call comes before
	// the bus is told, since a hub may be out of reach.
	OnConversation func(context.Context, *coordv1.Caller)
	// AwaitExit, if set, takes the place of [proc.AwaitExit], which a simulated clock cannot wait for.
	AwaitExit func(context.Context, *coordv1.Process)
}

// Service implements HookService.
type Service struct {
	opts       Options
	buildID    string
	onEvent    []func(*coordv1.HookRequest, *coordv1.ReportTurnResponse)
	onUnplaced []func(*coordv1.HookRequest)
	// forecast is set by UseConflicts, while restored conversations may already run.
	forecast atomic.Pointer[Conflicts]

	agents coordv1.DRPCAgentServiceClient
	turns  coordv1.DRPCTurnServiceClient
	brake  coordv1.DRPCBrakeServiceClient
	mail   coordv1.DRPCMessageServiceClient

	lifetime context.Context //nolint:containedctx // A conversation outlives the call that opens it.
	workers  sync.WaitGroup

	// restored are the conversations that the last daemon left open. Only [Open] sets these two.
	restored   []*conversation
	restoredAt time.Time

	backlog backlog
	// backlogChanged holds a token when there may be something to replay.
	backlogChanged chan struct{}
	// replaying holds a token during a replay. It is a lock that a hook can give up waiting for.
	replaying chan struct{}

	mu sync.Mutex
	// conversations holds the open ones, by the id of their session.
	conversations map[string]*conversation
	// unconfirmed holds the receipts of the replies that are not known to have been printed.
	unconfirmed map[string]bool
}

var _ coordv1.DRPCHookServiceServer = (*Service)(nil)

// Open returns a service that works until lifetime ends. It takes over the conversations
// that the last daemon left open.
func Open(lifetime context.Context, opts Options) (*Service, error) {
	if opts.AwaitExit == nil {
		opts.AwaitExit = proc.AwaitExit
	}
	s := &Service{
		opts:           opts,
		buildID:        hookrelay.BuildID(),
		agents:         coordv1.NewDRPCAgentServiceClient(opts.Authority),
		turns:          coordv1.NewDRPCTurnServiceClient(opts.Authority),
		brake:          coordv1.NewDRPCBrakeServiceClient(opts.Authority),
		mail:           coordv1.NewDRPCMessageServiceClient(opts.Authority),
		lifetime:       lifetime,
		backlog:        backlogOf(opts.Workspace),
		backlogChanged: make(chan struct{}, 1),
		replaying:      make(chan struct{}, 1),
		conversations:  map[string]*conversation{},
		unconfirmed:    map[string]bool{},
	}
	if err := s.restoreConversations(lifetime); err != nil {
		return nil, err
	}
	return s, nil
}

// OnEvent has fn called with each hook's event once the bus knows of it, and before the reply is
// built: lines that fn appends to the answer's Recap go into that. A stop whose mail another
// reader has taken comes a second time, with no mail. An event that the bus has missed comes late, with
// MissedAt set, and its lines go into the next reply. Fn must not block. Call OnEvent before the
// service gets its first hook.
func (s *Service) OnEvent(fn func(*coordv1.HookRequest, *coordv1.ReportTurnResponse)) {
	s.onEvent = append(s.onEvent, fn)
}

// OnUnplacedEvent is [Service.OnEvent] for the events that the bus did not answer, or has no agent for.
func (s *Service) OnUnplacedEvent(fn func(*coordv1.HookRequest)) {
	s.onUnplaced = append(s.onUnplaced, fn)
}

// Run reports the events that the bus has missed. It returns once ctx has ended and the goroutines
// of all conversations have too. Ctx has to be the lifetime that [Open] was given.
func (s *Service) Run(ctx context.Context) error {
	s.keepReplaying(ctx)

	// A conversation starts under the lock, and only within the lifetime. So none starts after this.
	s.mu.Lock()
	clear(s.conversations)
	s.mu.Unlock()

	s.workers.Wait()
	return nil
}

// warnIfFailed logs a failure that must not cost a hook the rest of its answer.
func (s *Service) warnIfFailed(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		s.opts.Log.Warn(ctx, "cannot "+what, slog.Error(err))
	}
}
