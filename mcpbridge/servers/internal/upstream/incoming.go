package upstream

import (
	"context"
	"encoding/json"
	"net/url"
	"path/filepath"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// backgroundWriteTimeout bounds a write that no caller waits for.
const backgroundWriteTimeout = 5 * time.Second

// readLoop handles what the server sends, and ends the connection when that fails.
func (c *Conn) readLoop() {
	for {
		msg, err := c.transport.Read(c.ctx)
		if err != nil {
			c.end(err)
			return
		}
		c.dispatch(msg)
	}
}

// dispatch handles one message. It never blocks, since one slow caller must not hold
// up the others.
func (c *Conn) dispatch(msg jsonrpc.Message) {
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		id, _ := msg.ID.Raw().(int64)
		if call := c.findPending(id); call != nil {
			trySend(call.answer, msg)
		}
	case *jsonrpc.Request:
		if msg.IsCall() {
			c.sendInBackground(c.responseTo(msg))
		} else {
			c.handleNotification(msg)
		}
	}
}

func (c *Conn) handleNotification(msg *jsonrpc.Request) {
	var params struct {
		URI           string
		ProgressToken int64
		Notifications struct{ ResourceSubscriptions []string }
		Meta          struct {
			SubscriptionID int64 `json:"io.modelcontextprotocol/subscriptionId"`
		} `json:"_meta"`
	}
	_ = json.Unmarshal(msg.Params, &params) // What is missing or malformed names no call and no resource.

	switch msg.Method {
	case "notifications/tools/list_changed":
		trySend(c.toolsChanged, struct{}{})
	case "notifications/prompts/list_changed":
		trySend(c.promptsChanged, struct{}{})
	case "notifications/resources/list_changed":
		trySend(c.resourcesChanged, struct{}{})
	case "notifications/resources/updated":
		c.subscribers.announce(params.URI)
	case "notifications/subscriptions/acknowledged":
		c.reportProgress(params.Meta.SubscriptionID, msg.Params)
		if len(params.Notifications.ResourceSubscriptions) == 0 {
			c.doubtLists()
		}
	case "notifications/progress":
		c.reportProgress(params.ProgressToken, msg.Params)
	}
}

func (c *Conn) reportProgress(id int64, params json.RawMessage) {
	if call := c.findPending(id); call != nil {
		trySend(call.progress, params)
	}
}

// doubtLists reports every list as changed, after a time in which no change could be announced.
func (c *Conn) doubtLists() {
	trySend(c.toolsChanged, struct{}{})
	trySend(c.promptsChanged, struct{}{})
	trySend(c.resourcesChanged, struct{}{})
}

// trySend drops v if ch has no room for it.
func trySend[T any](ch chan T, v T) {
	select {
	case ch <- v:
	default:
	}
}

// responseTo answers a request from the server. Nothing in such a request says
// which call it belongs to, so one meant for a person or a model is refused.
func (c *Conn) responseTo(req *jsonrpc.Request) *jsonrpc.Response {
	resp := &jsonrpc.Response{ID: req.ID}
	switch req.Method {
	case "ping":
		resp.Result = json.RawMessage("{}")
	case "roots/list":
		uri := url.URL{Scheme: "file", Path: c.root}
		root := map[string]string{"uri": uri.String(), "name": filepath.Base(c.root)}
		resp.Result, resp.Error = json.Marshal(map[string]any{"roots": []any{root}})
	default:
		resp.Error = unroutableError(req.Method)
	}
	return resp
}

func unroutableError(method string) *jsonrpc.Error {
	return &jsonrpc.Error{
		Code:    jsonrpc.CodeMethodNotFound,
		Message: "coord shares this server between agents and cannot pass " + method + " to one of them",
	}
}

func (c *Conn) sendInBackground(msg jsonrpc.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	c.workers.Go(func() {
		ctx, cancel := context.WithTimeout(c.ctx, backgroundWriteTimeout)
		defer cancel()
		_ = c.transport.Write(ctx, msg) // A broken transport shows in the next read.
	})
}
