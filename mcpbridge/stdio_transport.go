package mcpbridge

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxRequest is the size of the largest request. It leaves room for the largest
// argument with every byte escaped.
const maxRequest = 8 << 20

// A stdioTransport is the [mcp.Transport] for a pair of streams, and also its one
// [mcp.Connection]. It stands in for the SDK's own, which ends the session on one
// bad line, drops the open calls when input ends, and cannot say whether a reply
// was written.
type stdioTransport struct {
	// ctx ends with the connection. Its cause is a [streamError] if that failed.
	ctx    context.Context //nolint:containedctx // The SDK gives a transport no context that ends.
	hangUp context.CancelCauseFunc

	in *bufio.Reader
	// eof is closed when input has ended.
	eof chan struct{}
	// Only the reading goroutine uses these three. Queue holds the messages of the last
	// line that the SDK has yet to get, and readErr is the error that came with that line.
	queue        []jsonrpc.Message
	readErr      error
	takesBatches bool

	writeMu sync.Mutex
	out     io.Writer

	// unanswered counts the calls whose responses have yet to be written.
	unanswered inFlight

	mu      sync.Mutex
	replies map[any]openCall // by request id
}

// A streamError is a failure of input or output, other than the editor's leaving.
type streamError struct{ error }

func newStdioTransport(ctx context.Context, in io.Reader, out io.Writer) *stdioTransport {
	ctx, hangUp := context.WithCancelCause(ctx)
	return &stdioTransport{
		ctx:     ctx,
		hangUp:  hangUp,
		in:      bufio.NewReaderSize(in, 16<<10),
		eof:     make(chan struct{}),
		out:     out,
		replies: map[any]openCall{},
	}
}

// Connect implements [mcp.Transport].
func (t *stdioTransport) Connect(context.Context) (mcp.Connection, error) { return t, nil }

// SessionID implements [mcp.Connection]. Sessions have ids only over HTTP.
func (t *stdioTransport) SessionID() string { return "" }

// Close implements [mcp.Connection].
func (t *stdioTransport) Close() error {
	t.hangUp(nil)
	return nil
}

// Read implements [mcp.Connection]. It returns the next message that the SDK
// should see, and itself answers the lines that the SDK should not.
func (t *stdioTransport) Read(context.Context) (jsonrpc.Message, error) {
	for len(t.queue) == 0 && t.readErr == nil {
		line, oversize, err := readLine(t.in)
		t.readErr = err
		if oversize != nil {
			t.rejectOversize(oversize)
		} else {
			t.queue = t.decode(line)
		}
	}
	if len(t.queue) > 0 {
		msg := t.queue[0]
		t.queue = t.queue[1:]
		return msg, nil
	}

	if !errors.Is(t.readErr, io.EOF) {
		t.hangUp(&streamError{t.readErr})
	}
	// The SDK cancels every open call when it sees the end of input. So it is
	// told only once ServeStdio has let those calls finish.
	close(t.eof)
	<-t.ctx.Done()
	return nil, io.EOF
}

// readLine returns the next line, which is valid until the next read. Of a line
// that is longer than maxRequest it returns only the outline.
func readLine(in *bufio.Reader) (line []byte, oversize *outline, err error) {
	for {
		piece, err := in.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case oversize != nil:
			oversize.scan(piece)
		case line == nil && !more: // The usual line comes in one piece, and needs no copy.
			line = piece
		default:
			line = append(line, piece...)
			if len(line) > maxRequest {
				oversize = outlineOf(line)
				line = nil
			}
		}
		if !more {
			return line, oversize, err
		}
	}
}

// decode returns the messages in a line, less those that were rejected.
func (t *stdioTransport) decode(line []byte) []jsonrpc.Message {
	const byteOrderMark = "\uFEFF"
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark)))
	if len(line) == 0 {
		return nil
	}
	if line[0] == '[' && t.takesBatches {
		return t.decodeBatch(line)
	}
	if msg := t.decodeMessage(line, nil); msg != nil {
		return []jsonrpc.Message{msg}
	}
	return nil
}

// decodeMessage returns nil for a message that it has rejected. B is its batch, or nil.
func (t *stdioTransport) decodeMessage(text []byte, b *batch) jsonrpc.Message {
	msg, err := jsonrpc.DecodeMessage(text)
	if err != nil {
		t.rejectMalformed(text, b)
		return nil
	}

	req, isRequest := msg.(*jsonrpc.Request)
	switch {
	case !isRequest:
	case req.Method == "notifications/cancelled":
		t.cancelReply(req.Params)
	case req.Method == "subscriptions/listen":
		// It is answered only when it ends, so the end of input must not wait for it.
	case req.IsCall() && !t.openReply(req.ID, b):
		t.reject(envelope{batch: b}, jsonrpc.CodeInvalidRequest, "a request with this id is still open; give each its own id")
		return nil
	case req.Method == "initialize":
		t.noteRevision(req.Params)
	}
	return msg
}

// Write implements [mcp.Connection]. It sends msg, unless that answers a call that
// was cancelled, and tells the call's reply whether it was written.
func (t *stdioTransport) Write(_ context.Context, msg jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	t.writeMu.Lock()
	defer t.writeMu.Unlock()

	call, isAnswer := t.takeCall(msg)
	switch {
	case !isAnswer && t.ctx.Err() != nil:
		return t.ctx.Err()
	case !isAnswer:
		return t.writeLine(line)
	case call.batch != nil:
		call.batch.responses = append(call.batch.responses, batchResponse{text: line, reply: call.reply})
		return t.advance(call.batch)
	case t.dropIfUnwanted(call.reply):
		return nil
	}
	err = t.writeLine(line)
	t.finishReply(call.reply, err == nil)
	return err
}

// writeLine ends the connection if the write fails. The caller holds t.writeMu.
func (t *stdioTransport) writeLine(line []byte) error {
	_, err := t.out.Write(append(line, '\n'))
	switch {
	case errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe): // The editor has left.
		t.hangUp(nil)
	case err != nil:
		t.hangUp(&streamError{err})
	}
	return err
}
