package mcpbridge

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
)

// Whatever comes before it, a request is answered, and all output is JSON-RPC.
func FuzzStdioGoesOn(f *testing.F) {
	for _, seed := range []string{
		"\uFEFF{}\r\n\n[1]\n\x00\xff",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"send_message","arguments":{"to":"a","text":"b"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}` + "\n" + `{"jsonrpc":"2.0","id":1,"result":{}}`,
		`{"jsonrpc":"2.0","id":1.5,"method":"initialize","params":null}`,
		`{"jsonrpc":"2.0","id":"","method":"resources/read","params":{"uri":"coord://a","_meta":{}}}`,
		`{"id":"a\"","method":"tools/call","params":` + nested(100),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		const id = "d41b7c09e2"
		c := connect(t, deadConn{}, Options{})
		go func() { // it ends when the pipe is closed
			_, _ = io.WriteString(c.in, strings.ReplaceAll(input, id, "")+"\n"+`{"jsonrpc":"2.0","id":"`+id+`","method":"ping"}`+"\n")
		}()
		for {
			var r struct {
				JSONRPC, Method   string
				ID, Result, Error json.RawMessage
			}
			line, err := c.lines.ReadBytes('\n')
			if err != nil || json.Unmarshal(line, &r) != nil || r.JSONRPC != "2.0" || r.Method == "" && (r.Result == nil) == (r.Error == nil) {
				t.Fatalf("got %q, %v", line, err)
			}
			if string(r.ID) == `"`+id+`"` {
				return
			}
		}
	})
}
