package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/tunnel"
)

const (
	requestTimeout = 30 * time.Second
	maxDocument    = 1 << 20
	maxRedirects   = 5
)

// newWebClient returns the client for all requests but those of MCP itself. It adds none
// of the entry's headers. A server chooses the addresses, so each passes [checkAddress].
func newWebClient(env proc.Env, allowLoopback bool) *http.Client {
	return &http.Client{
		Timeout: requestTimeout,
		Transport: &checkedTransport{
			next:          &http.Transport{Proxy: env.Proxy(), DisableKeepAlives: true},
			allowLoopback: allowLoopback,
		},
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			// What is posted holds secrets, which are for that one address.
			if via[0].Method != http.MethodGet || len(via) > maxRedirects {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

type checkedTransport struct {
	next          http.RoundTripper
	allowLoopback bool
}

func (t *checkedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := checkAddress(req.URL, t.allowLoopback); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(req)
}

// checkAddress keeps tokens off the network in the clear. It also keeps a server elsewhere
// from pointing coord or a browser at this machine, or at a service that has no TLS.
func checkAddress(address *url.URL, allowLoopback bool) error {
	onLoopback := tunnel.IsLoopback(address.Hostname())
	switch {
	case onLoopback && !allowLoopback:
		return fmt.Errorf("%s is on this machine, and the server is not", originOf(address))
	case address.Scheme == "https", address.Scheme == "http" && onLoopback:
		return nil
	default:
		return fmt.Errorf("%s is no https:// address, which a login needs", originOf(address))
	}
}

func originOf(address *url.URL) string { return address.Scheme + "://" + address.Host }

// errNoDocument says that a server answered, but has no such JSON document.
var errNoDocument = errors.New("there is no such document")

func getJSON(ctx context.Context, web *http.Client, address string, document any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := web.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()

	if resp.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%s answered HTTP %s", originOf(req.URL), resp.Status)
	}
	// Many sites answer any path with a page of HTML.
	if resp.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(resp.Body, maxDocument)).Decode(document) != nil {
		return errNoDocument
	}
	return nil
}
