package fleet_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/fleet/coder/codertest"
)

func TestTheFleetToolsOnCoder(t *testing.T) {
	r := newRig(t)
	deployment := codertest.Start()
	t.Cleanup(deployment.Close)
	r.Run("who") // the daemon knows nothing of Coder
	r.Vars = append(r.Vars, deployment.Env()...)
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session := must(client.Connect(t.Context(), &mcp.CommandTransport{Command: r.Command("mcp", "--tools", "fleet")}, nil))
	defer session.Close()
	call := func(tool, args string, wanted ...string) {
		t.Helper()
		text := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})).Content[0].(*mcp.TextContent).Text
		if r.has(text, wanted...); len(text) > 10_000 {
			t.Errorf("%s gave %d bytes", tool, len(text))
		}
	}
	const ada = `{"agent_name":"ADA"}`
	task := `{"agent_name":"ada","task_description":"` + strings.Repeat("go ", 9000) + `"}`
	call("list_agent_projects", `{}`, `"Web Shop"`)
	call("list_agent_roles", `{"project":"shop"}`, `"Reviewer"`)
	call("start_agent_task", task, `"status_code":404`)
	call("create_agent", `{"name":"ada","project":"Web Shop","task":"Build it"}`, `"status":"pending"`, `"message":"Created ada`)
	call("start_agent_task", task, `"status_code":400`, "offline")
	deployment.Edit("agent-ada", func(w *codertest.Workspace) {
		w.Build, w.Reports = "running", []codertest.Report{{State: "complete", Message: "Built"}}
	})
	call("list_agents", `{}`, `"name":"ada"`, `"agentId":"ada"`, `"status":"idle"`, `"project":"Web Shop"`, `"last_task":"Built"`, `"total_count":1`)
	call("show_agent", ada, `"role":"Coder"`, `"fleet_mcp_agent_spec":"Build it"`)
	call("start_agent_task", task, `"status":"busy"`)
	call("start_agent_task", task, `"status_code":409`)
	call("show_agent_log", ada, `"type":"user"`, `"nextOffset"`, `"page_size":1`, `"total_pages":2`)
	call("show_agent_log", `{"agent_name":"ada","page_size":5}`, `"content":"Welcome"`, "is cut")
	call("show_agent_task_history", ada, `"message":"Built"`, `"uri":""`, `"needs_user_attention":false`, `"created_at":"2025-01-01T`, `"page_size":20`)
	call("show_agent_task_history", `{"agent_name":"ada","page_size":101}`, "100")
	call("cancel_agent_task", ada, `"status":"canceling"`)
	for _, tool := range []string{"sync_agent", "stop_agent", "restart_agent"} {
		call(tool, ada, "is for local agents")
	}
	call("delete_agent", `{"agent_name":"ada","landed":true}`, "is for local agents")
	call("create_agent", `{"name":"bob"}`, "starts with its spec")
	call("create_agent", `{"name":"bob","spec":"x","from":"main"}`, "name no revision")
	call("create_agent", `{"name":"bob","spec":"x","depends_on":["1"]}`, "cannot wait for others")
	call("start_agent_task", `{"agent_name":"ada","task_description":"x","depends_on":["1"]}`, "cannot wait for others")
	call("delete_agent", ada, `"status":"deleting"`)
}
