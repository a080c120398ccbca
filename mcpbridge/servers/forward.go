package servers

// This file takes a request to a server, and the answer back to the caller.

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
)

// answerChunk is how much of an answer travels in one message.
const answerChunk = 1 << 20

// An exchange is one request to a server, and the way back for its answer.
type exchange struct {
	entry logEntry
	ask   func(ctx context.Context, onProgress func(json.RawMessage)) (json.RawMessage, error)
	// onProgress is nil if the caller wants none.
	onProgress func(json.RawMessage)
	send       func(answerPart) error
	// sharesURIs says that the caller knows the server's resources by their shared URIs.
	sharesURIs bool
}

// An answerPart is a chunk of a result or of a JSON-RPC error.
type answerPart struct {
	text    []byte
	isLast  bool
	isError bool
}

// forward makes a request within the server's timeout, logs it, and sends the answer.
func (m *Manager) forward(ctx context.Context, h handle, x exchange) error {
	limited, extend, cancel := m.withToolTimeout(ctx, h.instance.server)
	defer cancel()
	onProgress := x.onProgress
	if extend != nil {
		onProgress = func(params json.RawMessage) {
			extend()
			if x.onProgress != nil {
				x.onProgress(params)
			}
		}
	}
	answer, err := x.ask(limited, onProgress)

	serverErr, isServerErr := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		m.logCall(x.entry, "ok", answer)
		// The links of a server without resources lead elsewhere, as to files.
		if x.sharesURIs && h.conn.Info().Capabilities.Resources != nil {
			answer = withSharedURIs(h.serverName, answer)
		}
		return sendAnswer(x.send, answer, false)
	case isServerErr:
		encoded, err := json.Marshal(serverErr)
		if err != nil {
			return err
		}
		m.logCall(x.entry, "error", encoded)
		return sendAnswer(x.send, encoded, true)
	case ctx.Err() != nil:
		m.logCall(x.entry, "cancelled", nil)
		return ctx.Err()
	case errors.Is(err, upstream.ErrSessionLost): // The server ran nothing, so there is nothing to log.
		return h.failure(err)
	default:
		m.logCall(x.entry, "failed", nil)
		return h.failure(err)
	}
}

// sendAnswer sends a result or a JSON-RPC error in chunks, and always at least one.
func sendAnswer(send func(answerPart) error, answer []byte, isError bool) error {
	for {
		n := min(len(answer), answerChunk)
		part := answerPart{text: answer[:n], isLast: n == len(answer), isError: isError}
		if err := send(part); err != nil || part.isLast {
			return err
		}
		answer = answer[n:]
	}
}
