package mcpbridge

// This file keeps the list of the servers set current: the tools of the workspace's
// own MCP servers, which the daemon runs and all editors share.

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// sharedToolsTimeout is how long the first tools/list waits for the shared tools.
// Codex starts its first turn after a second, and never asks again.
const sharedToolsTimeout = 750 * time.Millisecond

// sharedTools is the servers' tools as they were last offered to clients.
type sharedTools struct {
	start sync.Once
	// ready is closed when tools/list need wait no longer.
	ready <-chan struct{}
	// definitions holds each tool's JSON by its name. Only the watching goroutine uses it.
	definitions map[string]string

	// latest is the daemon's last message, which also has what the servers offer beside tools.
	latest atomic.Pointer[coordv1.WatchSharedToolsResponse]
	// listed says that a client has listed prompts or resources, and so should hear of changes.
	listed atomic.Bool
}

// isSharedTool reports whether a call is meant for a shared server.
func (b *Bridge) isSharedTool(name string) bool {
	// No built-in tool has a double underscore in its name.
	return b.opts.Sets.hasAny(Servers) && strings.Contains(name, "__")
}

// awaitSharedTools gives the servers a moment to start before their tools are listed.
func (b *Bridge) awaitSharedTools(ctx context.Context) {
	if !b.opts.Sets.hasAny(Servers) {
		return
	}
	b.shared.start.Do(b.watchSharedTools)
	select {
	case <-b.shared.ready:
	case <-ctx.Done():
	}
}

// watchSharedTools keeps the shared tools current, across restarts of the daemon.
func (b *Bridge) watchSharedTools() {
	starting, markReady := context.WithTimeout(b.lifetime, sharedToolsTimeout)
	b.shared.ready = starting.Done()

	b.mu.Lock()
	defer b.mu.Unlock()
	b.startWorker(func(ctx context.Context) {
		defer markReady()
		// It fails only when the bridge closes.
		_ = retry.Until(ctx, maxRetryDelay, func() error {
			err := b.receiveSharedTools(ctx, markReady)
			if errcode.Of(err) == errcode.Unsupported { // A hub runs no servers.
				return nil
			}
			return err
		})
	})
}

// receiveSharedTools reads one stream of tool lists until it fails. It calls markReady
// after each list for which no server was still starting.
func (b *Bridge) receiveSharedTools(ctx context.Context, markReady func()) error {
	stream, err := b.servers.WatchSharedTools(ctx, &coordv1.WatchSharedToolsRequest{Environ: b.packedEnviron()})
	if err != nil {
		return err
	}
	defer stream.Close()

	for {
		resp, err := stream.Recv()
		if err != nil {
			return err
		}
		b.offerSharedTools(resp.GetTools())
		b.noteSharedServers(resp)
		if !resp.GetStarting() {
			markReady()
		}
	}
}

// offerSharedTools makes the SDK's list that of tools. The SDK tells clients of a change.
func (b *Bridge) offerSharedTools(tools []*coordv1.ServerTool) {
	before := b.shared.definitions
	offered := make(map[string]string, len(tools))
	for _, t := range tools {
		name := t.GetSharedName()
		definition := t.GetDefinition().GetText()
		if before[name] == definition || b.addSharedTool(name, definition) {
			offered[name] = definition
		}
	}

	for name := range before {
		if offered[name] == "" {
			b.server.RemoveTools(name)
		}
	}
	b.shared.definitions = offered
}

// addSharedTool reports false for a definition that is not a tool's.
func (b *Bridge) addSharedTool(name, definition string) (added bool) {
	defer func() { _ = recover() }() // The SDK rejects a tool by a panic.

	tool := &mcp.Tool{}
	decoder := json.NewDecoder(strings.NewReader(definition))
	decoder.UseNumber()
	if err := decoder.Decode(tool); err != nil {
		return false
	}

	tool.Name = name
	tool.InputSchema = portableSchema(tool.InputSchema)
	if output, _ := tool.OutputSchema.(map[string]any); output["type"] == "object" {
		tool.OutputSchema = portableSchema(output)
	} else {
		tool.OutputSchema = nil
	}
	b.server.AddTool(tool, nil) // It needs no handler, since dispatch takes its calls.
	return true
}

// portableSchema rewrites the two forms over which Gemini and opencode drop every
// tool of a server, which here would include coord's own: a schema whose type is not
// "object", and a property whose schema is true or false.
func portableSchema(given any) map[string]any {
	schema, ok := given.(map[string]any)
	if !ok {
		schema = map[string]any{}
	}
	schema["type"] = "object"

	properties, _ := schema["properties"].(map[string]any)
	for name, property := range properties {
		switch property {
		case true:
			properties[name] = map[string]any{}
		case false:
			properties[name] = map[string]any{"not": map[string]any{}}
		}
	}
	return schema
}

// offerEnviron lets the daemon start the trusted servers with the editor's
// variables. Without that they only start later, so a failure does not matter.
func (b *Bridge) offerEnviron(ctx context.Context) {
	if b.opts.Environ != nil {
		_, _ = b.servers.OfferEnvironment(ctx, &coordv1.OfferEnvironmentRequest{Environ: b.packedEnviron()})
	}
}

// packedEnviron returns the editor's environment as a request carries it.
func (b *Bridge) packedEnviron() []byte { return proc.PackEnv(b.opts.Environ) }
