package scan_test

import (
	"strings"
	"testing"
)

func TestCodexsInstructions(t *testing.T) {
	long := strings.Repeat("x", 40_000)
	runStartCases(t, "codex", map[string]startCase{
		"the first fallback in each folder": {
			files: []string{
				"~/.codex/config.toml", `project_doc_fallback_filenames = ["TEAM.md", "CLAUDE.md"]`,
				"AGENTS.md", "", "TEAM.md", "", "a/TEAM.md", "", "a/CLAUDE.md", "", "a/b/CLAUDE.md", "", "c/TEAM.md", "",
			},
			dir:  "a/b",
			want: []string{"AGENTS.md", "a/TEAM.md", "a/b/CLAUDE.md"},
		},
		"a raised limit": {
			files: []string{"AGENTS.md", long, ".codex/config.toml", "project_doc_max_bytes = 65536"},
			want:  []string{"AGENTS.md"},
		},
		"the nearest limit": {
			files: []string{
				"AGENTS.md", long, "api/AGENTS.md", "x",
				".codex/config.toml", "project_doc_max_bytes = 65536", "api/.codex/config.toml", "project_doc_max_bytes = 100",
			},
			dir:  "api",
			want: []string{"AGENTS.md..."},
		},
		"a limit of nothing": {
			files: []string{"AGENTS.md", "x", "~/.codex/AGENTS.md", "x", "~/.codex/config.toml", "project_doc_max_bytes = 0"},
			want:  []string{"~/.codex/AGENTS.md"},
		},
		"an empty override counts only in a project": {
			files: []string{"AGENTS.md", "x", "AGENTS.override.md", "", "~/.codex/AGENTS.md", "x", "~/.codex/AGENTS.override.md", ""},
			want:  []string{"AGENTS.override.md", "~/.codex/AGENTS.md"},
		},
		"another root": {
			files: []string{"~/.codex/config.toml", `project_root_markers = ["go.mod", ".git"]`, "AGENTS.md", "", "a/go.mod", "", "a/AGENTS.md", ""},
			dir:   "a/b",
			want:  []string{"a/AGENTS.md"},
		},
		"an untrusted project": {
			files: []string{
				"~/.codex/config.toml", "[projects.\"$REPO\"]\ntrust_level = \"untrusted\"",
				"AGENTS.md", "", ".agents/skills/s/SKILL.md", described("s"),
			},
			want: []string{".agents/skills/s"},
		},
		"its base instructions and its memory": {
			files: []string{
				".codex/config.toml", `model_instructions_file = "base.md"`, ".codex/base.md", "",
				"~/.codex/config.toml", "features.memories = true", "~/.codex/memories/memory_summary.md", "",
			},
			want: []string{".codex/base.md", "~/.codex/memories/memory_summary.md"},
		},
		"no base instructions from outside a repository that names them": {
			files: []string{".codex/config.toml", `model_instructions_file = "$HOME/diary.md"`, "~/diary.md", ""},
		},
		"a moved home": {
			files: []string{"~/.codex/AGENTS.md", "", "~/work/AGENTS.md", "", "~/work/config.toml", "project_doc_max_bytes = 1", "AGENTS.md", "xy"},
			env:   "CODEX_HOME=$HOME/work",
			want:  []string{"~/work/AGENTS.md", "AGENTS.md..."},
		},
	})
}

func TestCodexsSkillsSubagentsAndServers(t *testing.T) {
	const role = "name = 'r'\ndescription = 'd'\ndeveloper_instructions = 'x'"
	const plugin = "~/.codex/plugins/cache/m/p/"
	runStartCases(t, "codex", map[string]startCase{
		"where skills are": {
			files: []string{
				".agents/skills/team/a/SKILL.md", described("a"), "api/.codex/skills/a/SKILL.md", described("a"),
				".agents/skills/.old/b/SKILL.md", described("b"), "web/.codex/skills/c/SKILL.md", described("c"),
			},
			dir:  "api",
			want: []string{".agents/skills/team/a", "api/.codex/skills/a"},
		},
		"skills that the model is not told of": {
			files: []string{
				"~/.codex/config.toml", "skills.config = [{name = 'a', enabled = false}, {path = '$REPO/.agents/skills/b/SKILL.md', enabled = false}]",
				".codex/config.toml", "skills.config = [{name = 'e', enabled = false}]",
				".agents/skills/a/SKILL.md", described("a"), ".agents/skills/b/SKILL.md", described("b"),
				".agents/skills/c/SKILL.md", described("c"), ".agents/skills/c/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n",
				".agents/skills/d/SKILL.md", "---\nname: d\n---\n", ".agents/skills/e/SKILL.md", described("e"),
			},
			want: []string{".agents/skills/e"},
		},
		"the nearest whole subagent of a name": {
			files: []string{
				"~/.codex/agents/1.toml", role, ".codex/agents/2.toml", role, "api/.codex/agents/team/3.toml", role,
				".codex/agents/4.toml", "name = 's'\ndescription = 'd'",
			},
			dir:  "api",
			want: []string{"api/.codex/agents/team/3.toml"},
		},
		"no subagents": {files: []string{".codex/agents/1.toml", role, "~/.codex/config.toml", "features.multi_agent = false"}},
		"a server that another file switches off": {
			files: []string{"~/.codex/config.toml", "mcp_servers.a.command = 'a'", ".codex/config.toml", "mcp_servers.a.enabled = false"},
			want:  []string{"~/.codex/config.toml: a", ".codex/config.toml: a"},
		},
		"the newest copy of a plugin": {
			files: []string{
				"~/.codex/config.toml", "plugins.'p@m'.enabled = true",
				plugin + "1.9.0/.codex-plugin/plugin.json", `{"name": "p"}`, plugin + "1.9.0/skills/a/SKILL.md", described("a"),
				plugin + "1.10.0/.codex-plugin/plugin.json", `{"name": "p", "skills": "./more"}`,
				plugin + "1.10.0/skills/a/SKILL.md", described("a"), plugin + "1.10.0/more/b/SKILL.md", described("b"),
			},
			want: []string{plugin + "1.10.0/more/b"},
		},
	})
}
