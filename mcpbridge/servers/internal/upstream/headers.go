package upstream

// This file repeats parts of a request as HTTP headers, by which a gateway can route it:
// its method, the name of what it is for, and the arguments that a tool's schema marks
// with x-mcp-header. The revision 2026-07-28 demands them, and they go to every server,
// since one of that revision may also accept the older handshake.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/net/http/httpguts"
)

// headerMark is the keyword by which a schema names the header for an argument.
const headerMark = "x-mcp-header"

// ErrInvalidMarks says why a tool of a remote server is left out.
var ErrInvalidMarks = errors.New("the server's schema has an invalid " + headerMark)

// headersKey is the context key under which [remote.RoundTrip] finds the headers.
type headersKey struct{}

// Write sends a message, and a request with the headers that name it.
func (r *remote) Write(ctx context.Context, msg jsonrpc.Message) error {
	req, isRequest := msg.(*jsonrpc.Request)
	if !isRequest {
		return r.Connection.Write(ctx, msg)
	}

	header := http.Header{"Mcp-Method": {req.Method}}
	switch req.Method {
	case "tools/call", "prompts/get", "resources/read":
		var params struct{ Name, URI string }
		_ = json.Unmarshal(req.Params, &params) // They were encoded here.
		header.Set("Mcp-Name", headerValue(cmp.Or(params.Name, params.URI)))
	}
	maps.Copy(header, headersOf(ctx))
	return r.Connection.Write(context.WithValue(ctx, headersKey{}, header), msg)
}

func headersOf(ctx context.Context) http.Header {
	header, _ := ctx.Value(headersKey{}).(http.Header)
	return header
}

func withParamHeaders(ctx context.Context, definition string, arguments json.RawMessage) context.Context {
	if !strings.Contains(definition, headerMark) {
		return ctx
	}

	// Both errors are ignored: what is no object marks nothing, or gives nothing.
	var tool, values map[string]any
	_ = json.Unmarshal([]byte(definition), &tool)
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	_ = decoder.Decode(&values)

	header := http.Header{}
	addParamHeaders(header, tool["inputSchema"], values)
	return context.WithValue(ctx, headersKey{}, header)
}

// addParamHeaders walks a value and its schema together.
func addParamHeaders(header http.Header, schema, value any) {
	keywords, _ := schema.(map[string]any)
	switch value := value.(type) {
	case map[string]any:
		properties, _ := keywords["properties"].(map[string]any)
		for name, property := range properties {
			addParamHeaders(header, property, value[name])
		}
	case string, bool, json.Number:
		if name, _ := keywords[headerMark].(string); httpguts.ValidHeaderFieldName(name) {
			header.Set("Mcp-Param-"+name, headerValue(fmt.Sprint(value)))
		}
	}
}

// hasInvalidMarks reports whether a tool marks arguments that cannot become headers. The
// protocol has a client over HTTP leave such a tool out.
func hasInvalidMarks(definition json.RawMessage) bool {
	if !bytes.Contains(definition, []byte(headerMark)) {
		return false
	}
	var tool map[string]any
	_ = json.Unmarshal(definition, &tool) // What is no object marks nothing.
	return !marksAreValid(tool["inputSchema"], map[string]bool{})
}

// marksAreValid walks a schema, and adds the names of its headers to taken in lower case.
func marksAreValid(schema any, taken map[string]bool) bool {
	keywords, _ := schema.(map[string]any)
	if mark, isMarked := keywords[headerMark]; isMarked {
		name, _ := mark.(string)
		if !httpguts.ValidHeaderFieldName(name) || taken[strings.ToLower(name)] {
			return false
		}
		taken[strings.ToLower(name)] = true
		switch keywords["type"] {
		case "object", "array", "number", "null":
			return false
		}
	}

	properties, _ := keywords["properties"].(map[string]any)
	for _, property := range properties {
		if !marksAreValid(property, taken) {
			return false
		}
	}
	return true
}

// headerValue wraps in Base64 the text that a header would not carry as it is.
func headerValue(text string) string {
	const start, end = "=?base64?", "?="
	unprintable := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	padded := strings.TrimSpace(text) != text
	looksWrapped := strings.HasPrefix(text, start) && strings.HasSuffix(text, end)
	if unprintable || padded || looksWrapped {
		return start + base64.StdEncoding.EncodeToString([]byte(text)) + end
	}
	return text
}
