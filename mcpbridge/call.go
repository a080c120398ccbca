package mcpbridge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A call is one use of a tool: its arguments, who makes it, and its reply.
type call struct {
	*Bridge
	args

	session *session
	reply   *reply
	// claimedName is the agent that the call says it is, if it names one.
	claimedName string
	// unattached says that the session could not attach, and the tool runs all the same.
	unattached bool
	// succeeded is set once the tool has a result that is no error.
	succeeded atomic.Bool
}

// callBuiltin runs a built-in tool, from its raw arguments to the fields of its
// result. Every built-in tool passes here, so this is also the place to add a
// field to all results.
func (b *Bridge) callBuiltin(ctx context.Context, t *tool, req *mcp.CallToolRequest) (result fields, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			fmt.Fprintf(os.Stderr, "coord mcp: %s: %v\n%s", t.name, fault, debug.Stack())
			result = nil
			err = errcode.Internal.Errorf("%s failed on a fault in coord: %v", t.name, fault)
		}
	}()

	parsed, unknown, err := parseArgs(req.Params.Arguments, t.params)
	if err != nil {
		return nil, err
	}
	c := &call{Bridge: b, args: parsed, claimedName: parsed.text(t.actor)}
	if err := c.findSession(ctx, req, t.actor); err != nil {
		return nil, err
	}
	ctx, cancel := c.untilUnwanted(ctx)
	defer cancel()

	// A session cannot attach while the hub is away. The tool still runs, since the
	// context is on this machine and the other RPCs retry by themselves.
	err = c.session.awaitAttached(ctx)
	c.unattached = errcode.Of(err) == errcode.Unavailable
	if err != nil && !c.unattached {
		return nil, err
	}
	if c.unattached && t.actor == noActor {
		return t.run(ctx, c)
	}

	if err := b.registerRole(ctx, c.session); err != nil {
		return nil, err
	}
	result, err = t.run(ctx, c)
	if result != nil && err == nil {
		c.succeeded.Store(true)
		addIgnored(result, unknown)
		c.addNotices(ctx, result)
	}
	return result, err
}

// addIgnored names the arguments that had no effect, so that a model does not count on them.
func addIgnored(result fields, unknown []string) {
	const maxNameBytes = 20
	var ignored []string
	for _, name := range unknown[:min(len(unknown), maxUnknown)] {
		// Some clients give their name in every call, and one editor adds a flag of its own.
		if name != "agentId" && name != "wait_for_previous" {
			ignored = append(ignored, truncate(name, maxNameBytes))
		}
	}
	if ignored != nil {
		result["ignored_arguments"] = ignored
	}
}

// A clientRequest is any request that the SDK's server has received.
type clientRequest interface {
	mcp.Request

	GetID() jsonrpc.ID
	ClientInfo() *mcp.Implementation
}

// findSession sets the call's session and its reply. Actor is the tool's argument
// that names who acts.
func (c *call) findSession(ctx context.Context, given mcp.Request, actor string) error {
	req := given.(clientRequest) //nolint:forcetypeassert // The SDK's server has one generic type of request.
	thread := threadOf(req)
	if c.stdio == nil {
		return c.findHTTPSession(ctx, req, actor, thread)
	}
	c.session = c.stdioSession(thread, req.ClientInfo)
	c.reply = c.stdio.replyTo(req.GetID())
	return nil
}

// threadOf returns Codex's id for the conversation that calls a tool or reads a resource, or "".
func threadOf(req mcp.Request) string {
	var meta mcp.Meta
	switch req := req.(type) {
	case *mcp.CallToolRequest:
		meta = req.Params.Meta
	case *mcp.ReadResourceRequest:
		meta = req.Params.Meta
	}
	thread, _ := meta["threadId"].(string)
	return thread
}

// caller returns a new Caller for one request.
func (c *call) caller() *coordv1.Caller {
	caller := c.session.caller()
	caller.Name = c.claimedName
	return caller
}

// untilUnwanted returns a context that ends when the call's result is no longer wanted.
// Ctx is the one that the SDK has given the request.
func (c *call) untilUnwanted(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.stdio != nil {
		return c.reply.ctx, func() {} // The transport hears of all that would end ctx.
	}
	return c.reply.withCancel(ctx)
}

// errClosing is the cause of a wait that was cut short by the bridge's end.
var errClosing = errors.New("coord mcp is shutting down")

// waitContext returns the context for a request that waits for others. It also
// ends, with [errClosing], when the editor has hung up.
func (c *call) waitContext(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.waits, func() { cancel(errClosing) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
