package mcpbridge

// This file serves batches, which MCP had before its revision 2025-06-18. The SDK gets the
// messages one by one, and their responses go out together.

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	// maxBatch is the most messages that a batch can have.
	maxBatch = 1000
	// batchRevision requires batches. The one before it leaves them to JSON-RPC, which has them.
	batchRevision = "2025-03-26"
	firstRevision = "2024-11-05"
)

// A batch gathers the responses to the messages of one line. The transport's writeMu guards it.
type batch struct {
	// open counts the responses that have yet to come, and one more while the line is being read.
	open      int
	responses []batchResponse
}

type batchResponse struct {
	text []byte
	// reply is nil for the rejection of a message.
	reply *reply
}

// noteRevision learns from a handshake whether its client may send batches.
func (t *stdioTransport) noteRevision(params json.RawMessage) {
	var asked struct{ ProtocolVersion string }
	_ = json.Unmarshal(params, &asked) // The SDK refuses a malformed handshake.
	t.takesBatches = asked.ProtocolVersion == batchRevision || asked.ProtocolVersion == firstRevision
}

// decodeBatch returns the messages of a batch that the SDK should see.
func (t *stdioTransport) decodeBatch(line []byte) []jsonrpc.Message {
	var items []json.RawMessage
	if err := json.Unmarshal(line, &items); err != nil {
		t.rejectMalformed(line, nil)
		return nil
	}
	if len(items) == 0 || len(items) > maxBatch {
		t.reject(envelope{}, jsonrpc.CodeInvalidRequest, "a batch must have from 1 to 1,000 messages")
		return nil
	}

	b := &batch{open: 1}
	var messages []jsonrpc.Message
	for _, item := range items {
		if msg := t.decodeMessage(item, b); msg != nil {
			messages = append(messages, msg)
		}
	}

	t.writeMu.Lock()
	defer t.writeMu.Unlock()
	_ = t.advance(b) // A failure ends the connection.
	return messages
}

// advance counts one of a batch's open parts as done, and after the last writes the
// responses that are still wanted. The caller holds t.writeMu.
func (t *stdioTransport) advance(b *batch) (err error) {
	if b.open--; b.open > 0 {
		return nil
	}
	wanted := slices.DeleteFunc(b.responses, func(r batchResponse) bool {
		return r.reply != nil && t.dropIfUnwanted(r.reply)
	})
	if len(wanted) == 0 {
		return nil
	}

	var texts [][]byte
	for _, r := range wanted {
		texts = append(texts, r.text)
	}
	err = t.writeLine(slices.Concat([]byte("["), bytes.Join(texts, []byte(",")), []byte("]")))
	for _, r := range wanted {
		if r.reply != nil {
			t.finishReply(r.reply, err == nil)
		}
	}
	return err
}
