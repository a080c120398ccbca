package web_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"storj.io/drpc"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/internal/ui/web"
	"github.com/agentcoord/coord/proto/errcode"
)

// An outage fails each call until it is over.
type outage struct {
	drpc.Conn

	isOver atomic.Bool
}

func (o *outage) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	if !o.isOver.Load() {
		return errcode.Unavailable.Errorf("the hub is away")
	}
	return o.Conn.Invoke(ctx, name, enc, in, out)
}

func TestAPageThatStartsWithoutItsBusWritesOnlyIfBothTakeItForThePersons(t *testing.T) {
	e := testenv.New(t)
	e.Run("join", "ann")
	for name, tc := range map[string]struct {
		as            string
		isAgentAtOnce bool
		status        int
	}{
		"the person":                       {"", false, http.StatusOK},
		"an agent whose session has ended": {"", true, http.StatusForbidden},
		"an agent that only the bus knows": {"ann", false, http.StatusForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			conn := &outage{Conn: e.Client(agentsocket.Options{Name: tc.as})}
			isAgent := func() bool { return tc.isAgentAtOnce && !conn.isOver.Load() }
			page, _, err := web.Local{Conn: conn, Token: token, IsAgent: isAgent}.Start(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			server := httptest.NewServer(page)
			defer server.Close()
			send := func() (status int, body string) {
				resp := open(t, server.URL+"/api/call/MessageService.Send", `{"to":"ann","text":"hello"}`, "")
				defer resp.Body.Close()
				return resp.StatusCode, string(bustest.Must(io.ReadAll(resp.Body)))
			}

			if status, body := send(); status != http.StatusServiceUnavailable || !strings.Contains(body, "the hub is away") {
				t.Errorf("during the outage: got %d %s", status, body)
			}
			conn.isOver.Store(true)
			if status, body := send(); status != tc.status {
				t.Errorf("afterwards: got %d %s, want %d", status, body, tc.status)
			}
		})
	}
}
