package web

import (
	"context"
	"net/http"
	"os"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/httpapi"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Local returns the page of the one workspace called name, for a server on
// loopback, open to whoever has token or a [OneTimeAddress].
//
// Who the page acts as is settled here, once. Asking later would turn a page
// that an agent started into the person's when that agent's session ends.
func Local(ctx context.Context, conn drpc.Conn, name, token string, checkouts func() []string) (http.Handler, *Visitor, error) {
	who, err := coordv1.NewDRPCAgentServiceClient(conn).WhoAmI(ctx, &coordv1.WhoAmIRequest{})
	if err != nil {
		return nil, nil, err
	}
	visitor := &Visitor{
		Name:       who.GetName(),
		Environ:    proc.PackEnv(os.Environ()),
		Variables:  editors.EnvironmentOf(os.Getenv),
		Conn:       conn,
		Workspaces: func(context.Context) ([]string, error) { return []string{name}, nil },
		Checkouts:  func(ctx context.Context) ([]Checkout, error) { return localCheckouts(ctx, conn, checkouts()) },
	}
	if !who.GetPerson() {
		visitor.ReadOnly = `it was started by an agent or as one; to decide and write, run "coord ui" in a terminal of your own`
	}
	gate := &tokenGate{token: token}
	admit := func(_ context.Context, given, _ string) (*Visitor, error) {
		if !gate.accepts(given) {
			return nil, errNoToken
		}
		return visitor, nil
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
	}), visitor, nil
}
