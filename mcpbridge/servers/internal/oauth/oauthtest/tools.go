package oauthtest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// UseSSE has the server speak the older transport.
func (s *Server) UseSSE() {
	s.Override("/mcp", s.guard(mcp.NewSSEHandler(newTools, nil)).ServeHTTP)
}

// Serve has server answer in place of the usual tools.
func (s *Server) Serve(server *mcp.Server) {
	s.Override("/mcp", s.guard(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)).ServeHTTP)
}

// newTools returns an MCP server whose tools answer with the id of the session.
func newTools(*http.Request) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "guarded"}, nil)
	for _, name := range []string{"read", "write"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: req.Session.ID()}}}, nil
			})
	}
	return server
}

// guard lets through the requests whose token has the scope that they need.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body) // The next handler refuses what is cut short.
		req.Body = io.NopCloser(bytes.NewReader(body))
		needed := "read"
		if bytes.Contains(body, []byte(`"write"`)) {
			needed = "write"
		}

		scopes, isValid := s.scopesOf(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "))
		challenge := fmt.Sprintf(`Bearer resource_metadata="http://%s/metadata", scope=%q`, req.Host, needed)
		switch {
		case !isValid:
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		case !slices.Contains(scopes, needed):
			w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, req)
		}
	})
}

func (s *Server) scopesOf(token string) (scopes []string, isValid bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.grants {
		if g.access == token && !g.ended {
			return strings.Fields(g.scope), true
		}
	}
	return nil, false
}
