package mcpbridge

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/agentcoord/coord/proto/errcode"
)

// fields is a JSON object in a result. An empty string is left out and a nil
// list is written as [], as the clients of agent-coord-mcp expect.
type fields map[string]any

// keepEmpty is a string that is written even when it is empty.
type keepEmpty string

// fieldsOf returns the members of a JSON object, such as one from package userjson.
func fieldsOf(object json.RawMessage) fields {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // What is no object has no members.
	f := make(fields, len(members))
	for key, value := range members {
		f[key] = value
	}
	return f
}

// setNonZero sets a field unless its value is zero.
func setNonZero[T comparable](f fields, key string, value T) {
	var zero T
	if value != zero {
		f[key] = value
	}
}

// toolResult makes the MCP result of what a built-in tool returned. If there is an
// error, f is ignored, so a tool can return both without a check of its own.
func toolResult(f fields, err error) *textResult {
	switch {
	case isRefusal(err):
		f = refusalFields(err)
	case err != nil:
		return errorResult(err)
	}
	const usualSize = 512
	text := f.appendJSON(make([]byte, 0, usualSize))
	return &textResult{text: string(text)}
}

func errorResult(err error) *textResult { return &textResult{text: err.Error(), isError: true} }

// A textResult is a tool's result of one text block. It has no structured content,
// because some editors would then drop the text and others show only it.
//
// It stands in for [mcp.CallToolResult], whose encoding goes over the text four times.
type textResult struct {
	mcp.ResultBase

	text    string
	isError bool
}

// MarshalJSON implements [json.Marshaler].
func (r *textResult) MarshalJSON() ([]byte, error) {
	type block struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	result := struct {
		Meta       mcp.Meta `json:"_meta,omitempty"`
		Content    [1]block `json:"content"`
		IsError    bool     `json:"isError,omitempty"`
		ResultType string   `json:"resultType,omitempty"`
	}{Meta: r.Meta, Content: [1]block{{Type: "text", Text: r.text}}, IsError: r.isError}

	// The SDK fills in Meta only for the stateless revision of MCP, which requires a type.
	if r.Meta != nil {
		result.ResultType = "complete"
	}
	return fastjson.Marshal(&result)
}

func refusalFields(err error) fields { return fields{"ok": false, "error": err.Error()} }

// isRefusal reports whether err is a rule's "no", which is an ordinary result.
// Bad arguments, a wrong identity and a failure are errors.
func isRefusal(err error) bool {
	switch errcode.Of(err) {
	case errcode.NotFound, errcode.Exists, errcode.Forbidden, errcode.Refused, errcode.Conflict:
		return true
	default:
		return false
	}
}
