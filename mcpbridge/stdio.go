package mcpbridge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/rpc/retry"
)

const (
	// attachDelay lets tools/list, which follows the handshake at once, be
	// answered before a daemon that is starting competes for the processor.
	attachDelay = 50 * time.Millisecond
	// drainTimeout is how long the open calls have to finish once input has ended.
	drainTimeout = 15 * time.Second
)

// ServeStdio serves one client that sends a JSON-RPC message a line, until ctx
// ends, out fails, or in has ended and what came before is answered. A read of
// in cannot be interrupted, so one may still be blocked when it returns.
func (b *Bridge) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	b.stdio = newStdioTransport(ctx, in, out)
	defer b.stdio.abandonReplies()
	ctx = b.stdio.ctx

	// Clients of agent-coord-mcp give their name in every call, so they need it listed.
	detail := shortSchema
	if b.opts.Sets.hasAny(AgentCoord) {
		detail = fullSchema
	}
	b.offerBuiltins(detail)
	if _, err := b.server.Connect(ctx, b.stdio, nil); err != nil {
		return err
	}

	select {
	case <-ctx.Done():
	case <-b.stdio.eof:
		b.endWaits()
		draining, cancel := context.WithTimeout(ctx, drainTimeout)
		defer cancel()
		b.stdio.unanswered.wait(draining)
	}

	if err, failed := errors.AsType[*streamError](context.Cause(ctx)); failed {
		return err
	}
	return nil
}

// greetEditor starts the editor's session, so that it is online before its agent's first
// call. It reports whether that agent has a name already.
func (b *Bridge) greetEditor(params *mcp.InitializeParams) (hasName bool) {
	var client *mcp.Implementation
	if params != nil {
		client = params.ClientInfo
	}
	if !mayNameOtherFolder(params) {
		b.stay()
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.startWorker(func(ctx context.Context) {
		_ = retry.Sleep(ctx, attachDelay) // If the bridge has closed, the session opens no stream.
		if b.placement.wait(ctx) == nil {
			b.stdioSession("", func() *mcp.Implementation { return client })
		}
	})
	return b.boundName(b.editorEnv(editorName(client), "")) != ""
}

// stdioSession returns the session of a Codex thread, or for "" that of the whole
// connection. It calls client only if the session is new.
func (b *Bridge) stdioSession(thread string, client func() *mcp.Implementation) *session {
	key := sessionKey{thread: thread}
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sessions[key]; s != nil {
		return s
	}

	s := newSession(key)
	s.editor = editorName(client())
	s.getenv = b.editorEnv(s.editor, thread)
	s.bound = b.boundName(s.getenv)
	b.startSession(s)
	return s
}

// editorEnv returns the reader of a conversation's environment. Some editors run all conversations
// in one process unless told not to, and hand each of them the environment of the first.
func (b *Bridge) editorEnv(editor, thread string) func(string) string {
	sharesProcess := thread != "" || editors.SharesProcess(editor)
	if sharesProcess && b.opts.Getenv(editors.OwnProcessVariable) == "" {
		return emptyEnv
	}
	return b.opts.Getenv
}

// boundName returns the only agent that a conversation may act as, or "".
func (b *Bridge) boundName(getenv func(string) string) string {
	return cmp.Or(b.opts.Bound, getenv("COORD_AGENT"))
}
