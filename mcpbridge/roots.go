package mcpbridge

// This file finds the workspace of a bridge that its editor started outside it. Some editors
// start a server of the user's settings in the home folder, and name the open folder as a root.

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/editors"
)

// rootsTimeout is how long a client has to name its roots.
const rootsTimeout = 10 * time.Second

// rootsRequest is how the stateless revision asks for roots: as the answer to a call, which
// the client then repeats with them.
const rootsRequest = `{"resultType":"input_required","inputRequests":{"roots":{"method":"roots/list"}}}`

// A placement is the choice of a bridge's workspace. Until that is settled, nothing may
// use the bridge's clients or its checkout.
type placement struct {
	ask    sync.Once
	settle sync.Once
	// settled is closed once the choice is made.
	settled chan struct{}
}

func (p *placement) isSettled() bool {
	select {
	case <-p.settled:
		return true
	default:
		return false
	}
}

func (p *placement) wait(ctx context.Context) error {
	select {
	case <-p.settled:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stay settles the bridge in the workspace that it was started in.
func (b *Bridge) stay() { b.placement.settle.Do(func() { close(b.placement.settled) }) }

// moveToRoots settles the bridge in the workspace of the first root that is a folder here.
func (b *Bridge) moveToRoots(answer *mcp.ListRootsResult) { //nolint:staticcheck // Editors still have no other way to say it.
	b.placement.settle.Do(func() {
		defer close(b.placement.settled)
		if answer == nil {
			return
		}
		for _, root := range answer.Roots {
			if root != nil && b.moveTo(localFolder(root.URI)) {
				return
			}
		}
	})
}

func (b *Bridge) moveTo(dir string) (moved bool) {
	if dir == "" {
		return false
	}
	conn, checkout, err := b.opts.Move(dir)
	if err != nil {
		fmt.Fprintf(os.Stderr, "coord mcp: cannot work in the editor's folder %q: %v\n", dir, err)
		return false
	}
	b.clients = newClients(conn)
	b.opts.Checkout = checkout
	b.opts.LaunchDir = dir
	return true
}

// localFolder returns the path in a root's URI, or "". Some editors give a path in its place.
func localFolder(root string) string {
	if filepath.IsAbs(root) {
		return root
	}
	uri, err := url.Parse(root)
	if err != nil || uri.Scheme != "file" || uri.Host != "" && uri.Host != "localhost" {
		return ""
	}
	return uri.Path
}

// mayNameOtherFolder reports whether a client's roots can say more than the working folder does.
func mayNameOtherFolder(client *mcp.InitializeParams) bool {
	if client == nil || client.Capabilities == nil || client.Capabilities.RootsV2 == nil { //nolint:staticcheck // As above.
		return false
	}
	editor, err := editors.ByName(editorName(client.ClientInfo))
	return err != nil || editor.Entry.StartsInHome
}

// dispatchUnplaced serves a request that comes before the workspace is settled. It returns
// no result and no error for one that can be served as usual by now.
func (b *Bridge) dispatchUnplaced(ctx context.Context, method string, req mcp.Request, sdk mcp.MethodHandler) (mcp.Result, error) {
	ss, _ := req.GetSession().(*mcp.ServerSession)
	client := ss.InitializeParams()
	if !mayNameOtherFolder(client) {
		b.stay()
		return nil, nil
	}
	if client.ProtocolVersion < statelessRevision {
		b.askForRoots(ss)
		return nil, b.placement.wait(ctx)
	}

	call, isCall := req.(*mcp.CallToolRequest)
	if !isCall || call.Params == nil {
		result, err := sdk(ctx, method, req)
		b.addBuiltins(req, result)
		return result, err
	}
	if call.Params.InputResponses == nil {
		return &rawResult{text: json.RawMessage(rootsRequest)}, nil
	}
	roots, _ := call.Params.InputResponses["roots"].(*mcp.ListRootsResult) //nolint:staticcheck // As above.
	b.moveToRoots(roots)
	b.awaitSharedTools(ctx) // The client has listed the tools without them, and is told of the change.
	return nil, nil
}

// askForRoots settles the workspace by the client's answer, in the background.
func (b *Bridge) askForRoots(ss *mcp.ServerSession) {
	b.placement.ask.Do(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.startWorker(func(context.Context) {
			ctx, cancel := context.WithTimeout(b.waits, rootsTimeout)
			defer cancel()
			roots, _ := ss.ListRoots(ctx, nil) //nolint:staticcheck // As above. With no answer, the bridge stays.
			b.moveToRoots(roots)
		})
	})
}
