package hooks

import (
	"context"
	"sync"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// This file has the goroutines that keep a conversation's agent present on the bus.

const (
	// editorGrace is the time that a first hook has to show which process the editor is. Until
	// then, a wrapper that has already exited may be taken for it.
	editorGrace = 500 * time.Millisecond
	// heartbeatInterval is how often the bus is told that an agent's hooks still fire.
	heartbeatInterval = 10 * time.Second
	// maxRetryDelay is the longest pause between two tries at a hub that is out of reach.
	// The failures are not logged here, since the link to the hub reports them.
	maxRetryDelay = 5 * time.Second
)

// runConversation owns a conversation's goroutines, until the conversation is closed, its
// editor dies or the daemon stops.
func (s *Service) runConversation(ctx context.Context, conv *conversation) {
	defer close(conv.removed)
	err := s.saveConversation(ctx, conv)
	s.warnIfFailed(ctx, "store a conversation", err)

	var running sync.WaitGroup
	running.Go(func() { s.stayAttached(ctx, conv) })
	running.Go(func() { s.wakeForMail(ctx, conv) })
	running.Go(func() { s.sendHeartbeats(ctx, conv) })
	running.Go(func() { s.watchFailures(ctx, conv) })
	s.awaitEditorExit(ctx, conv)
	conv.end()
	running.Wait()

	err = s.deleteConversation(conv.caller.GetSession())
	s.warnIfFailed(s.lifetime, "forget a conversation", err)

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conversations, conv.caller.GetSession())
	s.setSubagentActive(conv.agentID, false)
}

// awaitEditorExit returns when the editor has died or ctx ends.
func (s *Service) awaitEditorExit(ctx context.Context, conv *conversation) {
	if retry.Sleep(ctx, editorGrace) != nil {
		return
	}
	for ctx.Err() == nil && proc.Alive(conv.editor.Load()) {
		s.awaitEditorChange(ctx, conv)
	}
}

// awaitEditorChange returns when the editor has died, a hook has shown that it is another
// process, or ctx ends.
func (s *Service) awaitEditorChange(ctx context.Context, conv *conversation) {
	ctx, cancel := context.WithCancel(ctx)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer cancel()
	waiting.Go(func() {
		s.opts.AwaitExit(ctx, conv.editor.Load())
		cancel()
	})

	select {
	case <-conv.editorChanged:
	case <-ctx.Done():
	}
}

// sendHeartbeats tells the bus of the hooks that fire, so that no hook has to wait for that write.
func (s *Service) sendHeartbeats(ctx context.Context, conv *conversation) {
	for retry.Sleep(ctx, heartbeatInterval) == nil {
		select {
		case <-conv.heartbeatDue:
			// If this one is lost, the next makes up for it.
			_, _ = s.agents.Heartbeat(ctx, &coordv1.HeartbeatRequest{Caller: conv.sessionCaller()})
		case <-ctx.Done():
		}
	}
}

// stayAttached holds the stream that attaches the conversation's session, until ctx ends.
// However a stream ends, it opens another.
func (s *Service) stayAttached(ctx context.Context, conv *conversation) {
	markAttached := sync.OnceFunc(func() { close(conv.attached) })
	_ = retry.Until(ctx, maxRetryDelay, func() error {
		stream, err := s.agents.Attach(ctx, &coordv1.AttachRequest{Caller: conv.sessionCaller()})
		if err != nil {
			return err
		}
		defer stream.Close()
		for {
			if _, err := stream.Recv(); err != nil {
				return err
			}
			markAttached()
		}
	})
}
