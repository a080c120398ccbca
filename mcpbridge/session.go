package mcpbridge

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A sessionKey tells apart the conversations that one bridge serves.
type sessionKey struct {
	// mcpSession is the id of the MCP session, over HTTP.
	mcpSession string
	// Where the protocol has no sessions, the token's subject and the agent's name
	// stand in for that id.
	subject, agent string
	// thread is Codex's id for a conversation.
	thread string
}

// A session is one conversation. The first name that it gives binds it to an agent.
// It is attached while its Attach stream is open, and its agent is online for as long.
type session struct {
	id string
	// anonymous marks the one session of all stateless callers that give no name.
	anonymous bool
	thread    string
	lineage   []*coordv1.Process
	// getenv reads the environment of the conversation's editor.
	getenv func(string) string
	// end closes the Attach stream for good.
	end context.CancelFunc
	// retryNow cuts short the pause before the next attempt to attach.
	retryNow chan struct{}
	role     roleRegistration

	// Bridge.mu guards these two.
	key      sessionKey
	presence httpPresence

	mu sync.Mutex
	// bound is the only agent that the session may act as, if it was started with one.
	bound  string
	editor string
	// attempt is the attempt to attach that is under way, or that has succeeded.
	attempt *attachAttempt
	leases  map[*lease]struct{}

	// startHash is the context's hash when the session began.
	startHash string
	// seenHash is that hash when the agent last looked at the context.
	seenHash string
	// quietHash is that hash when there was last no notice for the agent.
	quietHash string
	// baselineMoves counts the moves of the agent's baseline, each of which voids quietHash.
	baselineMoves int

	// askedForConflicts is the news on which it last asked for a notice of conflicts.
	askedForConflicts atomic.Pointer[coordv1.WatchConflictNoticesResponse]
}

// An attachAttempt is one try at opening a session's stream.
type attachAttempt struct {
	// done is closed when the attempt has succeeded, or failed with err.
	done chan struct{}
	err  error
}

func newAttachAttempt() *attachAttempt { return &attachAttempt{done: make(chan struct{})} }

func newSession(key sessionKey) *session {
	return &session{
		id:       rand.Text(),
		thread:   key.thread,
		getenv:   emptyEnv,
		retryNow: make(chan struct{}, 1),
		key:      key,
		attempt:  newAttachAttempt(),
		leases:   map[*lease]struct{}{},
	}
}

func emptyEnv(string) string { return "" }

// editorName is empty for a client that is not a known editor.
func editorName(client *mcp.Implementation) string {
	if client == nil {
		return ""
	}
	if e := editors.ForClient(client.Name); e != nil {
		return e.Name
	}
	return ""
}

// startSession adds a new session to the bridge, and has it attach. The caller holds b.mu.
func (b *Bridge) startSession(s *session) {
	ctx, end := context.WithCancel(b.lifetime)
	s.end = end
	b.sessions[s.key] = s
	b.startWorker(func(context.Context) { b.stayAttached(ctx, s) })
	b.startWorker(func(context.Context) { b.recordStartHash(ctx, s) })
}

// caller returns a new Caller that says which session makes a request.
func (s *session) caller() *coordv1.Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &coordv1.Caller{
		Session: s.id,
		Bound:   s.bound,
		Origin:  &coordv1.Origin{Client: s.editor, Thread: s.thread, Lineage: s.lineage},
	}
}

// rebind carries a binding that the session was started with over to a new name.
func (s *session) rebind(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bound != "" {
		s.bound = name
	}
}

// awaitAttached returns once the session is attached, or with the reason why the
// next attempt failed.
func (s *session) awaitAttached(ctx context.Context) error {
	s.mu.Lock()
	attempt := s.attempt
	s.mu.Unlock()
	select {
	case <-attempt.done:
		return attempt.err
	default:
	}

	select {
	case s.retryNow <- struct{}{}:
	default:
	}
	select {
	case <-attempt.done:
		return attempt.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stayAttached holds a session's stream open until ctx ends, whatever becomes of
// the daemon meanwhile.
func (b *Bridge) stayAttached(ctx context.Context, s *session) {
	delay := backoff.NewExponentialBackOff()
	delay.InitialInterval = 50 * time.Millisecond
	delay.Multiplier = 2
	delay.MaxInterval = maxRetryDelay

	for ctx.Err() == nil {
		if attached := b.attach(ctx, s); attached {
			delay.Reset()
		}
		select {
		case <-time.After(delay.NextBackOff()):
		case <-s.retryNow:
		case <-ctx.Done():
		}
	}
}

// attach carries out the session's current attempt. If that succeeds, it returns
// only when the stream has ended. Either way it leaves a new attempt to wait on.
func (b *Bridge) attach(ctx context.Context, s *session) (attached bool) {
	attempt := s.attempt // Only this goroutine replaces it.
	stream, err := b.agents.Attach(ctx, &coordv1.AttachRequest{Caller: s.caller()})
	if err == nil {
		defer stream.Close()
		_, err = stream.Recv()
	}
	if err != nil {
		// The next attempt is in place first, so that no later call gets this error.
		s.renewAttempt()
		attempt.err = err
		close(attempt.done)
		return false
	}

	close(attempt.done)
	_ = b.registerRole(ctx, s) // The next call tries again, and reports a failure.
	b.offerEnviron(ctx)
	_, _ = stream.Recv() // However the stream ends, the cure is to open another.
	s.renewAttempt()
	return true
}

func (s *session) renewAttempt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempt = newAttachAttempt()
}
