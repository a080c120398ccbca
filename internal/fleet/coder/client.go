// Package coder runs a fleet on a Coder deployment: templates are projects,
// presets are roles, and workspaces are agents, steered through their AgentAPI app.
//
// Coder holds all state. A back end lives for one request, as does its token, or until it has
// sent the spec of an agent that it has created.
package coder

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/cenkalti/backoff/v5"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// requestTimeout allows for a send, during which AgentAPI can hold its lock for 18 s.
	requestTimeout   = 30 * time.Second
	maxResponseBytes = 64 << 20

	// maxTries and maxWait bound the retries of one call. Coder's rate limit asks for a minute.
	maxTries     = 5
	maxWait      = 75 * time.Second
	firstBackoff = 200 * time.Millisecond
	// maxRetryAfter, in seconds, keeps a huge Retry-After from overflowing a duration.
	maxRetryAfter = 3600
)

// A client is the [fleet.Backend] of one deployment, for one caller.
type client struct {
	base  *url.URL
	token string
	http  *http.Client
}

// Open returns the fleet that CODER_URL and CODER_TOKEN give access to.
func Open(env proc.Env) (fleet.Backend, error) {
	base, err := url.Parse(strings.TrimSpace(env.Get("CODER_URL")))
	if err != nil || (base.Scheme != "https" && base.Scheme != "http") || base.Host == "" || base.User != nil {
		return nil, errcode.Invalid.Errorf("CODER_URL must be a deployment's address, such as https://coder.example.com")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/api/v2")
	base.RawQuery = ""
	base.Fragment = ""

	token := strings.TrimSpace(cmp.Or(env.Get("CODER_TOKEN"), env.Get("CODER_SESSION_TOKEN")))
	if token == "" || strings.ContainsFunc(token, unicode.IsControl) {
		return nil, errcode.Invalid.Errorf("CODER_URL is set, but CODER_TOKEN holds no token; " +
			"make one with `coder tokens create`, or set COORD_FLEET=local")
	}

	httpClient := &http.Client{
		Timeout: requestTimeout,
		// A redirect would carry the token's header to wherever it points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: env.Proxy(),
			// The calls of one request share a connection, and nothing else closes it.
			IdleConnTimeout: time.Second,
		},
	}
	return &client{base: base, token: token, http: httpClient}, nil
}

// apiURL returns the address of an endpoint. Each part is one segment of the path.
func (c *client) apiURL(parts ...string) *url.URL {
	return joinURL(c.base, append([]string{"api", "v2"}, parts...)...)
}

// joinURL appends segments to a path. Unlike [url.URL.JoinPath], it escapes a slash in one.
func joinURL(base *url.URL, parts ...string) *url.URL {
	u := *base
	u.RawPath = base.EscapedPath()
	for _, part := range parts {
		u.Path += "/" + part
		u.RawPath += "/" + url.PathEscape(part)
	}
	return &u
}

func (c *client) get(ctx context.Context, u *url.URL, result any) error {
	return c.call(ctx, http.MethodGet, u, nil, result)
}

// call sends body as JSON, and decodes the answer into result. Either may be nil. It retries
// a request only if that cannot have taken effect: it is a read, or the rate limit turned it away.
func (c *client) call(ctx context.Context, method string, u *url.URL, body, result any) error {
	var payload []byte
	if body != nil {
		var err error
		payload, err = json.Marshal(body)
		if err != nil {
			return err
		}
	}

	var last *apiError
	try := func() (struct{}, error) {
		last = c.callOnce(ctx, method, u, payload, result)
		return struct{}{}, retryDecision(last)
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = firstBackoff
	_, err := backoff.Retry(ctx, try,
		backoff.WithBackOff(pauses), backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(maxWait))
	if last == nil {
		return err
	}

	last.cause = strings.ReplaceAll(last.cause, c.token, "***")
	return last.code().Errorf("%w", last)
}

// retryDecision tells [backoff.Retry] whether and when to try again after e, which is nil for a success.
func retryDecision(e *apiError) error {
	switch {
	case e == nil:
		return nil
	case e.status == http.StatusTooManyRequests && e.retryAfter > 0:
		return backoff.RetryAfter(min(e.retryAfter, maxRetryAfter))
	case e.status == http.StatusTooManyRequests, e.method == http.MethodGet && e.isTransient():
		return e
	}
	return backoff.Permanent(e)
}

// callOnce makes one request, and returns nil if it succeeds.
func (c *client) callOnce(ctx context.Context, method string, u *url.URL, payload []byte, result any) *apiError {
	failure := &apiError{method: method, host: u.Host}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(payload))
	if err != nil {
		return failure.withTransportError(err)
	}
	req.Header.Set("Coder-Session-Token", c.token)
	req.Header.Set("Accept", "application/json")
	if payload != nil {
		req.Header.Set("Content-Type", "application/json")
	}

	resp, err := c.http.Do(req)
	if err != nil {
		return failure.withTransportError(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxResponseBytes+1))
	if err != nil {
		return failure.withTransportError(err)
	}

	failure.status = resp.StatusCode
	switch {
	case len(data) > maxResponseBytes:
		failure.cause = "the answer is over the limit of 64 MiB"
	case resp.StatusCode/100 != 2:
		failure.retryAfter, _ = strconv.Atoi(resp.Header.Get("Retry-After")) // Without it, the backoff decides.
		failure.cause = causeOf(resp, data)
	case !decodeLeniently(data, result):
		failure.cause = "the answer is not the JSON of Coder's API; check CODER_URL"
	default:
		return nil
	}
	return failure
}

// decodeLeniently reports whether data is JSON that fits result. It skips a field of the wrong
// type, since some types differ between releases of Coder.
func decodeLeniently(data []byte, result any) bool {
	if result == nil {
		return json.Valid(data)
	}
	err := json.Unmarshal(data, result)
	mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || (ok && mistyped.Field != "")
}
