//go:build e2e && linux

package editors_test

import (
	"fmt"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// A server of a few lines, with instructions, one prompt and one resource.
const notesServer = `
const answers = {
	initialize: {
		protocolVersion: "2025-11-25",
		serverInfo: { name: "notes", version: "1" },
		capabilities: { prompts: {}, resources: {} },
		instructions: "marker-of-instructions",
	},
	"prompts/list": { prompts: [{ name: "review" }] },
	"prompts/get": { messages: [{ role: "user", content: { type: "text", text: process.argv[2] } }] },
	"resources/list": { resources: [{ name: "plan", uri: "notes://plan" }] },
	"resources/read": { contents: [{ uri: "notes://plan", text: "marker-of-resource" }] },
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
	const { id, method } = JSON.parse(line);
	if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: answers[method] ?? {} }));
});
`

func TestClaudeUsesASharedServersPromptResourceAndInstructions(t *testing.T) {
	editors.Isolated(t, func(t *testing.T, w *editors.World) {
		const uri = "coord://servers/notes/notes://plan"
		chat := w.Model.Script(
			model.Tool("ListMcpResourcesTool", model.Args{}),
			model.Tool("ReadMcpResourceTool", model.Args{"server": "coord", "uri": uri}),
		)
		w.Write("notes.cjs", notesServer)
		w.Write(".coord.toml", fmt.Sprintf(`servers.notes = { command = "node", args = ["notes.cjs", %q] }`, chat.Prompt))
		w.Init("claude")
		w.Coord("init", "--client", "claude", "--tools", "core,servers")
		w.Coord("servers", "trust", "notes", "--wait", "1m")

		// The chat's prompt is only in the server's, so the model answers only if that arrives.
		w.Run("claude", "/mcp__coord__notes__review")
		requests := chat.Requests()
		if len(requests) < 3 {
			t.Fatalf("the model got %d requests, want 3", len(requests))
		}
		for i, want := range []string{"marker-of-instructions", uri, "marker-of-resource"} {
			if !requests[i].Has(want) {
				t.Errorf("request %d lacks %s", i, want)
			}
		}
	})
}
