package link

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	bustest.Equal(t, os.MkdirAll(filepath.Dir(path), 0o700), nil)
	bustest.Equal(t, os.WriteFile(path, []byte(text), 0o600), nil)
}

// newRepository returns the root of a git repository with these ignore rules and files.
// The test gets an empty home folder.
func newRepository(t *testing.T, ignoreRules string, files ...string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	root := bustest.Must(filepath.EvalSymlinks(t.TempDir()))
	cmd := exec.CommandContext(t.Context(), "git", "init", "-q", root)
	cmd.Env = []string{"HOME=" + os.Getenv("HOME")}
	bustest.Equal(t, cmd.Run(), nil)

	writeFile(t, filepath.Join(root, ".gitignore"), ignoreRules)
	for _, name := range files {
		writeFile(t, filepath.Join(root, name), "text")
	}
	return root
}

func TestWhichItemsArePrivate(t *testing.T) {
	root := newRepository(t, "local.md\n*.log\ndiary/SKILL.md\n",
		"AGENTS.md", "local.md", "deploy/SKILL.md", "deploy/run.log", "diary/SKILL.md")
	bustest.Equal(t, os.Symlink("local.md", filepath.Join(root, "alias.md")), nil)
	candidates := []*coordv1.Upload{
		{Id: "instruction_file:AGENTS.md", Portable: true},
		{Id: "instruction_file:local.md", Portable: true},
		{Id: "instruction_file:alias.md", Portable: true},
		{Id: "instruction_file:deleted.md", Portable: true},
		{Id: "instruction_file:deleted-and-never-portable.md"},
		{Id: "instruction_file:/home/jo/CLAUDE.md"},
		{Id: "note:local.md"},
		{Id: "skill:deploy", Portable: true},
		{Id: "skill:deploy", File: "SKILL.md", Portable: true},
		{Id: "skill:deploy", File: "run.log", Portable: true},
		{Id: "skill:diary", Portable: true},
		{Id: "skill:diary", File: "SKILL.md", Portable: true},
	}

	const ignored = "alias.md deleted-and-never-portable.md deploy/run.log diary local.md"
	for s, want := range map[sharing]string{
		{}:                          "/home/jo/CLAUDE.md " + ignored,
		{home: true}:                ignored,
		{ignored: true}:             "/home/jo/CLAUDE.md",
		{home: true, ignored: true}: "",
	} {
		var paths []string
		for it, isPrivate := range bustest.Must(s.privateItems(t.Context(), root, candidates)) {
			if _, source, _ := strings.Cut(it.id, ":"); isPrivate {
				paths = append(paths, filepath.Join(source, it.file))
			}
		}
		slices.Sort(paths)
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("with %+v these are private: %q, want %q", s, got, want)
		}
	}
}

func TestFilterLeavesNoTraceOfPrivateFiles(t *testing.T) {
	root := newRepository(t, "secret*\n", "AGENTS.md", "secret.md", "mcp.json", "secret.json", "secret-folder/a")
	const (
		public  = "mcp_config:mcp.json"
		private = "mcp_config:secret.json"
	)
	snap := snapshot.New([]*coordv1.Resource{
		{
			Id:         "instruction_file:AGENTS.md",
			Kind:       snapshot.Instructions,
			Status:     snapshot.OK,
			Portable:   true,
			SourcePath: "/home/jo/secret-target.md",
			Imports:    []string{"instruction_file:secret.md"},
			Error:      "it imports ~/secret.md",
			Uses: []*coordv1.ResourceUse{
				{LaunchDir: "secret-folder"},
				{LaunchDir: ".", Environment: "secret-key"},
				{LaunchDir: ".", Effect: &coordv1.SettingsEffect{
					HiddenBy:       []string{"AGENTS.override.md", "secret.md"},
					MoreImports:    []string{"instruction_file:secret.md"},
					SkippedImports: map[string]string{"instruction_file:secret.md": "skips it"},
				}},
			},
		},
		{Id: "instruction_file:secret.md", Kind: snapshot.Instructions, Portable: true},
		{Id: public, Kind: snapshot.MCPConfig, Portable: true},
		{Id: private, Kind: snapshot.MCPConfig},
		{Id: "mcp_server:both", Kind: snapshot.MCPServer, Configs: []string{public, private}},
		{Id: "mcp_server:hidden", Kind: snapshot.MCPServer, Configs: []string{private}},
		{Id: "mcp_server:broken", Kind: snapshot.MCPServer, Configs: []string{public, private}, Error: "see secret.json"},
	})
	snap.Summary = "secret.md changed"
	snap.Error = "cannot read secret.md"
	aggregateHash := snap.GetAggregateHash()

	shared := bustest.Must(sharing{}.filter(t.Context(), root, snap))
	var ids []string
	for _, r := range shared.GetResources() {
		ids = append(ids, r.GetId())
	}
	bustest.Equal(t, strings.Join(ids, " "), "instruction_file:AGENTS.md mcp_config:mcp.json mcp_server:both")
	if strings.Contains(shared.String(), "secret") {
		t.Errorf("a private name is left in %v", shared)
	}
	bustest.Equal(t, shared.GetAggregateHash(), aggregateHash)
	bustest.Equal(t, shared.GetWorkspaceHash(), snapshot.New(shared.GetResources()).GetWorkspaceHash())
}
