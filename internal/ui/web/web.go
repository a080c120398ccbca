// Package web owns the person's page: its embedded files, and the HTTP routes
// that translate between it and a workspace's RPCs. It knows no business rule.
//
// The files are the same for everyone and hold no data. Each route under api/
// takes a bearer token. There is no cookie, so another site cannot make
// the browser call a route as the person.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/rpc/httpapi"
)

//go:embed assets
var assets embed.FS

// contentSecurityPolicy lets the page load only its own files. Trusted Types make the browser
// refuse any text that a script would turn into markup. A chart is an image, which runs and loads nothing.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Admit lets a token into a workspace, which left empty is its usual one, until
// ctx ends. It refuses with [errcode.Unauthenticated] and says how to get a token.
type Admit func(ctx context.Context, token, workspace string) (*Visitor, error)

// Visitor is someone who looks at one workspace.
type Visitor struct {
	Name string `json:"name"`
	// ReadOnly says why the visitor can change nothing. It is empty for a person.
	ReadOnly string `json:"read_only"`
	// Hub says that the visitor signed in to a hub, and can change workspace.
	Hub bool `json:"hub"`
	// Home is the state folder of the visitor's machine. It is empty on a hub.
	Home string `json:"-"`
	// Environ is the packed environment of the visitor's terminal, for the calls that run git or an agent.
	Environ []byte `json:"-"`
	// Variables are those of them that tell editors where to look for context.
	Variables []string `json:"-"`
	// Unserved says why the server does not answer an RPC, or is "". It is nil if it answers all.
	Unserved func(rpc string) string `json:"-"`
	// Conn reaches the workspace as the visitor.
	Conn drpc.Conn `json:"-"`
	// Workspaces lists the names of those that the visitor can enter.
	Workspaces func(context.Context) ([]string, error) `json:"-"`
	// Checkouts lists those that Conn's ContextService knows.
	Checkouts func(context.Context) ([]Checkout, error) `json:"-"`
}

// New returns the page. Its links are relative, so it works under any prefix
// that ends in a slash and is stripped.
func New(admit Admit) http.Handler {
	files, _ := fs.Sub(assets, "assets") // It fails only for a malformed name.
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.Handle("GET /api/visitor", admit.handler(serveVisitor))
	mux.Handle("GET /api/checkouts", admit.handler(serveCheckouts))
	mux.Handle("GET /api/events", admit.handler(serveEvents))
	mux.Handle("GET /api/digest", admit.handler(serveDigest))
	mux.Handle("GET /api/chart", admit.handler(serveChart))
	mux.Handle("POST /api/call/{rpc}", admit.handler(serveCall))
	mux.Handle("GET /api/diff", admit.handler(serveDiff))
	guarded := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	})
}

// request is one admitted request.
type request struct {
	*Visitor

	w http.ResponseWriter
	r *http.Request
}

func (admit Admit) handler(serve func(*request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		visitor, err := admit(r.Context(), httpapi.Bearer(r), r.URL.Query().Get("workspace"))
		if err == nil {
			err = serve(&request{Visitor: visitor, w: w, r: r})
		}
		if err != nil {
			httpapi.Fail(w, err)
		}
	}
}

func serveVisitor(v *request) error {
	workspaces, err := v.Workspaces(v.r.Context())
	if err != nil {
		return err
	}
	return json.NewEncoder(v.w).Encode(struct {
		*Visitor
		Workspaces []string          `json:"workspaces"`
		Cannot     map[string]string `json:"cannot"`
	}{v.Visitor, append([]string{}, workspaces...), v.refusals()})
}
