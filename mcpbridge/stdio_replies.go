package mcpbridge

// This file tracks the calls on stdio from their arrival until their responses are written.

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An openCall is a call that has yet to be answered.
type openCall struct {
	*reply

	// batch is nil for a call that had a line to itself.
	batch *batch
}

// openReply starts to track the reply to a call. It returns false if id is in use.
func (t *stdioTransport) openReply(id jsonrpc.ID, b *batch) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, inUse := t.replies[id.Raw()]; inUse {
		return false
	}
	if b != nil {
		b.open++ // The SDK has none of its messages yet, so nothing else can use it.
	}
	t.replies[id.Raw()] = openCall{reply: newReply(t.ctx), batch: b}
	t.unanswered.add()
	return true
}

// cancelReply gives up the reply that the params of a cancellation name.
func (t *stdioTransport) cancelReply(params json.RawMessage) {
	var cancelled mcp.CancelledParams
	_ = json.Unmarshal(params, &cancelled) // Without an id it cancels nothing.
	id, err := jsonrpc.MakeID(cancelled.RequestID)
	if err != nil {
		return
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if call, isOpen := t.replies[id.Raw()]; isOpen {
		call.cancel()
	}
}

// replyTo returns the reply to an open call.
func (t *stdioTransport) replyTo(id jsonrpc.ID) *reply {
	t.mu.Lock()
	defer t.mu.Unlock()
	if call, isOpen := t.replies[id.Raw()]; isOpen {
		return call.reply
	}

	// The connection has ended since the call came in.
	r := newReply(t.ctx)
	r.finish(false)
	return r
}

// takeCall stops tracking the call that msg answers, if it does answer one. From
// here on a cancellation is too late, and the id is free again.
func (t *stdioTransport) takeCall(msg jsonrpc.Message) (_ openCall, ok bool) {
	resp, isResponse := msg.(*jsonrpc.Response)
	if !isResponse {
		return openCall{}, false
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	call, ok := t.replies[resp.ID.Raw()]
	delete(t.replies, resp.ID.Raw())
	return call, ok
}

// abandonReplies ends the connection, and finishes its open replies as unwritten.
func (t *stdioTransport) abandonReplies() {
	t.hangUp(nil)
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, call := range t.replies {
		delete(t.replies, id)
		call.finish(false)
	}
}

// dropIfUnwanted finishes a reply as unwritten if its call was cancelled, and reports whether it did.
func (t *stdioTransport) dropIfUnwanted(r *reply) bool {
	unwanted := r.ctx.Err() != nil
	if unwanted {
		t.finishReply(r, false)
	}
	return unwanted
}

func (t *stdioTransport) finishReply(r *reply, written bool) {
	r.finish(written)
	t.unanswered.done()
}
