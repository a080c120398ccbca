package upstream

import (
	"context"
	"encoding/json"
)

// Call calls the tool that has a name and a definition, and returns its result as sent.
// A refusal by the server is a *jsonrpc.Error. Ending ctx cancels the call. OnProgress,
// if set, gets the params of each progress notification before Call returns.
func (c *Conn) Call(ctx context.Context, name, definition string, arguments json.RawMessage, onProgress func(json.RawMessage)) (json.RawMessage, error) {
	ctx = withParamHeaders(ctx, definition, arguments)
	params := map[string]any{"name": name, "arguments": arguments}
	return c.requestInRounds(withEffect(ctx), "tools/call", params, onProgress)
}

// Read makes a request that only reads, such as resources/read. It answers as [Conn.Call] does.
func (c *Conn) Read(ctx context.Context, method string, params map[string]any) (json.RawMessage, error) {
	return c.requestInRounds(ctx, method, params, nil)
}
