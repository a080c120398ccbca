package mcpbridge

// This file answers the lines of input that cannot be handed to the SDK.

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// rejectOversize answers a line that is longer than maxRequest.
func (t *stdioTransport) rejectOversize(o *outline) {
	t.reject(envelopeOf(o), jsonrpc.CodeInvalidRequest,
		"the request is over the limit of 8 MiB, and a text in it can be 1 MiB; put it in a file and send the path")
}

// rejectMalformed says what is wrong with a message that could not be decoded. B is its batch, or nil.
func (t *stdioTransport) rejectMalformed(line []byte, b *batch) {
	o := outlineOf(line)
	req := envelopeOf(o)
	req.batch = b
	switch {
	case o.maxDepth > maxDepth:
		t.reject(req, jsonrpc.CodeInvalidRequest,
			fmt.Sprintf("the request nests deeper than the limit of %d levels; flatten it", maxDepth))
	case !json.Valid(line):
		t.reject(envelope{}, jsonrpc.CodeParseError,
			"the line is not JSON; send one JSON-RPC message a line")
	case line[0] == '[' && b == nil:
		t.reject(envelope{}, jsonrpc.CodeInvalidRequest,
			"batches are not supported after MCP "+batchRevision+"; send one JSON-RPC message a line")
	default:
		t.reject(envelope{ID: req.ID, batch: b}, jsonrpc.CodeInvalidRequest,
			`the line is not a JSON-RPC message; it needs "jsonrpc":"2.0" and a "method"`)
	}
}

// An envelope is as much of a request as it takes to answer it with an error. The
// zero value stands for a request whose id is unknown.
type envelope struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`

	// batch is nil for a request that had a line to itself.
	batch *batch
}

func envelopeOf(o *outline) envelope {
	var e envelope
	_ = json.Unmarshal(o.topLevel, &e) // An id that cannot be found is null.

	// An object, a list, true and false are no ids.
	if len(e.ID) > 0 && strings.IndexByte("{[tf", e.ID[0]) >= 0 {
		e.ID = nil
	}
	return e
}

// reject answers a request with a failure. A tool call gets a failed result, which
// the model sees, and anything else gets a protocol error.
func (t *stdioTransport) reject(req envelope, code int64, reason string) {
	response := fields{"jsonrpc": "2.0", "id": req.ID}
	if req.Method == "tools/call" && !isAbsent(req.ID) {
		response["result"] = fields{
			"content":    []fields{{"type": "text", "text": reason}},
			"isError":    true,
			"resultType": "complete", // The stateless revision needs it, and the older ones ignore it.
		}
	} else {
		response["error"] = fields{"code": code, "message": reason}
	}

	t.writeMu.Lock()
	defer t.writeMu.Unlock()
	if req.batch != nil {
		req.batch.responses = append(req.batch.responses, batchResponse{text: response.appendJSON(nil)})
		return
	}
	_ = t.writeLine(response.appendJSON(nil)) // A failure ends the connection.
}
