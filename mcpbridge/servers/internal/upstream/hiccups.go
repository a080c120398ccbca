package upstream

// This file keeps a remote server's passing faults from failing a call, or the other
// calls that share its connection.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/oauth"
)

const (
	// maxAttempts bounds the tries of one HTTP request. The pause between two starts at
	// firstPause, and doubles.
	maxAttempts = 5
	firstPause  = 200 * time.Millisecond
	// maxRetryAfter is the longest pause that a server can ask for.
	maxRetryAfter = 10 * time.Second
)

// ErrSessionLost is the error of a request that the server turned away since it no longer
// knows the session. The request had no effect, and can be made again on a new connection.
var ErrSessionLost = errors.New("the server no longer knows the session")

// A hiccup is a failure of one HTTP request, after which the next may succeed.
type hiccup struct{ error }

// IsHiccup reports whether a request failed on its way, and says nothing about the server's state.
func IsHiccup(err error) bool {
	_, ok := errors.AsType[hiccup](err)
	return ok
}

// hasEffectKey marks the context of a request that must not run twice.
type hasEffectKey struct{}

// send makes an HTTP request, and repeats it for as long as that is harmless and may help.
func (r *remote) send(req *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		resp, err := r.http.RoundTrip(req)
		pause := max(firstPause<<(attempt-1), retryAfter(resp))
		if attempt == maxAttempts || pause > maxRetryAfter || !r.mayRepeat(req, resp, err) {
			if err != nil {
				return nil, err
			}
			return r.screen(req, resp)
		}

		if resp != nil {
			_ = resp.Body.Close()
		}
		if err := retry.Sleep(req.Context(), pause); err != nil {
			return nil, err
		}
		if req, err = rewind(req); err != nil {
			return nil, err
		}
	}
}

// mayRepeat reports whether a request failed for a passing reason, and either cannot have
// run or may run twice. A gateway also answers 502 to 504 for a request that it did pass on.
func (r *remote) mayRepeat(req *http.Request, resp *http.Response, err error) bool {
	isHarmless := req.Context().Value(hasEffectKey{}) == nil
	switch {
	case req.Method == http.MethodDelete: // Nobody should wait for a farewell.
		return false
	case err != nil:
		// A server that has never answered is reported at once.
		return r.firstStatus.Load() != 0 && (isHarmless || isUnreachable(err))
	case resp.StatusCode == http.StatusTooManyRequests:
		return true
	default:
		return isHarmless && resp.StatusCode >= http.StatusBadGateway
	}
}

// isUnreachable reports whether no connection could be made, so that nothing was sent.
func isUnreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && (failed.Op == "dial" || failed.Op == "proxyconnect")
}

// retryAfter returns the pause that a response asks for in seconds, or 0.
func retryAfter(resp *http.Response) time.Duration {
	if resp == nil {
		return 0
	}
	seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16) // One that is too large gives the largest.
	return time.Duration(seconds) * time.Second
}

// rewind returns a copy of a request that was sent, whose body can be read anew.
func rewind(req *http.Request) (_ *http.Request, err error) {
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		req.Body, err = req.GetBody()
	}
	return req, err
}

// screen turns into errors the responses that the SDK would misjudge. It takes a lost session
// for the failure of one call, and a gateway's page of error for the end of the session.
func (r *remote) screen(req *http.Request, resp *http.Response) (*http.Response, error) {
	status := resp.StatusCode
	r.firstStatus.CompareAndSwap(0, int32(status))
	concernsLogin := status == http.StatusUnauthorized || status == http.StatusForbidden
	if req.Method != http.MethodPost || status < http.StatusBadRequest || concernsLogin {
		return resp, nil
	}

	isJSON := strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json")
	var err error
	switch {
	case req.Header.Get("Mcp-Session-Id") != "" && deniesSession(resp):
		err = fmt.Errorf("%w (HTTP %d)", ErrSessionLost, status)
	case isBusy(resp), !isJSON && r.revision.Load() != nil:
		err = fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	default:
		return resp, nil
	}
	_ = resp.Body.Close()
	return nil, err
}

// isBusy reports whether a response says that the server cannot serve at present.
func isBusy(resp *http.Response) bool {
	return resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests
}

// deniesSession reports whether a response says that the request's session is unknown. The
// protocol has 404 for that, but many servers answer 400 with a complaint about the session's id.
func deniesSession(resp *http.Response) bool {
	if resp.StatusCode != http.StatusBadRequest {
		return resp.StatusCode == http.StatusNotFound
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxMessage)) // Whatever has arrived is judged.
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))

	text := strings.ToLower(string(body))
	return strings.Contains(text, "no valid session") ||
		strings.Contains(text, "session not found") ||
		strings.Contains(text, "invalid session") ||
		strings.Contains(text, "missing session id") ||
		strings.Contains(text, "server not initialized")
}

// handleHTTPError returns what to tell the caller of a request that got no answer. It ends the
// connection if the session or the login is lost, or if the server is gone and no other
// request is open.
func (c *Conn) handleHTTPError(err error, ownRequests int) error {
	c.mu.Lock()
	isIdle := len(c.pending) <= ownRequests
	c.mu.Unlock()

	if errors.Is(err, ErrSessionLost) || errors.Is(err, oauth.ErrLoginLost) || isUnreachable(err) && isIdle {
		c.end(err)
		return err
	}
	return hiccup{err}
}

// withEffect marks a request as one that must not run twice.
func withEffect(ctx context.Context) context.Context {
	return context.WithValue(ctx, hasEffectKey{}, true)
}
