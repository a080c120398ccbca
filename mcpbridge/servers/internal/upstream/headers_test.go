package upstream

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

func TestAServerWithAHandshakeGetsTheHeadersToo(t *testing.T) {
	seen := make(chan string, 1)
	c := dialSDK(t, false, done, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Mcp-Method") == "tools/call" {
			seen <- r.Header.Get("Mcp-Name") + " " + r.Header.Get("Mcp-Param-Region")
		}
		return false
	})
	if result, err := callTool(t.Context(), c, `{"region":"west"}`); !strings.Contains(result, "done") {
		t.Fatalf("got %s, %v", result, err)
	}
	if len(seen) == 0 || <-seen != "t west" {
		t.Error("the call came without its headers")
	}
}

func TestHasInvalidMarks(t *testing.T) {
	for properties, want := range map[string]bool{
		`"a":{"type":"string","x-mcp-header":"A"}`:                               false,
		`"a":{"type":["string","null"],"x-mcp-header":"A"}`:                      false,
		`"x-mcp-header":{"type":"object"}`:                                       false,
		`"a":{"type":"number","x-mcp-header":"A"}`:                               true,
		`"a":{"type":"string","x-mcp-header":"A B"}`:                             true,
		`"a":{"type":"string","x-mcp-header":7}`:                                 true,
		`"a":{"x-mcp-header":"A"},"b":{"properties":{"c":{"x-mcp-header":"a"}}}`: true,
	} {
		if got := hasInvalidMarks(json.RawMessage(`{"inputSchema":{"properties":{` + properties + `}}}`)); got != want {
			t.Errorf("%s: got %t", properties, got)
		}
	}
}
