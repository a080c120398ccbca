package mcpbridge

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestATextResultIsEncodedAsTheSDKDoes(t *testing.T) {
	for _, text := range []string{"", `{"ok":true}`, "<a> & \\ \n\x00 \u2028 😀", "bad \xff"} {
		for _, isError := range []bool{false, true} {
			want, _ := json.Marshal(&mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: isError})
			got, err := json.Marshal(&textResult{text: text, isError: isError})
			if string(got) != string(want) {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		}
	}
}

func TestATextResultHasATypeInTheStatelessRevision(t *testing.T) {
	result := &textResult{text: "hi"}
	result.SetMeta(mcp.Meta{mcp.MetaKeyServerInfo: &mcp.Implementation{Name: "coord"}})
	got, err := json.Marshal(result)
	for _, want := range []string{`"resultType":"complete"`, `"name":"coord"`} {
		if !strings.Contains(string(got), want) {
			t.Errorf("got %s, %v; want %s in it", got, err, want)
		}
	}
}
