package servers_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestALogoutEndsCallsAndListsAndSaysWhy(t *testing.T) {
	m, server := guardedMachine(t)
	began := make(chan struct{})
	private := mcp.NewServer(&mcp.Implementation{Name: "private"}, nil)
	private.AddResource(&mcp.Resource{URI: "files://salaries", Name: "salaries"}, nil)
	private.AddTool(&mcp.Tool{Name: "slow", InputSchema: map[string]any{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			close(began)
			<-t.Context().Done()
			return &mcp.CallToolResult{}, nil
		})
	server.Serve(private)
	m.logIn(m.localBrowser)
	e := m.editor("ann")
	mustContain(t, e.request("resources/list", "{}"), "salaries")

	e.write(`"id":"slow","method":"tools/call","params":{"name":"db__slow"}`)
	<-began
	m.Run("servers", "logout", "db")
	mustContain(t, e.take(`"id":"slow"`), "a person logged out")
	mustLack(t, e.request("resources/list", "{}"), "salaries")
}

func TestALogoutPointsToTheLoginOfAnEarlierEntry(t *testing.T) {
	m, server := guardedMachine(t)
	m.logIn(m.localBrowser)
	for _, config := range []string{fmt.Sprintf("[servers.db]\nurl = %q\n", server.URL+"/moved"), ""} {
		m.Write(".coord.toml", config)
		m.fails("`coord servers logout --all`", "servers", "logout", "db")
	}
}
