package mcpbridge

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A shortcut serves the ordinary call of a built-in tool on stdio. The SDK's way
// takes two new goroutines and five passes over the JSON, which is more work than
// all the rest of a call. Anything out of the ordinary is left to the SDK.
type shortcut struct {
	bridge *Bridge
	// session is set once the SDK has accepted a handshake.
	session atomic.Pointer[mcp.ServerSession]
	// work goes to a worker that is idle, whose stack has already grown.
	work chan func()
	idle atomic.Int32
}

// maxIdle is enough workers for a wait and a call beside it.
const maxIdle = 2

// take reports whether it has begun to serve req.
func (s *shortcut) take(req *jsonrpc.Request) bool {
	ss := s.session.Load()
	if ss == nil || req.Method != "tools/call" || !req.IsCall() {
		return false
	}
	var params struct {
		Meta      mcp.Meta        `json:"_meta"`
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	}
	params.Meta = mcp.Meta{} // left nil, it would be made with room for 64
	if unmarshal(req.Params, &params) != nil {
		return false
	}
	b, version := s.bridge, params.Meta[mcp.MetaKeyProtocolVersion]
	_, hasCapabilities := params.Meta[mcp.MetaKeyClientCapabilities].(map[string]any)
	t, stateless := b.table[params.Name], version == statelessRevision && hasCapabilities
	if t == nil || version != nil && !stateless {
		return false
	}
	ctx := b.stdio.reply(req.ID).wanted
	s.start(b.stdio.ctx, func() {
		text, isError := outcome(b.run(ctx, t, &mcp.CallToolRequest{
			Session: ss, ID: req.ID, Params: &mcp.CallToolParamsRaw{Meta: params.Meta, Name: params.Name, Arguments: params.Arguments},
		}))
		result := toolResult(text, isError)
		if stateless {
			result["resultType"], result["_meta"] = "complete", fields{mcp.MetaKeyServerInfo: fields{"name": serverName, "version": kept(b.opts.Version)}}
		}
		response := fields{"jsonrpc": "2.0", "id": encodeID(req.ID), "result": result}
		_ = b.stdio.respond(req.ID, response.append(make([]byte, 0, 2*len(text)+256))) // a failure hangs up
	})
	return true
}

// encodeID keeps an id that is the empty string from being left out.
func encodeID(id jsonrpc.ID) json.RawMessage { return appendValue(nil, id.Raw()) }

func toolResult(text string, isError bool) fields {
	result := fields{"content": []fields{{"type": "text", "text": kept(text)}}}
	optional(result, "isError", isError)
	return result
}

func (s *shortcut) start(ctx context.Context, job func()) {
	select {
	case s.work <- job:
	default:
		go s.worker(ctx, job)
	}
}

func (s *shortcut) worker(ctx context.Context, job func()) {
	for job != nil {
		job()
		job = nil
		if s.idle.Add(1) <= maxIdle {
			select {
			case job = <-s.work:
			case <-ctx.Done():
			}
		}
		s.idle.Add(-1)
	}
}
