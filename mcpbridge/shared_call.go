package mcpbridge

// This file passes a call of a shared server's tool to the daemon, and the answer back.

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/mcpbridge/toolcall"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// callShared returns the server's own result or error. If coord could not get one,
// the result says why, for the model to read. Even a refusal is then marked as an
// error, since it must not pass for the tool's own result.
func (b *Bridge) callShared(ctx context.Context, req *mcp.CallToolRequest) (mcp.Result, error) {
	c := &call{Bridge: b}
	if err := c.findSession(ctx, req, noActor); err != nil {
		return errorResult(err), nil
	}
	ctx, cancel := c.untilUnwanted(ctx)
	defer cancel()
	if err := c.session.awaitAttached(ctx); err != nil {
		return errorResult(err), nil
	}

	arguments := string(req.Params.Arguments)
	if arguments == "null" {
		arguments = ""
	}
	request := &coordv1.CallServerToolRequest{
		Caller:    c.caller(),
		Environ:   b.packedEnviron(),
		Tool:      req.Params.Name,
		Arguments: &coordv1.Json{Text: arguments},
	}
	result, err := toolcall.Do(ctx, b.servers.DRPCConn(), request, progressRelay(ctx, req))
	if serverErr, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return nil, serverErr
	}
	if err != nil {
		return errorResult(err), nil
	}
	return &rawResult{text: result}, nil
}

// progressRelay returns a function that passes a server's progress on to the client,
// under the client's own token. It is nil if the client asked for none.
func progressRelay(ctx context.Context, req *mcp.CallToolRequest) func(json.RawMessage) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	return func(text json.RawMessage) {
		params := &mcp.ProgressNotificationParams{}
		if err := json.Unmarshal(text, params); err != nil {
			return
		}
		params.ProgressToken = token
		_ = req.Session.NotifyProgress(ctx, params) // A client that is gone needs none.
	}
}

// A rawResult is a server's result as it was sent.
type rawResult struct {
	mcp.ResultBase

	text json.RawMessage
	// isCacheable says that the stateless revision has such a result say how it may be cached.
	isCacheable bool
}

// MarshalJSON adds the fields that the stateless revision of MCP requires and an
// older server leaves out.
func (r *rawResult) MarshalJSON() ([]byte, error) {
	// The SDK fills in Meta only for a client that speaks that revision.
	if r.Meta == nil {
		return r.text, nil
	}

	var members map[string]json.RawMessage
	_ = json.Unmarshal(r.text, &members) // What is not an object is passed on as it is.
	if members == nil || members["resultType"] != nil {
		return r.text, nil
	}
	members["resultType"] = json.RawMessage(`"complete"`)
	if r.isCacheable {
		members["ttlMs"] = json.RawMessage("0")
		members["cacheScope"] = json.RawMessage(`"private"`)
	}
	return json.Marshal(members)
}
