package scan_test

import (
	"strings"
	"testing"
)

func TestClaudeCodesInstructions(t *testing.T) {
	const mode = `{"pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": "MODE"}}}}`
	withMode := func(name string) string { return strings.Replace(mode, "MODE", name, 1) }
	imports := []string{"CLAUDE.md", "@a.md", "a.md", "", "api/CLAUDE.md", "@b.md", "api/b.md", "", ".claude/rules/r.md", "-> ../../a.md"}

	runStartCases(t, "claude", map[string]startCase{
		"AGENTS.md without a file of its own": {
			files: []string{"AGENTS.md", "", ".claude/AGENTS.md", "", "~/.claude/CLAUDE.md", ""},
			want:  []string{"AGENTS.md", ".claude/AGENTS.md", "~/.claude/CLAUDE.md"},
		},
		"no import in UTF-16": {
			files: []string{"CLAUDE.md", "\xff\xfe@\x00a\x00.\x00m\x00d\x00", "a.md", ""},
			want:  []string{"CLAUDE.md"},
		},
		"both, by the user's choice": {
			files: []string{"AGENTS.md", "", "CLAUDE.md", "", "~/.claude/settings.json", withMode("claude-md-and-agents-md")},
			want:  []string{"AGENTS.md", "CLAUDE.md"},
		},
		"a project has no say in that": {
			files: []string{"AGENTS.md", "", "CLAUDE.md", "", ".claude/settings.json", withMode("claude-md-and-agents-md")},
			want:  []string{"CLAUDE.md"},
		},
		"never AGENTS.md":     {files: []string{"AGENTS.md", "", "~/.claude/settings.json", withMode("claude-md")}},
		"only managed files":  {files: []string{"CLAUDE.md", "", "~/.claude/settings.json", withMode("managed-only")}},
		"none, by a variable": {files: []string{"CLAUDE.md", ""}, env: "CLAUDE_CODE_DISABLE_CLAUDE_MDS=1"},
		"excludes add up, and reach imports": {
			files: []string{
				"CLAUDE.md", "@a.md @b.md", "a.md", "", "b.md", "", "CLAUDE.local.md", "",
				"~/.claude/settings.json", `{"claudeMdExcludes": ["**/a.md", "CLAUDE.md"]}`,
				".claude/settings.json", `{"claudeMdExcludes": ["$REPO/*.local.md"]}`,
			},
			want: []string{"CLAUDE.md", "b.md"},
		},
		"below the root, only its local settings count": {
			files: []string{
				"CLAUDE.md", "", "CLAUDE.local.md", "",
				".claude/settings.json", `{"claudeMdExcludes": ["**/CLAUDE.md"]}`,
				".claude/settings.local.json", `{"claudeMdExcludes": ["**/CLAUDE.local.md"]}`,
			},
			dir:  "api",
			want: []string{"CLAUDE.md"},
		},
		"imports stay in the launch folder": {files: imports, dir: "api", want: []string{"CLAUDE.md", "api/CLAUDE.md", "api/b.md"}},
		"until the user allows more": {
			files: append([]string{"~/.claude.json", `{"projects": {"$REPO": {"hasClaudeMdExternalIncludesApproved": true}}}`}, imports...),
			dir:   "api",
			want:  []string{"CLAUDE.md", "a.md", "api/CLAUDE.md", "api/b.md", ".claude/rules/r.md"},
		},
		"only paths narrows a rule": {
			files: []string{".claude/rules/a.md", "---\npaths: src/**\n---\n", ".claude/rules/b.md", "---\nglobs: src/**\n---\n"},
			want:  []string{".claude/rules/b.md"},
		},
		"the chosen output style": {
			files: []string{
				".claude/output-styles/a.md", "---\nname: Terse\n---\n", "~/.claude/output-styles/b.md", "",
				".claude/settings.json", `{"outputStyle": "Terse"}`,
			},
			want: []string{".claude/output-styles/a.md"},
		},
		"a moved home": {
			files: []string{"~/.claude/CLAUDE.md", "", "~/work/CLAUDE.md", "", "~/work/skills/s/SKILL.md", described("s")},
			env:   "CLAUDE_CONFIG_DIR=$HOME/work",
			want:  []string{"~/work/CLAUDE.md", "~/work/skills/s"},
		},
		"a worktree inside the main checkout": {
			files: []string{
				"CLAUDE.md", "", "CLAUDE.local.md", "", ".claude/skills/s/SKILL.md", described("s"), ".claude/agents/a.md", described("a"),
				"tree/CLAUDE.md", "", "tree/.claude/agents/b.md", described("b"),
			},
			worktree: "tree",
			want:     []string{"$REPO/CLAUDE.local.md", "$REPO/.claude/skills/s", "CLAUDE.md", ".claude/agents/b.md"},
		},
	})
}

func TestClaudeCodesMemory(t *testing.T) {
	const moved = `{"autoMemoryDirectory": "~/notes"}`
	const off = `{"autoMemoryDirectory": "~/notes", "autoMemoryEnabled": false}`
	runStartCases(t, "claude", map[string]startCase{
		"its index alone": {
			files: []string{"~/.claude/settings.json", moved, "~/notes/MEMORY.md", "@topic.md", "~/notes/topic.md", ""},
			want:  []string{"~/notes/MEMORY.md"},
		},
		"at most 200 lines": {
			files: []string{"~/.claude/settings.json", moved, "~/notes/MEMORY.md", strings.Repeat("x\n", 201)},
			want:  []string{"~/notes/MEMORY.md..."},
		},
		"switched off": {files: []string{"~/.claude/settings.json", off, "~/notes/MEMORY.md", ""}},
		"the variable wins": {
			files: []string{"~/.claude/settings.json", off, "~/notes/MEMORY.md", ""},
			env:   "CLAUDE_CODE_DISABLE_AUTO_MEMORY=0",
			want:  []string{"~/notes/MEMORY.md"},
		},
		"no folder that a repository names": {files: []string{".claude/settings.json", moved, "~/notes/MEMORY.md", ""}},
	})
}

