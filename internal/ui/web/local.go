package web

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/httpapi"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// startPatience is how long a page's start waits for the bus to say who the visitor is.
	startPatience = 2 * time.Second

	startedByAgent = `it was started by an agent or as one; to decide and write, run "coord ui" in a terminal of your own`
)

// Local is the page of one workspace, for a server on loopback.
type Local struct {
	Conn drpc.Conn
	// Workspace is the name that the page shows.
	Workspace string
	// Token opens the page, as a [OneTimeAddress] does.
	Token string
	// Home is the machine's state folder.
	Home string
	// Checkouts returns the folders of the workspace's checkouts.
	Checkouts func() []string
	// IsAgent reports whether an agent runs this process, by what the machine knows without the bus.
	IsAgent func() bool
}

// Start returns the page, and the reason if it is read-only.
//
// Whether the page may act as the person is settled here, once. Asking later would turn a
// page that an agent started into the person's when that agent's session ends. So if a hub
// is away, the machine answers now, and the hub's later answer can only take that right away.
func (l Local) Start(ctx context.Context) (page http.Handler, readOnly string, _ error) {
	guest := &localGuest{Local: l}
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()

	visitor, err := guest.identify(ctx)
	switch {
	case err == nil:
		guest.readOnly = visitor.ReadOnly
	case errcode.Of(err) != errcode.Unavailable && !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, "", err
	case l.IsAgent():
		guest.readOnly = startedByAgent
	}
	return l.handler(guest), guest.readOnly, nil
}

func (l Local) handler(guest *localGuest) http.Handler {
	gate := &tokenGate{token: l.Token}
	admit := func(ctx context.Context, given, _ string) (*Visitor, error) {
		if !gate.accepts(given) {
			return nil, errNoToken
		}
		return guest.identify(ctx)
	}
	page := http.NewServeMux()
	page.HandleFunc("POST /tickets", gate.issueTicket)
	page.HandleFunc("GET /tickets/{id}", gate.redirectWithToken)
	page.Handle("/", gate.cancelWhenRevoked(New(admit)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := httpapi.CheckOrigin(r, nil); err != nil {
			http.Error(w, err.Error()+`; open the address that "coord ui" printed`, http.StatusForbidden)
			return
		}
		page.ServeHTTP(w, r)
	})
}

// A localGuest is the one visitor of a [Local] page.
type localGuest struct {
	Local

	// readOnly is what was settled at the start.
	readOnly string
	// known is nil until the bus has said who the visitor is.
	known atomic.Pointer[Visitor]
}

// identify returns the visitor as the bus first described it.
func (g *localGuest) identify(ctx context.Context) (*Visitor, error) {
	if visitor := g.known.Load(); visitor != nil {
		return visitor, nil
	}
	if err := checkLink(ctx, g.Conn); err != nil {
		return nil, err
	}
	who, err := coordv1.NewDRPCAgentServiceClient(g.Conn).WhoAmI(ctx, &coordv1.WhoAmIRequest{})
	if err != nil {
		return nil, err
	}

	visitor := &Visitor{
		Name:       who.GetName(),
		ReadOnly:   g.readOnly,
		Home:       g.Home,
		Environ:    proc.PackEnv(os.Environ()),
		Variables:  editors.EnvironmentOf(os.Getenv),
		Conn:       g.Conn,
		Workspaces: func(context.Context) ([]string, error) { return []string{g.Workspace}, nil },
		Checkouts:  func(ctx context.Context) ([]Checkout, error) { return localCheckouts(ctx, g.Conn, g.Checkouts()) },
	}
	if !who.GetPerson() {
		visitor.ReadOnly = startedByAgent
	}
	g.known.CompareAndSwap(nil, visitor)
	return g.known.Load(), nil
}
