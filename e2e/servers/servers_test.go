//go:build e2e

// Package servers runs the reference MCP servers behind coord.
package servers

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/testenv"
)

func script(t *testing.T, server string) string {
	t.Helper()
	path := filepath.Join(testenv.Root(), "e2e/node_modules/@modelcontextprotocol", server, "dist/index.js")
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run: make e2e", err)
	}
	return path
}

func connect(t *testing.T, cmd *exec.Cmd, opts *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, opts).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func call(t *testing.T, session *mcp.ClientSession, tool, arguments string) *mcp.CallToolResult {
	t.Helper()
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}
	params.SetProgressToken("mine")
	result, err := session.CallTool(t.Context(), params)
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	return result
}

func TestReferenceServersAreListedAndShared(t *testing.T) {
	e, everything := testenv.New(t), script(t, "server-everything")
	note := e.Write("note.txt", "hello from the checkout")
	e.Write(".mcp.json", fmt.Sprintf(`{"mcpServers":{
		"everything": {"command":"node", "args":[%q]},
		"files":      {"command":"node", "args":[%q, "."]}}}`, everything, script(t, "server-filesystem")))
	e.Run("servers", "trust", "--all", "--wait", "1m")

	var snap struct {
		Resources []struct {
			Name, Status string
			Tools        []struct{ Name string }
		}
	}
	e.JSON(&snap, "context")
	var listed []string
	for _, r := range snap.Resources {
		for _, tool := range r.Tools {
			listed = append(listed, r.Status+" "+r.Name+" "+tool.Name)
		}
	}
	for _, want := range []string{"ok everything echo", "ok files read_text_file"} {
		if !slices.Contains(listed, want) {
			t.Errorf("no %q among %q", want, listed)
		}
	}
	if got := e.Run("servers", "call", "files", "read_text_file", fmt.Sprintf(`{"path":%q}`, note)); got != "hello from the checkout\n" {
		t.Errorf("read %q", got)
	}

	progress := make(chan *mcp.ProgressNotificationParams, 10)
	shared := connect(t, e.Command("mcp", "--tools", "servers"), &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { progress <- req.Params },
	})
	direct := connect(t, e.Program("node", everything), nil)
	for tool, arguments := range map[string]string{
		"echo": `{"message":"hé"}`, "get-sum": `{"a":"not a number"}`, "get-tiny-image": `{}`,
		"get-structured-content": `{"location":"Chicago"}`,
	} {
		want, got := call(t, direct, tool, arguments), call(t, shared, "everything__"+tool, arguments)
		if diff := cmp.Diff([]any{want.Content, want.StructuredContent, want.IsError}, []any{got.Content, got.StructuredContent, got.IsError}); diff != "" {
			t.Errorf("%s differs when shared: %s", tool, diff)
		}
	}
	call(t, shared, "everything__trigger-long-running-operation", `{"duration":0.1,"steps":2}`)
	if p := <-progress; p.ProgressToken != "mine" || p.Total != 2 {
		t.Errorf("progress: got %+v", p)
	}
}

func TestTheReferenceServerOverHTTPAndSSE(t *testing.T) {
	for mode, entry := range map[string]string{"streamableHttp": `{"type":"http","url":"%s/mcp"}`, "sse": `{"type":"sse","url":"%s/sse"}`} {
		t.Run(mode, func(t *testing.T) {
			e := testenv.New(t)
			// The server takes no address and does not tell its port, so this shim sees to both.
			shim := e.Write(filepath.Join(e.Home, "loopback.cjs"), `
				const { Server } = require("node:net"), listen = Server.prototype.listen;
				Server.prototype.listen = function () {
					return listen.call(this, 0, "127.0.0.1", () => console.log("http://127.0.0.1:" + this.address().port));
				};`)
			cmd := e.Program("node", "--require", shim, script(t, "server-everything"), mode)
			out, err := cmd.StdoutPipe()
			if err == nil {
				err = cmd.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = cmd.Wait() })
			lines := bufio.NewScanner(out)
			for lines.Scan() && !strings.HasPrefix(lines.Text(), "http://") {
				t.Log(lines.Text())
			}
			e.Write(".mcp.json", `{"mcpServers":{"remote":`+fmt.Sprintf(entry, lines.Text())+`}}`)
			t.Log(e.Run("servers", "trust", "remote", "--wait", "1m"))
			if got := e.Run("servers", "call", "remote", "echo", `{"message":"hi"}`); got != "Echo: hi\n" {
				t.Errorf("got %q", got)
			}
		})
	}
}
