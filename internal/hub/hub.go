// Package hub is the server that joins machines. It runs the daemon's own
// coordination for any number of workspaces, behind tokens, on one HTTP port.
//
// A replica keeps nothing that matters in memory, so any number can share one
// PostgreSQL. Every interface ends in the same handler: see gate.go.
package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/hub/auth"
	"github.com/agentcoord/coord/internal/hub/controller"
	"github.com/agentcoord/coord/internal/hub/metrics"
	"github.com/agentcoord/coord/internal/hub/tunnel"
	"github.com/agentcoord/coord/mcpbridge"
)

// The defaults of [Options].
const (
	DefaultWorkspace = "default"
	DefaultRate      = 200
)

// Options configure a [Hub].
type Options struct {
	// DefaultWorkspace is for a request whose token and headers name none.
	DefaultWorkspace string
	// Issuer, if set, lets its JWTs in.
	Issuer *auth.Issuer
	// Rate is how many requests a second one token may make of this replica.
	Rate int
	// Retain is how long history is kept; 0 is for ever.
	Retain time.Duration
	// DrainDelay is how long a replica that has to stop goes on serving, while its
	// readiness tells a load balancer to look elsewhere.
	DrainDelay time.Duration
	// Tools are those of MCP over HTTP.
	Tools mcpbridge.Sets
	// Beat is how often a replica looks for revoked tokens and shows that it is
	// alive. It is a second if left out.
	Beat time.Duration
	Log  slog.Logger
}

// Hub is one replica.
type Hub struct {
	opts    Options
	store   *Store
	replica string
	door    *auth.Door
	limits  limits
	metrics metrics.Set
	mux     *http.ServeMux

	// life ends all calls, and lines, after them, all connections.
	life, lines       context.Context //nolint:containedctx // they end with Serve
	endLife, endLines context.CancelFunc
	draining          atomic.Bool
	brief, calls      tally // requests that end by themselves, and RPCs
	workers           tally

	mu      sync.Mutex
	spaces  map[string]*space
	visits  map[*Visit]struct{}
	bridges map[string]*bridge
}

// New returns a replica on s, which the caller closes after [Hub.Serve].
func New(s *Store, opts Options) *Hub {
	opts.DefaultWorkspace = cmp.Or(opts.DefaultWorkspace, DefaultWorkspace)
	opts.Beat = cmp.Or(opts.Beat, time.Second)
	if opts.Issuer != nil {
		opts.Issuer.Workspace = opts.DefaultWorkspace
	}
	h := &Hub{
		opts: opts, store: s, replica: rand.Text()[:12], door: auth.NewDoor(s.Tokens(), opts.Issuer), mux: http.NewServeMux(),
		limits: limits{rate: cmp.Or(opts.Rate, DefaultRate)},
		spaces: map[string]*space{}, visits: map[*Visit]struct{}{}, bridges: map[string]*bridge{},
	}
	h.lines, h.endLines = context.WithCancel(context.Background())
	h.life, h.endLife = context.WithCancel(h.lines)

	for _, path := range []string{"/status", "/health", "/healthz"} {
		h.mux.HandleFunc("GET "+path, h.health)
	}
	h.mux.HandleFunc("GET /readyz", h.readiness)
	h.mux.Handle("GET /metrics", &h.metrics)
	h.mountPage()
	h.mux.HandleFunc("GET "+tunnel.Path, h.serveTunnel)
	h.Mount("/mcp", h.serveMCP)
	for pattern, route := range controller.Routes() {
		h.Mount(pattern, func(w http.ResponseWriter, r *http.Request, v *Visit) {
			if !h.brief.enter() {
				h.refuse(w, errStopping)
				return
			}
			defer h.brief.leave()
			route.Serve(w, r, controller.Client{Conn: v.Conn(), Roles: v.Principal.Roles})
		})
	}
	return h
}

// Handle adds a route that needs no token, or that calls [Hub.Admit] itself.
func (h *Hub) Handle(pattern string, handler http.Handler) { h.mux.Handle(pattern, handler) }

// Mount adds a route for requests with a bearer token. The request's context is
// the visit's. Add routes before [Hub.Serve].
func (h *Hub) Mount(pattern string, serve func(http.ResponseWriter, *http.Request, *Visit)) {
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v, err := h.Admit(r.Context(), bearer(r), workspaceOf(r))
		if err != nil {
			h.refuse(w, err)
			return
		}
		defer v.Close()
		ctx, cancel := until(v.ctx, h.life)
		defer cancel()
		serve(w, r.WithContext(ctx), v)
	})
}

// until returns a context like ctx that also ends with other.
func until(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() { stop(); cancel() }
}
