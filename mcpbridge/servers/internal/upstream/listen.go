package upstream

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentcoord/coord/internal/rpc/retry"
)

// maxListenPause is the longest pause before the stream is opened again.
const maxListenPause = 15 * time.Second

// listen holds open the stream on which a Streamable HTTP server speaks unasked.
// The SDK's transport opens it only for the SDK's own client. Listen sends on ready
// once the stream is open, or it is clear that there will be none.
func (r *remote) listen(c *Conn, ready chan struct{}) {
	defer trySend(ready, struct{}{})
	delay := backoff.NewExponentialBackOff()
	delay.MaxInterval = maxListenPause
	hadStream := false
	for attempt := 1; c.Err() == nil; attempt++ {
		resp, err := r.getEventStream(c.ctx)
		switch {
		case err != nil:
			_ = c.handleHTTPError(withoutURL(err), 0) // No caller waits for this request.
		case isEventStream(resp):
			hadStream = true
			trySend(ready, struct{}{})
			if attempt > 1 {
				c.doubtLists()
			}
			readEvents(resp.Body, c.dispatch)
		case hadStream && r.SessionID() != "" && deniesSession(resp):
			c.end(fmt.Errorf("%w (HTTP %d)", ErrSessionLost, resp.StatusCode))
		case !hadStream && !isBusy(resp): // A server need not have such a stream.
			_ = resp.Body.Close()
			return
		}
		if err == nil {
			_ = resp.Body.Close()
		}

		trySend(ready, struct{}{})
		_ = retry.Sleep(c.ctx, delay.NextBackOff()) // It fails only when the connection ends.
	}
}

func (r *remote) getEventStream(ctx context.Context) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.target.URL, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "text/event-stream")
	if id := r.SessionID(); id != "" {
		req.Header.Set("Mcp-Session-Id", id)
	}
	client := &http.Client{Transport: r}
	return client.Do(req)
}

func isEventStream(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
}

// readEvents hands on the messages in a stream of server-sent events. The SDK has
// such a reader, but does not export it.
func readEvents(stream io.Reader, handle func(jsonrpc.Message)) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessage)
	var data []byte
	for lines.Scan() && len(data) <= maxMessage {
		line := lines.Bytes()
		if rest, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, rest...)
			data = append(data, '\n')
		}
		if len(line) == 0 { // An empty line ends an event.
			if msg, err := jsonrpc.DecodeMessage(data); err == nil {
				handle(msg)
			}
			data = nil
		}
	}
}
