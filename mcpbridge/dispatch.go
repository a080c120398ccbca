package mcpbridge

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// dispatch is the bridge's one middleware in the SDK's server. Every request
// passes through it, whatever the transport. It wraps the SDK's own handler.
//
// Tools are served here and not by the SDK's tool handlers. For the built-in
// ones, the SDK would spend milliseconds at every start on checking their schemas.
// For those of shared servers, its result type would drop what it does not know.
func (b *Bridge) dispatch(sdk mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
			if t := b.builtins[call.Params.Name]; t != nil {
				return toolResult(b.callBuiltin(ctx, t, call)), nil
			}
			if b.isSharedTool(call.Params.Name) {
				return b.callShared(ctx, call)
			}
		}

		if err := b.beforeSDK(ctx, method, req); err != nil {
			return nil, err
		}
		result, err := sdk(ctx, method, req)
		if err == nil {
			b.afterSDK(method, req, result)
		}
		return result, err
	}
}

// beforeSDK brings up to date what the SDK is about to answer from.
func (b *Bridge) beforeSDK(ctx context.Context, method string, req mcp.Request) error {
	switch method {
	case "tools/list":
		b.awaitSharedTools(ctx)
	case "resources/list", "resources/read", "resources/subscribe":
		return b.loadResources(ctx)
	case "subscriptions/listen":
		if subscribesToResources(req) {
			_ = b.loadResources(ctx) // A listener outlasts a daemon that is down.
			b.watchContext()
		}
	}
	return nil
}

// afterSDK adds the bridge's part to a request that the SDK has answered.
func (b *Bridge) afterSDK(method string, req mcp.Request, result mcp.Result) {
	switch method {
	case "tools/list":
		if page, ok := result.(*mcp.ListToolsResult); ok && asksForFirstPage(req) {
			page.Tools = slices.Insert(page.Tools, 0, b.builtinList...) // An empty list stays [], not null.
		}
	case "initialize", "server/discover":
		if ss, ok := req.GetSession().(*mcp.ServerSession); ok && b.stdio != nil {
			b.finishHandshake(ss, result)
		}
	}
}

func asksForFirstPage(req mcp.Request) bool {
	params, _ := req.GetParams().(*mcp.ListToolsParams)
	return params == nil || params.Cursor == ""
}

func subscribesToResources(req mcp.Request) bool {
	params, _ := req.GetParams().(*mcp.SubscriptionsListenParams)
	return params != nil && params.Notifications != nil && len(params.Notifications.ResourceSubscriptions) > 0
}
