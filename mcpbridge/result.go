package mcpbridge

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/proto/errcode"
)

// fields is a JSON object in a result. An empty string is left out and a nil
// list is written as [], as the clients of agent-coord-mcp expect.
type fields map[string]any

// kept is a string that is written even when it is empty.
type kept string

// spread returns the members of a JSON object, such as one from package plain,
// together with "ok":true.
func spread(object json.RawMessage) fields {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // what is no object has no members
	f := fields{"ok": true}
	for key, value := range members {
		f[key] = value
	}
	return f
}

// optional sets a field unless its value is zero.
func optional[T comparable](f fields, key string, value T) {
	var zero T
	if value != zero {
		f[key] = value
	}
}

// render makes the result of a call. It is always one text block, because some
// editors drop the text when there is structured content and others show only it.
func render(f fields, err error) *mcp.CallToolResult {
	if err != nil && !isRefusal(err) {
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}}
	}
	if err != nil {
		f = refusal(err)
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(f.append(nil))}}}
}

func refusal(err error) fields { return fields{"ok": false, "error": err.Error()} }

// isRefusal tells a rule's "no", which is an ordinary result, from bad
// arguments, a wrong identity and a failure, which are errors.
func isRefusal(err error) bool {
	switch errcode.Of(err) {
	case errcode.NotFound, errcode.Exists, errcode.Forbidden, errcode.Refused, errcode.Conflict:
		return true
	default:
		return false
	}
}

// append writes "ok" first, and the other keys in order.
func (f fields) append(b []byte) []byte {
	keys := slices.Sorted(maps.Keys(f))
	if i := slices.Index(keys, "ok"); i > 0 {
		copy(keys[1:], keys[:i])
		keys[0] = "ok"
	}
	b = append(b, '{')
	for _, key := range keys {
		if s, isText := f[key].(string); isText && s == "" {
			continue
		}
		b = appendValue(append(appendValue(comma(b), key), ':'), f[key])
	}
	return append(b, '}')
}

func appendValue(b []byte, value any) []byte {
	switch v := value.(type) {
	case fields:
		if v != nil {
			return v.append(b)
		}
	case json.RawMessage:
		if v != nil {
			return append(b, v...)
		}
	case []fields:
		return appendList(b, v)
	case []json.RawMessage:
		return appendList(b, v)
	case []string:
		return appendList(b, v)
	}
	buf := bytes.NewBuffer(b)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(value); err != nil {
		panic(err) // a tool put something other than data in its result
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

func appendList[T any](b []byte, items []T) []byte {
	b = append(b, '[')
	for _, item := range items {
		b = appendValue(comma(b), item)
	}
	return append(b, ']')
}

func comma(b []byte) []byte {
	if last := b[len(b)-1]; last == '{' || last == '[' {
		return b
	}
	return append(b, ',')
}
