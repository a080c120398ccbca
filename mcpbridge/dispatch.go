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
		growStack(0)
		if !b.placement.isSettled() && b.needsWorkspace(method) {
			if result, err := b.dispatchUnplaced(ctx, method, req, sdk); result != nil || err != nil {
				return result, err
			}
		}

		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil {
			if t := b.builtins[call.Params.Name]; t != nil {
				return toolResult(b.callBuiltin(ctx, t, call)), nil
			}
			if b.isSharedTool(call.Params.Name) {
				return b.callShared(ctx, call)
			}
		}
		if b.readsShared(req) {
			return b.readShared(ctx, method, req)
		}

		if err := b.beforeSDK(ctx, req); err != nil {
			return nil, err
		}
		result, err := sdk(ctx, method, req)
		if err != nil {
			return nil, err
		}
		return result, b.afterSDK(ctx, method, req, result)
	}
}

// needsWorkspace reports whether the answer to a method depends on the workspace.
func (b *Bridge) needsWorkspace(method string) bool {
	switch method {
	case "tools/call", "resources/list", "resources/read", "resources/subscribe", "subscriptions/listen":
		return true
	case "tools/list", "prompts/list", "prompts/get", "resources/templates/list", "completion/complete":
		return b.opts.Sets.hasAny(Servers)
	}
	return false
}

// beforeSDK brings up to date what the SDK is about to answer from.
func (b *Bridge) beforeSDK(ctx context.Context, req mcp.Request) error {
	switch req := req.(type) {
	case *mcp.ListToolsRequest:
		b.awaitSharedTools(ctx)
	case *mcp.ListResourcesRequest, *mcp.ReadResourceRequest:
		return b.loadResources(ctx)
	case *mcp.SubscribeRequest:
		if !b.isSharedResource(req.Params.URI) {
			return b.loadResources(ctx)
		}
		if err := b.subscribeShared(ctx, req); err != nil {
			return protocolError(err)
		}
	case *mcp.UnsubscribeRequest:
		b.subscriptions.end(req.Session, req.Params.URI)
	case *mcp.SubscriptionsListenRequest:
		return b.beforeListen(ctx, req)
	}
	return nil
}

// beforeListen starts to watch the resources that a listener names.
func (b *Bridge) beforeListen(ctx context.Context, req *mcp.SubscriptionsListenRequest) error {
	if req.Params == nil || req.Params.Notifications == nil {
		return nil
	}
	all := req.Params.Notifications.ResourceSubscriptions
	shared := slices.DeleteFunc(slices.Clone(all), func(uri string) bool { return !b.isSharedResource(uri) })
	if len(shared) < len(all) {
		_ = b.loadResources(ctx) // A listener outlasts a daemon that is down.
		b.watchContext()
	}
	if err := b.listenShared(ctx, req, shared); err != nil {
		return protocolError(err)
	}
	return nil
}

// afterSDK adds the bridge's part to a request that the SDK has answered.
func (b *Bridge) afterSDK(ctx context.Context, method string, req mcp.Request, result mcp.Result) error {
	ss, _ := req.GetSession().(*mcp.ServerSession)
	switch method {
	case "tools/list":
		b.addBuiltins(req, result)
	case "prompts/list", "resources/list", "resources/templates/list":
		if b.opts.Sets.hasAny(Servers) {
			return b.addSharedItems(ctx, method, req, result)
		}
	case "initialize", "server/discover":
		b.finishHandshake(ctx, ss, result)
	case "notifications/initialized":
		if !b.placement.isSettled() {
			b.askForRoots(ss)
		}
	}
	return nil
}

// finishHandshake completes the instructions in the result of a handshake.
func (b *Bridge) finishHandshake(ctx context.Context, ss *mcp.ServerSession, result mcp.Result) {
	hasName := false
	if b.stdio != nil {
		hasName = b.greetEditor(ss.InitializeParams())
	}
	text := instructions(b.opts.Sets, hasName)
	if b.placement.isSettled() {
		text += b.sharedInstructions(ctx)
	}

	switch result := result.(type) {
	case *mcp.InitializeResult:
		result.Instructions = text
	case *mcp.DiscoverResult:
		result.Instructions = text
	}
}

// addBuiltins puts the built-in tools first, if result is the first page of the tools.
func (b *Bridge) addBuiltins(req mcp.Request, result mcp.Result) {
	params, _ := req.GetParams().(*mcp.ListToolsParams)
	page, _ := result.(*mcp.ListToolsResult)
	if page != nil && (params == nil || params.Cursor == "") {
		page.Tools = slices.Insert(page.Tools, 0, b.builtinList...) // An empty list stays [], not null.
	}
}
