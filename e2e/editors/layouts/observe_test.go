//go:build e2e && linux

package layouts

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/testenv"
)

// observe returns the markers that the editor loads, from an earlier run if one was kept.
func observe(l *Layout, ed Editor) []string {
	if *keepDir == "" {
		return markersIn(runEditor(l, ed))
	}
	key := sha256.Sum256(fmt.Appendln(nil, version(l, ed), ed.Flags, l))
	file := filepath.Join(*keepDir, fmt.Sprintf("%s-%x.txt", ed.Name, key[:8]))
	if kept, err := os.ReadFile(file); err == nil {
		return markersIn(string(kept))
	}

	l.t.Setenv("NODE_COMPILE_CACHE", filepath.Join(*keepDir, "node"))
	seen := runEditor(l, ed)
	l.world.Write(file, seen)
	return markersIn(seen)
}

// runEditor returns the editor's first request, and then the markers of the servers that it started.
func runEditor(l *Layout, ed Editor) string {
	l.must(os.RemoveAll(startedDir(l.root))) // coord has started some too.
	l.must(os.Mkdir(startedDir(l.root), 0o700))

	chat := l.world.Model.Script()
	l.world.Run(ed.Name, chat.Prompt, ed.Flags...)
	requests := chat.Requests()
	if l.t.Failed() || len(requests) == 0 {
		l.t.Fatalf("%s did not get through its prompt in this layout:\n%s", ed.Name, l)
	}

	started, err := filepath.Glob(filepath.Join(startedDir(l.root), "*"))
	l.must(err)
	return requests[0].Text + strings.Join(started, "\n")
}

// version returns the version of the editor that is installed.
func version(l *Layout, ed Editor) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "e2e", "editors", "node_modules", ed.Package, "package.json"))
	l.must(err)
	var manifest struct{ Version string }
	l.must(json.Unmarshal(text, &manifest))
	return manifest.Version
}

// startedDir is where each server leaves a file that is named after its marker.
func startedDir(root string) string { return filepath.Join(root, "started") }

// serve is the whole of a marked server. Editors may send their first request before a server
// has answered, so it leaves a file to show that it was started.
func serve(marker string) error {
	program, err := exec.LookPath(serverProgram)
	if err != nil {
		return err
	}
	root := filepath.Dir(filepath.Dir(program))
	_ = os.WriteFile(filepath.Join(startedDir(root), marker), nil, 0o600) // The folder is made only for the editor.

	server := mcp.NewServer(&mcp.Implementation{Name: serverProgram, Version: "1"}, nil)
	tool := &mcp.Tool{Name: marker, Description: "Does nothing.", InputSchema: map[string]any{"type": "object"}}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
	return server.Run(context.Background(), &mcp.StdioTransport{})
}
