// Package upstream is one connection to one MCP server, shared by many callers.
//
// It uses the SDK's transports but not its client, which decodes tools and
// results into structs and so drops fields and rounds numbers. Here both stay
// the bytes that the server sent.
package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentcoord/coord/mcpbridge/servers/internal/oauth"
)

const (
	// maxMessage is the most bytes that a server may send in one message.
	maxMessage = 16 << 20
	// progressQueueSize is how many progress notifications wait for a slow caller
	// before more are dropped.
	progressQueueSize = 1024
)

// A transport carries messages to and from a server. It is a [process] or a [remote].
type transport interface {
	Read(context.Context) (jsonrpc.Message, error)
	Write(context.Context, jsonrpc.Message) error
	Close() error
}

// Conn is a live connection. Its methods may be called concurrently.
type Conn struct {
	transport transport
	// root is the checkout, which the server may ask for.
	root string
	// login is nil if the server has no use for one.
	login *oauth.Session
	// statelessMeta goes with every request to a server that has no handshake. It is
	// nil for any other.
	statelessMeta map[string]any
	info          Info

	toolsChanged     chan struct{}
	promptsChanged   chan struct{}
	resourcesChanged chan struct{}
	subscribers      subscribers

	ctx     context.Context //nolint:containedctx // It ends with the connection, and its cause says why.
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	lastID  int64
	pending map[int64]*pendingCall
}

// A pendingCall is a request that awaits its answer. Its id is also its progress
// token, so that the ids and tokens of different callers never collide.
type pendingCall struct {
	id     int64
	answer chan *jsonrpc.Response
	// progress is nil if the caller wants none.
	progress chan json.RawMessage
}

func newConn(t transport, target Target) *Conn {
	c := &Conn{
		transport:        t,
		root:             target.Root,
		login:            target.Login,
		toolsChanged:     make(chan struct{}, 1),
		promptsChanged:   make(chan struct{}, 1),
		resourcesChanged: make(chan struct{}, 1),
		pending:          map[int64]*pendingCall{},
	}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.workers.Go(c.readLoop)
	return c
}

// Done is closed once the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err says why the connection ended, and is nil until it has.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// ToolsChanged receives when the server's tools may have changed.
func (c *Conn) ToolsChanged() <-chan struct{} { return c.toolsChanged }

// PromptsChanged receives when its list of prompts may have changed.
func (c *Conn) PromptsChanged() <-chan struct{} { return c.promptsChanged }

// ResourcesChanged receives when its list of resources, or of their templates, may have changed.
func (c *Conn) ResourcesChanged() <-chan struct{} { return c.resourcesChanged }

// Close ends the connection, and with it every process that the server started.
func (c *Conn) Close() { c.CloseFor(errors.New("the server was stopped")) }

// CloseFor is [Conn.Close] with the error that the open requests get.
func (c *Conn) CloseFor(reason error) {
	c.mu.Lock()
	c.end(reason) // No worker starts after this.
	c.mu.Unlock()

	_ = c.transport.Close() // Nothing more can be done for a server that is gone.
	c.workers.Wait()
}

// request sends a request and waits for its answer. An error from the server is a
// *jsonrpc.Error. OnProgress, if set, runs on the caller's goroutine.
func (c *Conn) request(ctx context.Context, method string, params map[string]any, onProgress func(json.RawMessage)) (json.RawMessage, error) {
	call := c.addPending(onProgress != nil)
	defer c.removePending(call.id)
	msg, err := c.encode(call, method, params)
	if err != nil {
		return nil, err
	}
	if err := c.write(ctx, msg); err != nil {
		return nil, err
	}

	for {
		select {
		case params := <-call.progress:
			onProgress(c.maskJSON(params))
		case answer := <-call.answer:
			for len(call.progress) > 0 {
				onProgress(c.maskJSON(<-call.progress))
			}
			return c.maskJSON(answer.Result), c.maskError(answer.Error)
		case <-ctx.Done():
			// The protocol forbids cancelling the handshake.
			if method != "initialize" && !c.cancelsByHangingUp() {
				params := fmt.Appendf(nil, `{"requestId":%d}`, call.id)
				c.sendInBackground(&jsonrpc.Request{Method: "notifications/cancelled", Params: params})
			}
			return nil, context.Cause(ctx)
		case <-c.ctx.Done():
			if len(call.answer) == 0 { // An answer that came just before the end still counts.
				return nil, c.Err()
			}
		}
	}
}

// write sends a request. Over HTTP that lasts until the server sends headers, which may be only
// with its answer. A write that the end of ctx or of the connection cuts short returns nil.
func (c *Conn) write(ctx context.Context, msg *jsonrpc.Request) error {
	// The answer's stream is read under this context, so it must outlast the write.
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.ctx, func() {
		// Only the server's own refusal can tell that this request had no effect and may be repeated.
		if !errors.Is(c.Err(), ErrSessionLost) {
			cancel()
		}
	})
	err := c.transport.Write(ctx, msg)
	stop()
	if err == nil || ctx.Err() != nil {
		return nil //nolint:nilerr // The caller's wait for the answer reports what has ended.
	}
	return c.handleWriteError(err)
}

// handleWriteError drops the SDK's own JSON-RPC codes from an error, so that only what
// the server really answered passes for its answer.
func (c *Conn) handleWriteError(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return c.handleHTTPError(failed.Err, 1) // The outer error quotes the URL, which may hold a secret.
	}
	const codeRejectedBySDK = -32005
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code != codeRejectedBySDK {
		return c.maskError(answer)
	}
	return errors.New(err.Error())
}

func (c *Conn) addPending(wantsProgress bool) *pendingCall {
	call := &pendingCall{answer: make(chan *jsonrpc.Response, 1)}
	if wantsProgress {
		call.progress = make(chan json.RawMessage, progressQueueSize)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	call.id = c.lastID
	c.pending[call.id] = call
	return call
}

func (c *Conn) removePending(id int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, id)
}

// findPending returns nil if nobody waits for id.
func (c *Conn) findPending(id int64) *pendingCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[id]
}

// encode makes the request of a call. It adds "_meta" to params if need be.
func (c *Conn) encode(call *pendingCall, method string, params map[string]any) (*jsonrpc.Request, error) {
	meta := map[string]any{}
	maps.Copy(meta, c.statelessMeta)
	if call.progress != nil {
		meta["progressToken"] = call.id
	}
	if len(meta) > 0 {
		params["_meta"] = meta
	}

	text, err := json.Marshal(params)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", method, err)
	}
	id, err := jsonrpc.MakeID(float64(call.id))
	return &jsonrpc.Request{ID: id, Method: method, Params: text}, err
}
