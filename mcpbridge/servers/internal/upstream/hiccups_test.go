package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// bodyOf returns a request's body, and leaves it to be read again.
func bodyOf(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

// callInFlight starts a call that the server answers once finish is called, and checks that it succeeds.
func callInFlight(t *testing.T, front func(http.ResponseWriter, *http.Request) bool) (_ *Conn, finish func()) {
	t.Helper()
	began := make(chan struct{})
	gate := make(chan struct{})
	c := dialSDK(t, false, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if strings.Contains(string(req.Params.Arguments), "slow") {
			close(began)
			<-gate
		}
		return done(ctx, req)
	}, front)

	outcome := make(chan string)
	go func() { outcome <- fmt.Sprint(callTool(t.Context(), c, `{"region":"slow"}`)) }()
	<-began
	return c, func() {
		t.Helper()
		close(gate)
		if got := <-outcome; !strings.Contains(got, "done") || c.Err() != nil {
			t.Errorf("the call in flight got %s, and the connection %v", got, c.Err())
		}
	}
}

func TestAStreamThatFailsToReopenFailsNoCall(t *testing.T) {
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusInternalServerError, http.StatusConflict} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			t.Parallel()
			var opened atomic.Int32
			c, finish := callInFlight(t, func(w http.ResponseWriter, r *http.Request) bool {
				if r.Method != http.MethodGet {
					return false
				}
				switch opened.Add(1) {
				case 1:
					w.Header().Set("Content-Type", "text/event-stream")
				case 2:
					w.WriteHeader(status)
				default:
					return false
				}
				return true
			})
			select {
			case <-c.ToolsChanged(): // The stream is open again.
			case <-c.Done():
			}
			finish()
		})
	}
}

func TestOnlyWhatCannotRunTwiceIsRepeated(t *testing.T) {
	status := func(code int) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) { http.Error(w, "<html>", code) }
	}
	hangUp := func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	for name, tc := range map[string]struct {
		method     string
		fail       func(http.ResponseWriter)
		isRepeated bool
	}{
		"a call that is throttled":      {"tools/call", status(http.StatusTooManyRequests), true},
		"a call that a gateway lost":    {"tools/call", status(http.StatusServiceUnavailable), false},
		"a call that is too large":      {"tools/call", status(http.StatusRequestEntityTooLarge), false},
		"a call that is cut off":        {"tools/call", hangUp, false},
		"a listing that a gateway lost": {"tools/list", status(http.StatusBadGateway), true},
		"a listing that is cut off":     {"tools/list", hangUp, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var tries atomic.Int32
			c, finish := callInFlight(t, func(w http.ResponseWriter, r *http.Request) bool {
				body := bodyOf(r)
				fails := strings.Contains(body, tc.method) && !strings.Contains(body, "slow") && tries.Add(1) == 1
				if fails {
					tc.fail(w)
				}
				return fails
			})
			defer finish()

			_, _, listErr := c.Tools(t.Context())
			_, callErr := callTool(t.Context(), c, `{}`)
			err := errors.Join(listErr, callErr)
			if (err == nil) != tc.isRepeated || (tries.Load() == 2) != tc.isRepeated {
				t.Errorf("%d tries ended with %v", tries.Load(), err)
			}
		})
	}
}

func TestABadRequestCanSayThatTheSessionIsLost(t *testing.T) {
	for message, isLost := range map[string]bool{"Bad Request: No valid session ID provided": true, "the argument session is missing": false} {
		c := dialSDK(t, false, done, func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.Contains(bodyOf(r), "tools/call") {
				return false
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":2,"error":{"code":-32000,"message":%q}}`, message)
			return true
		})
		if _, err := callTool(t.Context(), c, `{}`); errors.Is(err, ErrSessionLost) != isLost || (c.Err() != nil) != isLost {
			t.Errorf("%s: the call gave %v, and the connection %v", message, err, c.Err())
		}
	}
}

func TestAnEmptyCursor(t *testing.T) {
	const first = `"result":{"tools":["a"],"nextCursor":""}`
	for second, want := range map[string]string{
		`"result":{"tools":["b"]}`:                   `["a","b"]`,
		`"result":{"tools":["b"],"nextCursor":null}`: `["a","b"]`,
		first: `["a"]`,
		`"error":{"code":-32602,"message":"bad cursor"}`: `["a"]`,
	} {
		c := dialSDK(t, false, done, func(w http.ResponseWriter, r *http.Request) bool {
			var req struct {
				ID     int
				Method string
				Params struct{ Cursor *string }
			}
			if json.Unmarshal([]byte(bodyOf(r)), &req) != nil || req.Method != "tools/list" {
				return false
			}
			answer := first
			if req.Params.Cursor != nil {
				answer = second
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,%s}`, req.ID, answer)
			return true
		})
		tools, _, err := c.Tools(t.Context())
		if got, _ := json.Marshal(tools); string(got) != want || err != nil {
			t.Errorf("with the second page %s, the tools are %s, %v", second, got, err)
		}
	}
}
