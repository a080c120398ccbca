package mcpbridge

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func TestBadLinesAreAnsweredAndTheSessionGoesOn(t *testing.T) {
	c := connect(t, deadConn{}, Options{})
	for _, tc := range []struct {
		line string
		id   any
		code int
	}{
		{"not json", nil, jsonrpc.CodeParseError},
		{`{"jsonrpc":"2.0","id":1,"method":"ping"`, nil, jsonrpc.CodeParseError},
		{"\x00\xff", nil, jsonrpc.CodeParseError},
		{`[]`, nil, jsonrpc.CodeInvalidRequest},
		{`7`, nil, jsonrpc.CodeInvalidRequest},
		{`{"id":"a","method":"tools/call"}`, "a", jsonrpc.CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, nil, jsonrpc.CodeInvalidRequest},
		{`{"jsonrpc":"2.0","id":"b","method":"no/such"}`, "b", jsonrpc.CodeMethodNotFound},
		{`{"jsonrpc":"2.0","id":"c","method":"tools/call","params":{"name":"no_such"}}`, "c", jsonrpc.CodeInvalidParams},
	} {
		c.write(" \r")
		c.write(tc.line)
		if r := c.next(); r.ID != tc.id || r.Error == nil || r.Error.Code != tc.code {
			t.Errorf("%q: got %+v, %+v", tc.line, r, r.Error)
		}
	}
	c.write("\uFEFF" + `{"jsonrpc":"2.0","id":"d","method":"ping"}` + "\r")
	if r := c.next(); r.ID != "d" || r.Error != nil {
		t.Errorf("got %+v", r)
	}
}

func TestRequestTooLargeOrDeepToDecodeIsRefusedByItsID(t *testing.T) {
	c := connect(t, deadConn{}, Options{})
	for want, arguments := range map[string]string{
		"limit of 8 MiB":     `{"text":"` + strings.Repeat("x", maxRequest) + `"}`,
		"limit of 64 levels": nested(20_000),
	} {
		// The TypeScript SDK writes the id last.
		c.write(`{"method":"tools/call","params":{"name":"send_message","arguments":` + arguments + `},"jsonrpc":"2.0","id":"last"}`)
		r := c.next()
		if text, isError := r.text(t); r.ID != "last" || !isError || !strings.Contains(text, want) {
			t.Errorf("got %v: %s", r.ID, text)
		}
	}
}

func TestDiscoverNeedsNoInitialize(t *testing.T) {
	c := start(t, deadConn{}, Options{})
	params := fields{"_meta": fields{
		"io.modelcontextprotocol/protocolVersion": statelessRevision, "io.modelcontextprotocol/clientCapabilities": fields{},
	}}
	mustContain(t, string(c.request("server/discover", params).Result), statelessRevision, "call join first")
	mustContain(t, string(c.request("tools/list", params).Result), "wait_for_message")
}

func TestAnAgentWithANameIsNotToldToJoin(t *testing.T) {
	for _, c := range []struct {
		client, ownProcess string
		wantsJoin          bool
	}{
		{"claude-code", "", false},
		{"codex-mcp-client", "1", false},
		{"codex-mcp-client", "", true}, // The name may be another conversation's.
	} {
		env := map[string]string{"COORD_AGENT": "ada", "COORD_OWN_PROCESS": c.ownProcess}
		info := fields{"name": c.client, "version": "1"}
		for method, params := range map[string]fields{
			"initialize": {"protocolVersion": "2025-11-25", "capabilities": fields{}, "clientInfo": info},
			"server/discover": {"_meta": fields{
				"io.modelcontextprotocol/protocolVersion":    statelessRevision,
				"io.modelcontextprotocol/clientCapabilities": fields{},
				"io.modelcontextprotocol/clientInfo":         info,
			}},
		} {
			editor := start(t, deadConn{}, Options{Getenv: func(name string) string { return env[name] }})
			got := string(editor.request(method, params).Result)
			if !strings.Contains(got, "read_messages") || strings.Contains(got, "call join") != c.wantsJoin {
				t.Errorf("%+v, %s: %s", c, method, got)
			}
		}
	}
}

func TestCallSaysWhyTheDaemonIsDown(t *testing.T) {
	c := connect(t, deadConn{}, Options{})
	for range 3 {
		c.fails("list_agents", `{}`, "the disk is full")
	}
}

// A client of the stateless revision needs no handshake, and gets the same with one.
func TestAHandshakeChangesNoResult(t *testing.T) {
	c := start(t, newMachine(t).dial(), Options{Version: "1.2"})
	c.meta = map[string]any{
		"io.modelcontextprotocol/protocolVersion": statelessRevision, "io.modelcontextprotocol/clientCapabilities": fields{},
	}
	results := func() (all []any) {
		for _, arguments := range []string{`{"agentId":"bob"}`, `{"limit":"<&>"}`, `null`, `7`} {
			var result any
			if err := json.Unmarshal(c.request("tools/call", c.toolParams("read_messages", arguments)).Result, &result); err != nil {
				t.Fatal(err)
			}
			all = append(all, result)
		}
		return all
	}
	before := results()
	c.request("server/discover", fields{"_meta": c.meta})
	if diff := cmp.Diff(before, results()); diff != "" {
		t.Errorf("the results differ:\n%s", diff)
	}
}
