package hooks

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A conversation is one chat with a model that is open in an editor. Each hook is a
// process that lives for milliseconds, so it is the conversation that keeps the hooks'
// session attached to the bus for as long as the editor runs.
type conversation struct {
	caller *coordv1.Caller
	// routes has what it takes to wake the editor from outside.
	routes *coordv1.WakeRoutes
	// queueArgs is set if the editor has a command that adds a prompt to a conversation.
	queueArgs func(conversation, line string) []string

	end      context.CancelFunc
	ended    <-chan struct{} // It is closed by end.
	removed  chan struct{}   // It is closed once the goroutines have stopped and the service has forgotten it.
	attached chan struct{}   // It is closed once the session has been attached for the first time.

	// These wake the waker. Each holds at most one token.
	hookFired     chan struct{}
	waiterArrived chan struct{}
	// These wake the goroutines that keep the agent present, in the same way.
	heartbeatDue  chan struct{}
	editorChanged chan struct{}

	// editor is the process whose death ends the conversation.
	editor atomic.Pointer[coordv1.Process]
	// lastHookAt is the time of the latest hook, in Unix milliseconds.
	lastHookAt atomic.Int64
	// announcedSeq is the number of the newest message that the editor was woken for.
	announcedSeq atomic.Int64
	// waiter is the "coord hook --wait" that waits in the background, if any.
	waiter atomic.Pointer[waiter]
	// editWarning is for the next hook whose reply reaches the model.
	editWarning atomic.Pointer[string]
	// unsaid is for that hook too. It is the recap of an event that the bus heard of too late for a reply.
	unsaid atomic.Pointer[[]string]

	// failures follows its turns, for the errors that no hook reports.
	failures *failureWatch

	// unmarkedSubagents counts the running subagents whose events the editor does not mark.
	unmarkedSubagents callCounter
	// subagentCoordCalls counts subagents' running calls of coord's tools.
	subagentCoordCalls callCounter
	// subagentOtherCalls counts their running calls of other tools, any of which may run a command.
	subagentOtherCalls callCounter

	// These are what the bus last said. They are guarded by Service.mu.
	agentID   string
	agentName string
}

// withSession returns a hook's caller with the id of its session, which is the same for
// all hooks of one conversation in one editor's process.
func withSession(hook *coordv1.Caller) (*coordv1.Caller, error) {
	origin := hook.GetOrigin()
	if _, err := editors.ByName(origin.GetClient()); err != nil {
		return nil, err
	}
	editor := proc.EditorOf(origin)
	if editor == nil || origin.GetConversation() == "" {
		return nil, errcode.Invalid.Errorf("a hook's origin needs a conversation, and a lineage that ends with the editor")
	}

	identity := fmt.Appendf(nil, "%q %q %q %d %d",
		origin.GetHost(), origin.GetClient(), origin.GetConversation(), editor.GetPid(), editor.GetStarted())
	return &coordv1.Caller{
		Session: fmt.Sprintf("%.16x", sha256.Sum256(identity)),
		Name:    hook.GetName(),
		Bound:   hook.GetBound(),
		Origin:  origin,
	}, nil
}

// sessionCaller returns the conversation's caller without any name. It is for all calls
// but ReportTurn, which alone may decide what the agent is called.
func (c *conversation) sessionCaller() *coordv1.Caller {
	return &coordv1.Caller{Session: c.caller.GetSession(), Origin: c.caller.GetOrigin()}
}

// agentCaller returns a caller for the agent that the bus has found for one of the conversation's events.
func (c *conversation) agentCaller(turn *coordv1.ReportTurnResponse) *coordv1.Caller {
	return &coordv1.Caller{AgentId: turn.GetAgentId(), Origin: c.caller.GetOrigin()}
}

// recordHook notes that the editor has just fired a hook.
func (c *conversation) recordHook() {
	c.lastHookAt.Store(time.Now().UnixMilli())
	notify(c.hookFired)
	notify(c.heartbeatDue)
}

