package servers

// This file passes a request for a prompt, a resource or a completion to its server.

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// readParams are the params of a request that ReadShared passes on. They have either the
// name of a prompt or the URI of a resource, which for a completion stands in Ref.
type readParams struct {
	reference

	Ref       *reference      `json:"ref"`
	Arguments json.RawMessage `json:"arguments"`
	Argument  json.RawMessage `json:"argument"`
	Context   json.RawMessage `json:"context"`
}

// A reference names a prompt or a resource.
type reference struct {
	Type string `json:"type,omitempty"`
	Name string `json:"name,omitempty"`
	URI  string `json:"uri,omitempty"`
}

// A reading is a request as it goes to its server.
type reading struct {
	server *server
	params map[string]any
	// sharesURIs says that the caller knows the server's resources by their shared URIs.
	sharesURIs bool
}

// ReadShared implements [coordv1.DRPCServerServiceServer].
func (m *Manager) ReadShared(req *coordv1.ReadSharedRequest, stream coordv1.DRPCServerService_ReadSharedStream) error {
	ctx := stream.Context()
	var params readParams
	if err := json.Unmarshal([]byte(req.GetParams().GetText()), &params); err != nil {
		return errcode.Invalid.Errorf("the params of %s are malformed: %w", req.GetMethod(), err)
	}
	c, err := m.openCheckout(ctx, req.GetCaller(), req.GetEnviron(), false)
	if err != nil {
		return err
	}
	m.mu.Lock()
	r, err := c.routeReading(req.GetMethod(), params)
	m.mu.Unlock()
	if err != nil {
		return err
	}

	send := func(part answerPart) error {
		return stream.Send(&coordv1.ReadSharedResponse{Answer: part.text, Last: part.isLast, IsError: part.isError})
	}
	return m.withInstance(ctx, c, r.server, req, func(h handle) error {
		if params.Ref != nil && h.conn.Info().Capabilities.Completions == nil {
			// The bridge offers completions, whether or not each server does.
			return sendAnswer(send, []byte(`{"completion":{"values":[]}}`), false)
		}
		return m.forward(ctx, h, exchange{
			entry: logEntry{
				caller:    req.GetCaller(),
				checkout:  c.root,
				server:    h.serverName,
				tool:      &coordv1.Tool{Name: req.GetMethod()},
				arguments: []byte(req.GetParams().GetText()),
				began:     time.Now(),
			},
			ask: func(ctx context.Context, _ func(json.RawMessage)) (json.RawMessage, error) {
				return h.conn.Read(ctx, req.GetMethod(), r.params)
			},
			send:       send,
			sharesURIs: r.sharesURIs,
		})
	})
}

// routeReading finds the server of a request, and puts that in the server's own terms.
func (c *checkout) routeReading(method string, given readParams) (r reading, err error) {
	r = reading{params: map[string]any{}, sharesURIs: true}
	switch {
	case method == "resources/read":
		r.server, r.params["uri"], err = c.findSharedResource(given.URI)
		r.sharesURIs = r.params["uri"] != given.URI
	case method == "prompts/get":
		r.server, r.params["name"], err = c.findSharedPrompt(given.Name)
	case method == "completion/complete" && given.Ref != nil:
		ref := *given.Ref
		if ref.URI != "" {
			r.server, ref.URI, err = c.findSharedResource(ref.URI)
		} else {
			r.server, ref.Name, err = c.findSharedPrompt(ref.Name)
		}
		r.params["ref"] = ref
	default:
		err = errcode.Invalid.Errorf("%q reads nothing of a shared server", method)
	}

	others := map[string]json.RawMessage{"arguments": given.Arguments, "argument": given.Argument, "context": given.Context}
	for name, value := range others {
		if value != nil {
			r.params[name] = value
		}
	}
	return r, err
}

// findSharedPrompt undoes [sharedName]. It returns the server and the prompt's own name.
func (c *checkout) findSharedPrompt(shared string) (_ *server, own string, _ error) {
	for _, s := range c.sharingServers() {
		for _, item := range s.lists[listPrompts] {
			var prompt reference
			if json.Unmarshal(item, &prompt) == nil && sharedName(s.name, prompt.Name) == shared {
				return s, prompt.Name, nil
			}
		}
	}
	serverName, own, hasServer := strings.Cut(shared, "__") // Its prompts may not have been listed yet.
	if !hasServer {
		return nil, "", errcode.NotFound.Errorf("no prompt %q; a shared server's prompts are called SERVER__PROMPT", shared)
	}
	s, err := c.findSharingServer(serverName)
	return s, own, err
}

// findSharedResource returns the server of a resource and its own URI. A model may have seen
// that in a text, so it is taken in place of the shared one if only one server can be meant.
func (c *checkout) findSharedResource(uri string) (_ *server, own string, _ error) {
	if serverName, own, ok := splitSharedURI(uri); ok {
		s, err := c.findSharingServer(serverName)
		return s, own, err
	}

	candidates := slices.DeleteFunc(c.sharingServers(), func(s *server) bool { return s.info.Capabilities.Resources == nil })
	if len(candidates) == 0 {
		return nil, "", errcode.NotFound.Errorf("no shared server has resources")
	}
	if len(candidates) > 1 {
		scheme, _, _ := strings.Cut(uri, ":")
		candidates = slices.DeleteFunc(candidates, func(s *server) bool { return !s.listsScheme(scheme) })
	}
	if len(candidates) != 1 {
		return nil, "", errcode.Invalid.Errorf("several shared servers have resources; name one, as in %q", sharedURIRoot+"SERVER/"+uri)
	}
	return candidates[0], uri, nil
}

// listsScheme reports whether the server has listed a resource or a template with that scheme.
func (s *server) listsScheme(scheme string) bool {
	return slices.ContainsFunc(slices.Concat(s.lists[listResources], s.lists[listTemplates]), func(item json.RawMessage) bool {
		return bytes.Contains(item, []byte(`"`+scheme+":"))
	})
}

// WatchSharedResource implements [coordv1.DRPCServerServiceServer].
func (m *Manager) WatchSharedResource(req *coordv1.WatchSharedResourceRequest, stream coordv1.DRPCServerService_WatchSharedResourceStream) error {
	ctx := stream.Context()
	c, err := m.openCheckout(ctx, req.GetCaller(), req.GetEnviron(), false)
	if err != nil {
		return err
	}
	m.mu.Lock()
	s, uri, err := c.findSharedResource(req.GetUri())
	m.mu.Unlock()
	if err != nil {
		return err
	}

	return m.withInstance(ctx, c, s, req, func(h handle) error {
		if resources := h.conn.Info().Capabilities.Resources; resources == nil || !resources.Subscribe {
			return errcode.Invalid.Errorf("server %q takes no subscriptions", h.serverName)
		}
		err := h.conn.Watch(ctx, uri, func() error { return stream.Send(&coordv1.WatchSharedResourceResponse{}) })
		if upstream.IsServerError(err) {
			return errcode.Invalid.Errorf("server %q refuses the subscription: %s", h.serverName, h.mask(err))
		}
		return h.failure(err)
	})
}
