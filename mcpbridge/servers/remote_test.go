package servers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A forgetfulProxy stands for a server that loses its sessions, as at a restart.
type forgetfulProxy struct {
	next http.Handler

	mu sync.Mutex
	// isLost has every session that was seen.
	isLost map[string]bool
}

func (p *forgetfulProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	session := r.Header.Get("Mcp-Session-Id")
	p.mu.Lock()
	isLost := p.isLost[session]
	p.isLost[session] = isLost
	p.mu.Unlock()
	if isLost && session != "" {
		http.NotFound(w, r)
		return
	}
	p.next.ServeHTTP(w, r)
}

func (p *forgetfulProxy) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for session := range p.isLost {
		p.isLost[session] = true
	}
}

func TestALostSessionFailsNoCall(t *testing.T) {
	m := newMachine(t)
	address, _ := m.listen("-listen", "http", "-content", "first")
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	proxy := &forgetfulProxy{next: httputil.NewSingleHostReverseProxy(target), isLost: map[string]bool{}}
	site := httptest.NewServer(proxy)
	defer site.Close()
	m.trust(fmt.Sprintf("[servers.far]\nurl = %q\n", site.URL))
	defer m.Run("servers", "untrust", "far") // The site cannot close while a stream is open.
	e := m.editor("ann")

	proxy.forget()
	const calls = 4
	for id := range calls {
		e.write(fmt.Sprintf(`"id":%d,"method":"tools/call","params":{"name":"far__count"}`, id))
	}
	for id := range calls {
		mustLack(t, e.take(fmt.Sprintf(`"id":%d,`, id)), "isError")
	}
	proxy.forget()
	expect(t, "the count, if each call ran once", m.call("far", "count", "{}"), fmt.Sprint(calls+1))
	proxy.forget()
	mustContain(t, e.read("coord://servers/far/mock://a"), "first has")
	proxy.forget()
	mustContain(t, m.Run("servers", "tools", "far"), "echo")
}

func TestAToolThatIsLeftOutIsNamed(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "marked"}, nil)
	server.AddTool(&mcp.Tool{Name: "odd", InputSchema: map[string]any{"type": "object"}}, nil) // The SDK refuses the real schema here.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method != "tools/list" {
				return next(ctx, method, req)
			}
			schema := json.RawMessage(`{"type":"object","properties":{"a":{"type":"array","x-mcp-header":"A"}}}`)
			return &mcp.ListToolsResult{Tools: []*mcp.Tool{{Name: "odd", InputSchema: schema}}}, nil
		}
	})
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(site.Close) // It comes first, so that it outlives the daemon.
	m := newMachine(t)
	m.trust(fmt.Sprintf("[servers.far]\nurl = %q\n", site.URL))

	mustContain(t, m.Run("servers"), "left out since the server's schema has an invalid x-mcp-header: odd")
	m.fails("invalid x-mcp-header", "servers", "call", "far", "odd")
}