// setEditor records which process the editor is.
func (c *conversation) setEditor(editor *coordv1.Process) {
	if was := c.editor.Swap(editor); was.GetPid() != editor.GetPid() {
		notify(c.editorChanged)
	}
}

func (c *conversation) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

// Conversations returns the session of each open conversation, with the id of its agent.
func (s *Service) Conversations() []*coordv1.Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	var callers []*coordv1.Caller
	for _, conv := range s.conversations {
		caller := conv.sessionCaller()
		caller.AgentId = conv.agentID
		callers = append(callers, caller)
	}
	return callers
}

// findConversation returns the conversation of a session, or nil.
func (s *Service) findConversation(session string) *conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conversations[session]
}

// openConversation returns the caller's conversation, and starts it if it is new.
func (s *Service) openConversation(caller *coordv1.Caller, routes *coordv1.WakeRoutes) *conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	if conv := s.conversations[caller.GetSession()]; conv != nil {
		return conv
	}

	ctx, cancel := context.WithCancel(s.lifetime)
	conv := &conversation{
		caller:        caller,
		routes:        routes,
		end:           cancel,
		ended:         ctx.Done(),
		removed:       make(chan struct{}),
		attached:      make(chan struct{}),
		hookFired:     make(chan struct{}, 1),
		waiterArrived: make(chan struct{}, 1),
		heartbeatDue:  make(chan struct{}, 1),
		editorChanged: make(chan struct{}, 1),
		failures:      newFailureWatch(caller.GetOrigin().GetClient(), routes),
	}
	if editor, err := editors.ByName(caller.GetOrigin().GetClient()); err == nil && editor.WakeRoute == editors.Queue {
		conv.queueArgs = editor.QueueArgs
	}
	conv.editor.Store(proc.EditorOf(caller.GetOrigin()))
	conv.lastHookAt.Store(time.Now().UnixMilli())

	if ctx.Err() == nil {
		s.conversations[caller.GetSession()] = conv
		s.workers.Go(func() { s.runConversation(ctx, conv) })
	}
	return conv
}

// attachConversation opens the caller's conversation, and waits until its session is
// attached to the bus. EditorPID is the process that the bus takes for the editor, or 0.
func (s *Service) attachConversation(
	ctx context.Context, caller *coordv1.Caller, routes *coordv1.WakeRoutes, editorPID int32,
) (*conversation, error) {
	// A conversation that was closed a moment ago and is back has to start afresh.
	if old := s.findConversation(caller.GetSession()); old != nil && old.hasEnded() {
		select {
		case <-old.removed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}

	conv := s.openConversation(caller, routes)
	for _, process := range caller.GetOrigin().GetLineage() {
		if process.GetPid() == editorPID {
			conv.setEditor(process) // What looked like a wrapper may be the editor itself.
			break
		}
	}

	select {
	case <-conv.attached:
	case <-conv.ended:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return conv, nil
}

// bindToAgent records whose conversation conv is, and ends those in the same editor that
// it replaces. Conv has to be attached by then, so that the agent is never gone in between.
func (s *Service) bindToAgent(conv *conversation, turn *coordv1.ReportTurnResponse, resumed bool) {
	// An editor with one bridge has one agent, so a resumed conversation replaces all others.
	replacesAll := resumed && turn.GetEditorPid() != 0 && conv.caller.GetOrigin().GetThread() == ""

	s.mu.Lock()
	defer s.mu.Unlock()
	conv.agentID = turn.GetAgentId()
	conv.agentName = turn.GetName()
	for _, other := range s.conversations {
		sameEditor := other.editor.Load().GetPid() == conv.editor.Load().GetPid()
		if other != conv && sameEditor && (replacesAll || other.agentID == conv.agentID) {
			other.end()
		}
	}
}

// notify leaves a token in a channel with room for one, unless one is there already.
func notify(tokens chan struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}
