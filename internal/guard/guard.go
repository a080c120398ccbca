package guard

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Options is what a [Guard] needs from the daemon.
type Options struct {
	Sessions Sessions
	// Workspace is the name of the daemon's workspace.
	Workspace string
	// Authority reaches the workspace's bus, whether that is in the daemon or on a hub.
	Authority drpc.Conn
	// Away reports whether the bus is known to be out of reach.
	Away func() bool
	// CheckSubagent refuses a command that would take an agent's mail or name, if
	// a subagent runs it.
	CheckSubagent func(*coordv1.Caller) error
	// Stopping is closed when the daemon begins to shut down.
	Stopping <-chan struct{}
	Log      slog.Logger
}

// Guard keeps the sessions of one workspace, and checks the calls that reach its
// daemon.
type Guard struct {
	opts   Options
	agents coordv1.DRPCAgentServiceClient
	brake  coordv1.DRPCBrakeServiceClient
	// refreshDue holds a token when the bus should be asked about the sessions again.
	refreshDue chan struct{}

	// filesMu is held while a session's file is changed, and guards allPausedBy.
	filesMu sync.Mutex
	// allPausedBy names who has paused all agents, including those yet to join.
	allPausedBy string

	// moveMu is held while a session is brought over from another workspace.
	moveMu sync.Mutex

	// pendingBridges holds, by id, the [Session] of each attached bridge whose client is
	// no known editor. It is stored as a file only once the bridge acts.
	pendingBridges sync.Map

	// unbound has the id of each session that had no agent when the bus was last asked.
	unbound sync.Map
}

// New returns the guard of a daemon.
func New(opts Options) *Guard {
	return &Guard{
		opts:       opts,
		agents:     coordv1.NewDRPCAgentServiceClient(opts.Authority),
		brake:      coordv1.NewDRPCBrakeServiceClient(opts.Authority),
		refreshDue: make(chan struct{}, 1),
	}
}

// AddFleetAgent gives a fleet agent its session. Call it before the supervisor
// starts the agent's command.
func (g *Guard) AddFleetAgent(supervisor *coordv1.Process, id, name string) error {
	return g.add(Session{Process: supervisor, Caller: &coordv1.Caller{AgentId: id}, Name: name})
}

// AddProgram gives a session to a program that the daemon runs for agents, such as
// a shared server, so that nothing under it passes for the person.
func (g *Guard) AddProgram(pid int) error {
	return g.add(Session{Process: proc.Find(pid), Caller: &coordv1.Caller{Session: "program"}})
}

// AddConversation gives a session to the editor that runs a hook. If a person ran the hook
// by hand, the process above it is their terminal, which gets none.
func (g *Guard) AddConversation(ctx context.Context, hook *coordv1.Caller) {
	editor := proc.EditorOf(hook.GetOrigin())
	if editor == nil || editors.ForProgram(editor.GetName()) == nil {
		return
	}
	s := newSession(editor, hook)
	if ws := g.opts.Sessions.currentWorkspace(s); ws != nil && ws.Name != g.opts.Workspace {
		return // The last daemon left this conversation, and its repository has moved since.
	}

	// The editor may have come with its repository from another workspace. It gets its
	// session here even if the older ones cannot be brought over.
	stored, adoptErr := g.opts.Sessions.ofProcess(editor)
	if adoptErr == nil {
		adoptErr = g.adopt(ctx, stored)
	}
	addErr := g.add(s)
	g.warnIfFailed(ctx, errors.Join(adoptErr, addErr))
	g.refreshIfUnbound(hook)
}

// newSession returns the session of a bridge or a conversation that runs in p.
func newSession(p *coordv1.Process, c *coordv1.Caller) Session {
	return Session{
		Process: p,
		Caller:  &coordv1.Caller{Session: c.GetSession(), Origin: c.GetOrigin()},
		Name:    c.GetBound(),
	}
}

// add stores a session unless it is there already, as it is after a restart of the daemon.
func (g *Guard) add(s Session) error {
	if !proc.Alive(s.Process) {
		return nil
	}
	g.filesMu.Lock()
	defer g.filesMu.Unlock()
	s.Workspace = g.opts.Workspace
	s.PausedBy = g.allPausedBy
	if stored, err := g.opts.Sessions.has(s); stored || err != nil {
		return err
	}
	if err := g.opts.Sessions.save(s); err != nil {
		return fmt.Errorf("store an agent's session: %w", err)
	}
	g.requestRefresh()
	return nil
}

func (g *Guard) isOwn(s Session) bool     { return s.Workspace == g.opts.Workspace }
func (g *Guard) isForeign(s Session) bool { return !g.isOwn(s) }

// warnIfFailed logs a failure that must not cost an editor its call. The bus still knows
// the session.
func (g *Guard) warnIfFailed(ctx context.Context, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		g.opts.Log.Warn(ctx, "cannot keep the sessions of this machine's agents", slog.Error(err))
	}
}
