// Package oauthtest is an MCP server on loopback that needs a login, with its issuer.
//
// The issuer is as strict as any: it checks PKCE, the client, the redirect address and
// the resource, and it ends a login whose refresh token is used twice.
package oauthtest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"
)

// TokenPrefix begins every token, so that a test can search for leaks.
const TokenPrefix = "issued-"

// A Server has the tool "read", and "write" which needs the scope of that name.
type Server struct {
	// URL is the address of MCP, and Issuer is that of the authorization server.
	URL    string
	Issuer string

	mu sync.Mutex
	// overrides answer in place of the usual handlers, by path.
	overrides map[string]http.HandlerFunc
	lifetime  int
	codes     map[string]url.Values
	grants    []*grant
	refreshes int
}

// A grant is one login.
type grant struct {
	client string
	scope  string
	access string
	// refresh has every refresh token so far. Only the last may be used.
	refresh []string
	ended   bool
}

// Start serves until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{overrides: map[string]http.HandlerFunc{}, codes: map[string]url.Values{}, lifetime: 3600}

	issuer := http.NewServeMux()
	issuer.HandleFunc("/.well-known/oauth-authorization-server", s.describeIssuer)
	issuer.HandleFunc("/register", func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, http.StatusCreated, map[string]any{"client_id": rand.Text()})
	})
	issuer.HandleFunc("/authorize", s.authorize)
	issuer.HandleFunc("/token", s.token)
	issuer.HandleFunc("/revoke", s.revoke)
	s.Issuer = s.serve(tb, issuer)

	resource := http.NewServeMux()
	resource.HandleFunc("/metadata", func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, http.StatusOK, map[string]any{"resource": s.URL, "authorization_servers": []string{s.Issuer}})
	})
	resource.Handle("/mcp", s.guard(mcp.NewStreamableHTTPHandler(newTools, nil)))
	s.URL = s.serve(tb, resource) + "/mcp"
	return s
}

func (s *Server) serve(tb testing.TB, usual http.Handler) string {
	tb.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		s.mu.Lock()
		override := s.overrides[req.URL.Path]
		s.mu.Unlock()
		if override != nil {
			override(w, req)
		} else {
			usual.ServeHTTP(w, req)
		}
	}))
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// Override has a path of either server answered by handler. Nil undoes that.
func (s *Server) Override(path string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.overrides[path] = handler
}

// SetLifetime sets the seconds that new tokens are said to last. They work until they are replaced.
func (s *Server) SetLifetime(seconds int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lifetime = seconds
}

// Expire makes every access token invalid.
func (s *Server) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.grants {
		g.access = rand.Text()
	}
}

// EndLogins does what an administrator can.
func (s *Server) EndLogins() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.grants {
		g.ended = true
	}
}

// Refreshes counts the uses of refresh tokens.
func (s *Server) Refreshes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refreshes
}

// Logins returns the client of each login that has not ended.
func (s *Server) Logins() (clients []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.grants {
		if !g.ended {
			clients = append(clients, g.client)
		}
	}
	return clients
}

// Metadata returns what the issuer says of itself.
func (s *Server) Metadata() map[string]any {
	return map[string]any{
		"issuer":                           s.Issuer,
		"authorization_endpoint":           s.Issuer + "/authorize",
		"token_endpoint":                   s.Issuer + "/token",
		"registration_endpoint":            s.Issuer + "/register",
		"revocation_endpoint":              s.Issuer + "/revoke",
		"code_challenge_methods_supported": []string{"S256"},
	}
}

func (s *Server) describeIssuer(w http.ResponseWriter, _ *http.Request) {
	Reply(w, http.StatusOK, s.Metadata())
}

// authorize is a person who allows everything at once.
func (s *Server) authorize(w http.ResponseWriter, req *http.Request) {
	asked := req.URL.Query()
	code := rand.Text()
	s.mu.Lock()
	s.codes[code] = asked
	s.mu.Unlock()
	answer := url.Values{"code": {code}, "state": {asked.Get("state")}, "iss": {s.Issuer}}
	http.Redirect(w, req, asked.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

func (s *Server) token(w http.ResponseWriter, req *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var g *grant
	if req.FormValue("grant_type") == "refresh_token" {
		g = s.useRefreshToken(req.FormValue("refresh_token"))
	} else {
		g = s.useCode(req)
	}
	if g == nil || g.client != clientOf(req) || req.FormValue("resource") != s.URL {
		Reply(w, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
		return
	}

	g.access = TokenPrefix + rand.Text()
	refresh := TokenPrefix + rand.Text()
	g.refresh = append(g.refresh, refresh)
	Reply(w, http.StatusOK, map[string]any{
		"token_type": "bearer", "access_token": g.access, "refresh_token": refresh, "expires_in": s.lifetime,
	})
}

func clientOf(req *http.Request) string {
	if client, _, ok := req.BasicAuth(); ok {
		return client
	}
	return req.FormValue("client_id")
}

func (s *Server) useCode(req *http.Request) *grant {
	asked := s.codes[req.FormValue("code")]
	delete(s.codes, req.FormValue("code"))
	isProven := asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(req.FormValue("code_verifier"))
	if !isProven || asked.Get("redirect_uri") != req.FormValue("redirect_uri") || asked.Get("resource") != s.URL {
		return nil
	}
	g := &grant{client: asked.Get("client_id"), scope: asked.Get("scope")}
	s.grants = append(s.grants, g)
	return g
}

func (s *Server) useRefreshToken(token string) *grant {
	s.refreshes++
	for _, g := range s.grants {
		if slices.Contains(g.refresh, token) {
			g.ended = g.ended || token != g.refresh[len(g.refresh)-1]
			if !g.ended {
				return g
			}
		}
	}
	return nil
}

func (s *Server) revoke(_ http.ResponseWriter, req *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.grants {
		if g.client == clientOf(req) && slices.Contains(g.refresh, req.FormValue("token")) {
			g.ended = true
		}
	}
}
