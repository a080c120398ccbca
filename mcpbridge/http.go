package mcpbridge

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/rpc/httpapi"
)

const (
	// statelessRevision is the first revision of MCP that has no sessions.
	statelessRevision = "2026-07-28"
	// sessionTimeout is how long an MCP session that is never closed stays valid unused.
	sessionTimeout = 24 * time.Hour
)

// An Authenticator decides whom a bearer token stands for.
type Authenticator interface {
	// Authenticate returns false for a token that it does not know.
	Authenticate(ctx context.Context, token string) (Grant, bool)
	// Rename makes the tokens of an agent follow it to its new name.
	Rename(ctx context.Context, from, to string) error
}

// A Grant is what a token stands for.
type Grant struct {
	// Subject tells tokens apart, and is not empty. A session serves only the
	// subject that opened it.
	Subject string
	// Agent is the only one that the token may act as. Left empty, the token is
	// shared and each session is bound by its first name.
	Agent string
}

// Handler serves MCP's Streamable HTTP on any path, with and without sessions,
// and /healthz and /health without a token. Hosts are the names that are let in
// besides those of loopback, as for a proxy.
func (b *Bridge) Handler(tokens Authenticator, hosts []string) http.Handler {
	b.auth = tokens
	b.stay()
	b.offerBuiltins(fullSchema)

	// The SDK's check of the host is off, since httpapi.CheckOrigin does the same and
	// knows about proxies too.
	server := func(*http.Request) *mcp.Server { return b.server }
	stateful := keepAlive(mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{
		SessionTimeout:             sessionTimeout,
		MaxRequestBodyBytes:        maxRequest,
		DisableLocalhostProtection: true,
	}))
	stateless := mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{
		Stateless:                    true,
		PropagateRequestCancellation: true,
		MaxRequestBodyBytes:          maxRequest,
		DisableLocalhostProtection:   true,
	})

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isHealthCheck(r) {
			_, _ = io.WriteString(w, "ok\n")
			return
		}
		if err := httpapi.CheckOrigin(r, hosts); err != nil {
			http.Error(w, err.Error()+"; to let it in, as for a proxy, pass --allow-host", http.StatusForbidden)
			return
		}

		// Revisions are dates, so they compare as text.
		if r.Header.Get("Mcp-Protocol-Version") >= statelessRevision {
			b.serveWithToken(stateless, w, r)
		} else {
			b.serveWithToken(stateful, w, r)
		}
	})
}

func isHealthCheck(r *http.Request) bool {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	return reads && (r.URL.Path == "/healthz" || r.URL.Path == "/health")
}

// serveWithToken lets a request with a good token through to the SDK's handler.
func (b *Bridge) serveWithToken(sdk http.Handler, w http.ResponseWriter, r *http.Request) {
	grant, ok := b.authenticate(r)
	if !ok {
		const reason = "the bearer token is missing or unknown; send the header Authorization: Bearer TOKEN"
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, reason, http.StatusUnauthorized)
		return
	}

	// A stream that is open for good must not keep the server from shutting down.
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stop := context.AfterFunc(b.lifetime, cancel)
	defer stop()

	x := &exchange{ResponseWriter: w, bridge: b, request: r.WithContext(ctx), grant: grant}
	defer x.finish()

	// The token's info is the one thing that the SDK carries from here to a tool, and
	// its middleware is the only way to set that.
	tokenInfo := func(context.Context, string, *http.Request) (*auth.TokenInfo, error) {
		return &auth.TokenInfo{UserID: grant.Subject, Extra: map[string]any{exchangeKey: x}}, nil
	}
	withTokenInfo := auth.RequireBearerToken(tokenInfo, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})
	withTokenInfo(sdk).ServeHTTP(x, x.request)
}

func (b *Bridge) authenticate(r *http.Request) (Grant, bool) {
	words := strings.Fields(r.Header.Get("Authorization"))
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return Grant{}, false
	}
	grant, ok := b.auth.Authenticate(r.Context(), words[1])
	return grant, ok && grant.Subject != ""
}
