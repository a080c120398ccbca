package servers_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

// inHome starts a bridge in the home folder, as some editors do.
func (m machine) inHome(vars ...string) *editor {
	cmd := m.with(vars...).Program(mock, "-parent-of", "coord mcp --tools core,servers")
	cmd.Dir = m.Home
	return m.startEditor(cmd)
}

func (e *editor) initializeAs(client, capabilities string) {
	e.t.Helper()
	e.request("initialize", fmt.Sprintf(`{"protocolVersion":"2025-11-25","capabilities":%s,"clientInfo":{"name":%q,"version":"1"}}`,
		capabilities, client))
	e.write(`"method":"notifications/initialized"`)
}

// answerRoots waits for the bridge's request for roots, and answers with those members.
func (e *editor) answerRoots(members string) {
	e.t.Helper()
	var request struct{ ID json.RawMessage }
	if err := json.Unmarshal([]byte(e.take("roots/list")), &request); err != nil {
		e.t.Fatal(err)
	}
	e.write(fmt.Sprintf(`"id":%s,%s`, request.ID, members))
}

func TestABridgeInTheHomeFolderFindsTheOpenOne(t *testing.T) {
	m := newMachine(t)
	m.trust(m.entry("one"))
	roots := fmt.Sprintf(`{"roots":[{"uri":"file:///no/such/folder"},{"uri":%q}]}`, &url.URL{Scheme: "file", Path: m.Dir})

	byRoots := m.inHome()
	byRoots.initializeAs("Visual Studio Code", `{"roots":{}}`)
	byRoots.write(`"id":"early","method":"tools/call","params":{"name":"join","arguments":{"agentId":"ann"}}`)
	byRoots.answerRoots(`"result":` + roots)
	byRoots.take(`"id":"early"`)
	expect(t, "a shared tool", byRoots.text("one__echo", `{"text":"hi"}`), "hi")

	byVariable := m.inHome("COORD_EDITOR_FOLDER=" + m.Dir)
	byVariable.initializeAs("cursor-vscode", `{}`)
	byVariable.text("join", `{"agentId":"bo"}`)

	stateless := m.inHome()
	const join = `{"name":"join","arguments":{"agentId":"cy"},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{"roots":{}}}`
	mustContain(t, stateless.request("tools/call", join+"}"), "input_required", "roots/list")
	stateless.request("tools/call", join+`,"inputResponses":{"roots":`+roots+"}}")

	mustContain(t, byRoots.text("list_agents", "{}"), `"ann"`, `"bo"`, `"cy"`)
	mustLack(t, m.Run("workspaces"), "home-")
}

func TestABridgeWithNoOpenFolderStaysInTheHomeFolder(t *testing.T) {
	m := newMachine(t)
	e := m.inHome("COORD_EDITOR_FOLDER=${workspaceFolder}")
	e.initializeAs("cursor-vscode", `{"roots":{}}`)
	e.answerRoots(`"error":{"code":-32601,"message":"no such method"}`)
	mustContain(t, e.text("join", `{"agentId":"ann"}`), `"bus":"home-`)
}

func TestABridgeWithNoHooksIsStaleForTheFolderThatItStartedIn(t *testing.T) {
	m := newMachine(t)
	m.Write("api/AGENTS.md", "Use tabs.\n")
	cmd := m.Program(mock, "-parent-of", "coord mcp")
	cmd.Dir = filepath.Join(m.Dir, "api")
	e := m.startEditor(cmd)
	e.initializeAs("codex-mcp-client", `{}`)
	e.text("join", `{"agentId":"ann"}`)

	m.Write("api/AGENTS.md", "Use spaces.\n")
	m.eventually("a notice", func() bool { return strings.Contains(e.text("read_messages", "{}"), "api/AGENTS.md") })
}
