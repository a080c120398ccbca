package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/host/proc"
)

// listenTimeout is how long a dial waits for the stream of notifications to open.
// Some servers send no headers until they have an event.
const listenTimeout = time.Second

// A remote is a transport over Streamable HTTP or SSE. It is also the
// [http.RoundTripper] under the SDK's connection.
type remote struct {
	mcp.Connection

	target Target
	origin *url.URL
	http   *http.Transport
	// revision is the one that the handshake agreed on, and nil before that.
	revision atomic.Pointer[string]
	// firstStatus is the status of the first response, and 0 before that.
	firstStatus atomic.Int32
}

// dialRemote falls back from Streamable HTTP to SSE as the protocol advises,
// since several editors' entries do not say which of the two a URL speaks.
func dialRemote(ctx context.Context, t Target) (*Conn, error) {
	c, status, err := dialHTTP(ctx, t)
	if err == nil {
		return c, nil
	}

	if refusal := t.Login.Refusal(); refusal != nil {
		return nil, refusal
	}

	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("HTTP %d %s; it does not accept the entry's headers or the login", status, http.StatusText(status))
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed:
		if t.Transport == mcpconfig.HTTP {
			t.Transport = mcpconfig.SSE
			if c, _, sseErr := dialHTTP(ctx, t); sseErr == nil {
				return c, nil
			}
		}
	}
	return nil, err
}

// dialHTTP tries the target's transport only. If that fails, it also returns the
// status of the server's first response, if there was one.
func dialHTTP(ctx context.Context, t Target) (_ *Conn, status int, _ error) {
	r, err := newRemote(t)
	if err != nil {
		return nil, 0, err
	}
	r.Connection, err = r.sdkTransport().Connect(ctx)
	if err != nil {
		r.http.CloseIdleConnections()
		return nil, int(r.firstStatus.Load()), withoutURL(err)
	}

	c := newConn(r, t)
	revision, err := c.handshake(ctx)
	if err != nil {
		c.Close()
		return nil, int(r.firstStatus.Load()), err
	}

	// The stream opens before the first listing, so that no change after that is missed.
	if revision != "" && t.Transport == mcpconfig.HTTP {
		ready := make(chan struct{}, 1)
		c.workers.Go(func() { r.listen(c, ready) })
		select {
		case <-ready:
		case <-time.After(listenTimeout):
		}
	}
	return c, 0, nil
}

func newRemote(t Target) (*remote, error) {
	origin, err := url.Parse(t.URL)
	if err != nil {
		return nil, err
	}
	return &remote{
		target: t,
		origin: origin,
		http: &http.Transport{
			Proxy:               proc.Env(t.Env).Proxy(),
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 16,
			IdleConnTimeout:     time.Minute,
		},
	}, nil
}

func (r *remote) sdkTransport() mcp.Transport {
	client := &http.Client{Transport: r}
	if r.target.Transport == mcpconfig.SSE {
		return &mcp.SSEClientTransport{Endpoint: r.target.URL, HTTPClient: client, MaxEventSize: maxMessage}
	}
	return &mcp.StreamableClientTransport{Endpoint: r.target.URL, HTTPClient: client, MaxEventSize: maxMessage}
}

// RoundTrip adds the entry's headers, and lets nothing leave for an address
// other than the one that the user trusted.
func (r *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != r.origin.Scheme || req.URL.Host != r.origin.Host {
		return nil, fmt.Errorf("the server points to %s://%s, which is not the address that was trusted",
			req.URL.Scheme, req.URL.Host)
	}

	req = req.Clone(req.Context())
	for name, value := range r.target.Headers {
		req.Header.Set(name, value)
	}
	if req.Method == http.MethodPost {
		maps.Copy(req.Header, headersOf(req.Context()))
	}
	if revision := r.revision.Load(); revision != nil {
		req.Header.Set("Mcp-Protocol-Version", *revision)
	}

	return r.target.Login.Send(req, r.send)
}

func (r *remote) Close() error {
	defer r.http.CloseIdleConnections()
	return r.Connection.Close()
}

// withoutURL keeps the cause of a failed request. The URL may hold a secret.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
