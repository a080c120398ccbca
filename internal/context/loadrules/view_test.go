package loadrules_test

import (
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

type rows = []*coordv1.Resource

// found returns the row of a file at a place in a folder. Its source is also its id.
func found(folder, pattern string, imports ...string) *coordv1.Resource {
	r := imported(path.Join(folder, pattern), imports...)
	r.Place = pattern
	r.Folder = folder
	for _, p := range loadrules.All() {
		if p.Pattern == pattern {
			r.Kind = p.Kind
		}
	}
	return r
}

// imported returns the row of an instruction file that is at no editor's place.
func imported(source string, imports ...string) *coordv1.Resource {
	return &coordv1.Resource{
		Id: source, Source: source, Kind: snapshot.Instructions, Scope: snapshot.Workspace, Status: snapshot.OK,
		Name: "name", ContentHash: "hash", SizeBytes: 40, Tokens: 10, Imports: imports,
	}
}

func server(name, status string, configs ...string) *coordv1.Resource {
	return &coordv1.Resource{Id: name, Source: name, Kind: snapshot.MCPServer, Status: status, Configs: configs}
}

func view(t *testing.T, editor, launchDir string, rows rows) []*coordv1.ResourceLoad {
	t.Helper()
	e, err := editors.ByName(editor)
	if err != nil {
		t.Fatal(err)
	}
	return loadrules.Start{Editor: e, Dir: launchDir}.View(rows)
}

func TestStates(t *testing.T) {
	const agentsSkill, geminiSkill = ".agents/skills/*/SKILL.md", ".gemini/skills/*/SKILL.md"
	for name, c := range map[string]struct {
		editor, launchDir string
		rows              rows
		want              string // the state of each row
	}{
		"a shadow covers all folders": {
			"claude", ".", rows{found(".", "CLAUDE.md"), found(".", "AGENTS.md"), found("api", "AGENTS.md")},
			"loaded shadowed shadowed",
		},
		"a shadow covers one folder": {
			"codex", "api", rows{found(".", "AGENTS.override.md"), found(".", "AGENTS.md"), found("api", "AGENTS.md")},
			"loaded shadowed loaded",
		},
		"nested files on demand":    {"opencode", ".", rows{found("api", "AGENTS.md"), found("api", agentsSkill)}, "on_demand ignored"},
		"no nested files":           {"codex", "web", rows{found("api", "AGENTS.md"), found("web-old", "AGENTS.md")}, "ignored ignored"},
		"above the checkout":        {"claude", ".", rows{found("..", "CLAUDE.md")}, "loaded"},
		"nothing above":             {"opencode", ".", rows{found("..", "CLAUDE.md")}, "ignored"},
		"another editor's file":     {"gemini", ".", rows{found(".", "CLAUDE.md"), found("", "~/.gemini/GEMINI.md")}, "ignored loaded"},
		"only in the launch folder": {"gemini", "api", rows{found(".", ".gemini/settings.json"), found(".", geminiSkill)}, "ignored ignored"},
		"one skill for a name":      {"gemini", ".", rows{found(".", geminiSkill), found(".", agentsSkill)}, "shadowed on_demand"},
		"imports up to the editor's depth": {
			"cursor", ".", rows{found(".", "AGENTS.md", "1.md"), imported("1.md", "2.md"), imported("2.md")},
			"loaded loaded ignored",
		},
		"only a config's imports": {
			"opencode", ".", rows{found(".", "AGENTS.md", "1.md"), found(".", "opencode.json", "2.md"), imported("1.md"), imported("2.md")},
			"loaded loaded ignored loaded",
		},
		"servers follow their configs": {
			"codex", ".", rows{
				found(".", ".mcp.json"), found(".", ".coord.toml"),
				server("other", snapshot.OK, ".mcp.json"),
				server("shared", snapshot.OK, ".mcp.json", ".coord.toml"),
				server("off", snapshot.Disabled, ".coord.toml"),
			},
			"ignored loaded ignored loaded ignored",
		},
	} {
		stateOf := map[string]string{}
		for _, load := range view(t, c.editor, c.launchDir, c.rows) {
			stateOf[load.Id] = load.State
		}
		var got []string
		for _, r := range c.rows {
			got = append(got, stateOf[r.Id])
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheBudgetIsSpentFromTheRootDown(t *testing.T) {
	large := found(".", "AGENTS.md")
	large.SizeBytes = 40_000
	large.Tokens = 10_000

	type line struct {
		State, Reason string
		Tokens        int64
	}
	var got []line
	for _, load := range view(t, "codex", "api", rows{found(".", "CLAUDE.md"), found("api", "AGENTS.md"), large}) {
		got = append(got, line{load.State, load.Reason, load.Tokens})
	}
	want := []line{
		{loadrules.Truncated, "Codex stops at 32 KiB, so it misses the last 7232 bytes of AGENTS.md", 8192},
		{loadrules.CutOff, "Codex stops at 32 KiB, so it never sees api/AGENTS.md", 0},
		{loadrules.Ignored, "Codex does not read CLAUDE.md", 0},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestASkillCostsOnlyItsDescriptionUntilItIsUsed(t *testing.T) {
	skill := found(".", ".claude/skills/*/SKILL.md")
	skill.Description = "12345678"
	if load := view(t, "claude", ".", rows{skill})[0]; load.Tokens != 3 {
		t.Errorf("got %v", load)
	}
}

func TestNeedsRestart(t *testing.T) {
	for _, c := range []struct {
		editor, kind string
		want         bool
	}{
		{"claude", snapshot.MCPConfig, true},
		{"claude", snapshot.MCPServer, false},
		{"codex", snapshot.MCPServer, true},
		{"codex", snapshot.Instructions, false},
	} {
		if got := loadrules.NeedsRestart(editors.ForProgram(c.editor), c.kind); got != c.want {
			t.Errorf("%s, %s: got %t", c.editor, c.kind, got)
		}
	}
}
