package mcpbridge

// This file offers each resource of the context as an MCP resource.

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/text/modeltext"
	"github.com/agentcoord/coord/internal/text/userjson"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// contextURIRoot begins the URI of every resource of the context.
const contextURIRoot = "coord://context/"

// A resourceCache is the context as it was last offered to clients.
type resourceCache struct {
	// requested says that a client has asked for resources. Until one does, they cost
	// the daemon nothing.
	requested atomic.Bool

	mu    sync.Mutex
	byURI map[string]*coordv1.Resource
}

// loadResources brings the resources up to date for a client's request, and keeps
// them so from then on.
func (b *Bridge) loadResources(ctx context.Context) error {
	b.resources.requested.Store(true)
	err := b.refreshResources(ctx)
	if errcode.Of(err) == errcode.Unsupported { // A hub has no checkout, and so no resources.
		return nil
	}
	if err != nil {
		return err
	}
	b.watchContext()
	return nil
}

// refreshResources offers the current snapshot, and tells clients what changed.
func (b *Bridge) refreshResources(ctx context.Context) error {
	cache := &b.resources
	cache.mu.Lock()
	defer cache.mu.Unlock()
	snap, err := snapshot.Fetch(ctx, b.contexts, &coordv1.GetSnapshotRequest{Checkout: b.opts.Checkout})
	if err != nil {
		return err
	}

	before := cache.byURI
	cache.byURI = make(map[string]*coordv1.Resource, len(snap.GetResources()))
	for _, r := range snap.GetResources() {
		uri := resourceURI(r)
		cache.byURI[uri] = r
		if proto.Equal(before[uri], r) {
			continue
		}
		b.offerResource(uri, r)
		if before != nil {
			b.notifySubscribers(ctx, uri)
		}
	}

	for uri := range before {
		if cache.byURI[uri] == nil {
			b.server.RemoveResources(uri)
			b.notifySubscribers(ctx, uri)
		}
	}
	return nil
}

func (b *Bridge) notifySubscribers(ctx context.Context, uri string) {
	// It fails only for a client that is gone, which needs no notice.
	_ = b.server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: uri})
}

// resourceURI is coord://context/KIND/SOURCE. The source is one segment, so that
// no client takes an absolute path or a ".." in it for part of the URI's own.
func resourceURI(r *coordv1.Resource) string {
	return contextURIRoot + r.GetKind() + "/" + url.PathEscape(r.GetSource())
}

func (b *Bridge) offerResource(uri string, r *coordv1.Resource) {
	id := r.GetId()
	listed := &mcp.Resource{
		URI:         uri,
		Name:        id,
		Title:       cmp.Or(r.GetName(), r.GetSource()),
		MIMEType:    mimeType(r),
		Description: truncate(cmp.Or(r.GetDescription(), r.GetError()), descriptionBudget),
	}
	b.server.AddResource(listed, func(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return b.readResource(ctx, uri, id)
	})
}

func (b *Bridge) readResource(ctx context.Context, uri, id string) (*mcp.ReadResourceResult, error) {
	resp, err := b.contexts.GetContent(ctx, &coordv1.GetContentRequest{Checkout: b.opts.Checkout, Id: id})
	if errcode.Of(err) == errcode.NotFound {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	if err != nil {
		return nil, err
	}

	content := &mcp.ResourceContents{Text: resp.GetText()}
	if r := resp.GetResource(); r.GetKind() == snapshot.Note {
		content.Text = modeltext.Notice(noteCaution(r.GetKind(), r.GetAuthor()), modeltext.Quote(content.Text))
	}
	if content.Text == "" {
		// What has no text to show, such as a config with its secrets, reads as its row.
		content.MIMEType = "application/json"
		content.Text = string(userjson.Terse(resp))
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{content}}, nil
}

func mimeType(r *coordv1.Resource) string {
	switch {
	case r.GetKind() == snapshot.MCPServer || r.GetKind() == snapshot.MCPConfig:
		return "application/json"
	case strings.HasSuffix(r.GetSource(), ".toml"):
		return "text/plain"
	default:
		return "text/markdown"
	}
}
