package mcpbridge

// This file offers what the shared servers have beside tools: their instructions, prompts
// and resources. The daemon gives those their shared names, and finds the server of each.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/mcpbridge/toolcall"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// sharedInstructions returns the servers' instructions, as they follow coord's own.
func (b *Bridge) sharedInstructions(ctx context.Context) string {
	b.awaitSharedTools(ctx)
	var text strings.Builder
	for _, s := range b.shared.latest.Load().GetServers() {
		if s.GetInstructions() != "" {
			fmt.Fprintf(&text, "\n\nFrom the MCP server %q, whose tools here begin with its name:\n%s", s.GetName(), s.GetInstructions())
		}
	}
	return text.String()
}

// noteSharedServers keeps what the servers offer, and tells clients which lists have changed.
func (b *Bridge) noteSharedServers(now *coordv1.WatchSharedToolsResponse) {
	before := b.shared.latest.Swap(now)
	if !b.shared.listed.Load() {
		return
	}
	differIn := func(version func(*coordv1.SharedServer) int64) bool {
		return !maps.Equal(versionsByName(before.GetServers(), version), versionsByName(now.GetServers(), version))
	}

	// The SDK announces only a change of its own lists. The bridge has no prompts and no
	// templates of its own, so it keeps one of each there, which addSharedItems drops.
	if differIn((*coordv1.SharedServer).GetPromptsVersion) {
		b.server.AddPrompt(&mcp.Prompt{Name: "changed"}, nil)
	}
	if differIn((*coordv1.SharedServer).GetResourcesVersion) {
		b.server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: "changed:"}, nil)
	}
}

// versionsByName leaves out the servers that have no such list.
func versionsByName(servers []*coordv1.SharedServer, version func(*coordv1.SharedServer) int64) map[string]int64 {
	versions := map[string]int64{}
	for _, s := range servers {
		if version(s) != 0 {
			versions[s.GetName()] = version(s)
		}
	}
	return versions
}

// addSharedItems adds the servers' items to the last page of a list of prompts, resources or templates.
func (b *Bridge) addSharedItems(ctx context.Context, method string, req mcp.Request, result mcp.Result) error {
	if page, ok := result.(*mcp.ListResourcesResult); ok && page.NextCursor != "" {
		return nil
	}
	b.awaitSharedTools(ctx)
	b.shared.listed.Store(true)

	c := &call{Bridge: b}
	if err := c.findSession(ctx, req, noActor); err != nil {
		return err
	}
	resp, err := b.servers.ListShared(ctx, &coordv1.ListSharedRequest{Caller: c.caller(), Environ: b.packedEnviron(), Method: method})
	if errcode.Of(err) == errcode.Unsupported { // A hub runs no servers.
		return nil
	}

	switch page := result.(type) {
	case *mcp.ListPromptsResult:
		page.Prompts = appendDecoded(page.Prompts[:0], resp.GetItems(), func(p *mcp.Prompt) string { return p.Name })
	case *mcp.ListResourcesResult:
		page.Resources = appendDecoded(page.Resources, resp.GetItems(), func(r *mcp.Resource) string { return r.URI })
	case *mcp.ListResourceTemplatesResult:
		page.ResourceTemplates = appendDecoded(page.ResourceTemplates[:0], resp.GetItems(),
			func(t *mcp.ResourceTemplate) string { return t.URITemplate })
	}
	return err
}

// appendDecoded leaves out an item that is malformed or has no key, over which a client
// would refuse the whole list.
func appendDecoded[T any](list []*T, items []*coordv1.Json, key func(*T) string) []*T {
	for _, item := range items {
		decoded := new(T)
		if err := json.Unmarshal([]byte(item.GetText()), decoded); err == nil && key(decoded) != "" {
			list = append(list, decoded)
		}
	}
	return list
}

// isSharedResource reports whether a URI can only be a shared server's.
func (b *Bridge) isSharedResource(uri string) bool {
	return b.opts.Sets.hasAny(Servers) && !strings.HasPrefix(uri, contextURIRoot)
}

// readsShared reports whether a request is for a shared server's prompt, resource or completion.
func (b *Bridge) readsShared(req mcp.Request) bool {
	switch params := req.GetParams().(type) {
	case *mcp.ReadResourceParams:
		return params != nil && b.isSharedResource(params.URI)
	case *mcp.GetPromptParams, *mcp.CompleteParams:
		return b.opts.Sets.hasAny(Servers)
	}
	return false
}

// readShared returns the server's own result or error.
func (b *Bridge) readShared(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	params, err := json.Marshal(req.GetParams())
	if err != nil {
		return nil, err
	}
	c := &call{Bridge: b}
	if err := c.findSession(ctx, req, noActor); err != nil {
		return nil, err
	}
	ctx, cancel := c.untilUnwanted(ctx)
	defer cancel()
	if err := c.session.awaitAttached(ctx); err != nil {
		return nil, protocolError(err)
	}

	result, err := toolcall.Read(ctx, b.servers.DRPCConn(), &coordv1.ReadSharedRequest{
		Caller:  c.caller(),
		Environ: b.packedEnviron(),
		Method:  method,
		Params:  &coordv1.Json{Text: string(params)},
	})
	if err != nil {
		return nil, protocolError(err)
	}
	return &rawResult{text: result, isCacheable: method == "resources/read"}, nil
}

// protocolError gives an error of coord's the code that a client expects. A server's own stays as it is.
func protocolError(err error) error {
	if serverErr, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return serverErr
	}
	if code := errcode.Of(err); code == errcode.NotFound || code == errcode.Invalid {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
}