func TestClaudeCodesSkillsSubagentsAndServers(t *testing.T) {
	const servers = `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}, "c": {"command": "c"}}}`
	runStartCases(t, "claude", map[string]startCase{
		"one of each name": {
			files: []string{
				"~/.claude/skills/a/SKILL.md", described("x"), ".claude/skills/a/SKILL.md", described("y"),
				".claude/skills/b/SKILL.md", described("x"), "~/.claude/commands/b.md", described("b"),
				"api/.claude/commands/git/b.md", described("b"),
				"~/.claude/agents/1.md", described("r"), ".claude/agents/2.md", described("r"), "api/.claude/agents/3.md", described("r"),
			},
			dir:  "api",
			want: []string{"~/.claude/skills/a", ".claude/skills/b", "api/.claude/commands/git/b.md", "api/.claude/agents/3.md"},
		},
		"those that the model is not told of": {
			files: []string{
				"~/.claude/skills/a/SKILL.md", described("a", "disable-model-invocation: true"), ".claude/skills/a/SKILL.md", described("a"),
				".claude/skills/b/SKILL.md", described("b", "paths: [src]"),
				".claude/skills/c/SKILL.md", described("c"), ".claude/skills/team/d/SKILL.md", described("d"),
				".claude/agents/e.md", described("e"), ".claude/agents/f.md", "---\ndescription: d\n---\n",
				".claude/settings.json", `{"skillOverrides": {"c": "off"}, "permissions": {"deny": ["Agent(e)"]}}`,
			},
			want: []string{".claude/skills/a"},
		},
		"servers that are switched off": {
			files: []string{
				".mcp.json", servers,
				".claude/settings.json", `{"disabledMcpjsonServers": ["a"], "deniedMcpServers": [{"serverName": "b"}]}`,
				"~/.claude.json", `{"mcpServers": {"a": {"command": "a"}}}`,
			},
			want: []string{".mcp.json: a", ".mcp.json: b"},
		},
		"a list of allowed servers": {
			files: []string{".mcp.json", servers, "~/.claude/settings.json", `{"allowedMcpServers": [{"serverName": "a"}]}`},
			want:  []string{".mcp.json: b", ".mcp.json: c"},
		},
		"the main checkout's entries hold in a worktree": {
			files: []string{
				"tree/.mcp.json", servers,
				"~/.claude.json", `{"projects": {"$REPO": {"disabledMcpServers": ["d"], "mcpServers": {"a": {"command": "x"}, "d": {"command": "d"}}}}}`,
			},
			worktree: "tree",
			want:     []string{".mcp.json: a", "~/.claude.json: d"},
		},
	})
}

func TestClaudeCodesPlugins(t *testing.T) {
	with := func(files ...string) []string {
		return append([]string{
			"~/.claude/plugins/installed_plugins.json", `{"plugins": {"p@m": [{"scope": "user", "installPath": "$HOME/copy"}]}}`,
			"~/.claude/settings.json", `{"enabledPlugins": {"p@m": true}}`,
			"~/copy/skills/s/SKILL.md", described("s"), "~/copy/agents/a.md", described("a"),
		}, files...)
	}
	runStartCases(t, "claude", map[string]startCase{
		"the usual places": {
			files: with(".claude/skills/s/SKILL.md", described("s"), "~/copy/commands/s.md", described("s"), "~/copy/CLAUDE.md", ""),
			want:  []string{".claude/skills/s", "~/copy/commands/s.md", "~/copy/agents/a.md"},
		},
		"a command that the manifest passes over hides no skill": {
			files: with("~/copy/commands/s.md", described("s"), "~/copy/.claude-plugin/plugin.json", `{"commands": ["./verbs"]}`),
			want:  []string{"~/copy/skills/s", "~/copy/agents/a.md"},
		},
		"switched off by a project": {files: with(".claude/settings.json", `{"enabledPlugins": {"p@m": false}}`)},
		"the paths in its manifest": {
			files: with(
				"~/copy/.claude-plugin/plugin.json", `{"name": "p", "skills": ["./more", "../out"], "agents": ["./b.md"]}`,
				"~/copy/more/t/SKILL.md", described("t"), "~/copy/b.md", described("b"),
				"~/out/u/SKILL.md", described("u"), "~/copy/skills/u", "-> ~/out/u",
			),
			want: []string{"~/copy/skills/s", "~/copy/more/t", "~/copy/b.md"},
		},
		"a marketplace in a folder": {
			files: with(
				"~/.claude/plugins/known_marketplaces.json", `{"m": {"source": {"source": "directory"}, "installLocation": "$HOME/m"}}`,
				"~/m/.claude-plugin/marketplace.json", `{"plugins": [{"name": "p", "source": "./p"}]}`,
				"~/m/p/skills/t/SKILL.md", described("t"),
			),
			want: []string{"~/m/p/skills/t"},
		},
	})
}
