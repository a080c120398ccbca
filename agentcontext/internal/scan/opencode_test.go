package scan_test

import (
	"slices"
	"testing"
)

const opencodeGlobal = "~/.config/opencode/"

func TestOpencodesInstructions(t *testing.T) {
	runStartCases(t, "opencode", map[string]startCase{
		"the last fallback":      {files: []string{"CONTEXT.md", "", "api/CONTEXT.md", ""}, dir: "api", want: []string{"CONTEXT.md", "api/CONTEXT.md"}},
		"only the first name":    {files: []string{"CONTEXT.md", "", "api/CLAUDE.md", ""}, dir: "api", want: []string{"api/CLAUDE.md"}},
		"no page of such a name": {files: []string{"context.md", ""}},
		"a name wins though a glob has it too": {
			files: []string{"opencode.json", `{"instructions": ["CLAUDE.md"]}`, "CLAUDE.md", "", "CONTEXT.md", ""},
			want:  []string{"CLAUDE.md"},
		},
		"a name that is switched off hides nothing, though a glob has it": {
			files: []string{"opencode.json", `{"instructions": ["CLAUDE.md"]}`, "CLAUDE.md", "", "CONTEXT.md", ""},
			env:   "OPENCODE_DISABLE_CLAUDE_CODE=1",
			want:  []string{"CLAUDE.md", "CONTEXT.md"},
		},
		"globs from each folder upward": {
			files: []string{
				"opencode.json", `{"instructions": ["**/STYLE.md", "docs/*.{md,txt}", "https://example.test/a.md"]}`,
				"web/x/STYLE.md", "", "docs/a.md", "", "api/docs/b.txt", "", "web/docs/c.md", "",
			},
			dir:  "api",
			want: []string{"web/x/STYLE.md", "docs/a.md", "api/docs/b.txt"},
		},
		"lists add up, but not in the global folder": {
			files: []string{
				opencodeGlobal + "config.json", `{"instructions": ["a.md"]}`, opencodeGlobal + "opencode.json", `{"instructions": ["~/b.md"]}`,
				"opencode.json", `{"instructions": ["c.md"]}`, "a.md", "", "~/b.md", "", "c.md", "",
			},
			want: []string{"~/b.md", "c.md"},
		},
		"the oldest global config": {
			files: []string{opencodeGlobal + "config.json", `{"instructions": ["a.md"]}`, "a.md", ""},
			want:  []string{"a.md"},
		},
		"no file outside a repository that names it": {
			files: []string{"opencode.json", `{"instructions": ["~/diary.md", "$HOME/*.md"], "skills": {"paths": ["~"]}}`, "~/diary.md", "", "~/s/SKILL.md", described("s")},
		},
	})
}

func TestOpencodesVariables(t *testing.T) {
	files := []string{
		"CLAUDE.md", "", "~/.claude/CLAUDE.md", "",
		".claude/skills/a/SKILL.md", described("a"), ".agents/skills/b/SKILL.md", described("b"), ".opencode/skill/c/SKILL.md", described("c"),
	}
	runStartCases(t, "opencode", map[string]startCase{
		"nothing of Claude Code": {files: files, env: "OPENCODE_DISABLE_CLAUDE_CODE=1", want: []string{".agents/skills/b", ".opencode/skill/c"}},
		"only its own skills": {
			files: files,
			env:   "OPENCODE_DISABLE_EXTERNAL_SKILLS=true",
			want:  []string{"CLAUDE.md", "~/.claude/CLAUDE.md", ".opencode/skill/c"},
		},
		"no project settings": {
			files: files,
			env:   "OPENCODE_DISABLE_PROJECT_CONFIG=1",
			want:  []string{"~/.claude/CLAUDE.md", ".claude/skills/a", ".agents/skills/b"},
		},
		"one more folder": {
			files: []string{
				opencodeGlobal + "AGENTS.md", "", opencodeGlobal + "skills/a/SKILL.md", described("a"), "~/.claude/CLAUDE.md", "",
				"~/more/AGENTS.md", "", "~/more/agent/b.md", described("b"),
			},
			env:  "OPENCODE_CONFIG_DIR=$HOME/more",
			want: []string{opencodeGlobal + "skills/a", "~/more/AGENTS.md", "~/more/agent/b.md"},
		},
		"one more config": {
			files: []string{"~/team.json", `{"instructions": ["a.md"]}`, "a.md", ""},
			env:   "OPENCODE_CONFIG=$HOME/team.json",
			want:  []string{"a.md"},
		},
		"a moved home": {
			files: []string{opencodeGlobal + "AGENTS.md", "", "~/xdg/opencode/AGENTS.md", ""},
			env:   "XDG_CONFIG_HOME=$HOME/xdg",
			want:  []string{"~/xdg/opencode/AGENTS.md"},
		},
	})
}

func TestOpencodesSkillsSubagentsAndServers(t *testing.T) {
	const plain = "---\ndescription: d\n---\n"
	skills := []string{".agents/skills/own/SKILL.md", described("own"), ".agents/skills/other/SKILL.md", described("other")}
	runStartCases(t, "opencode", map[string]startCase{
		"where skills are": {
			files: []string{
				"opencode.json", `{"skills": {"paths": ["tools"]}}`, "tools/a/SKILL.md", described("a"), "api/tools/x/b/SKILL.md", described("b"),
				".claude/skills/x/y/c/SKILL.md", described("c"), "web/.opencode/skills/d/SKILL.md", described("d"), ".agents/skills/e/SKILL.md", plain,
			},
			dir:  "api",
			want: []string{"api/tools/x/b", ".claude/skills/x/y/c"},
		},
		"the last rule that fits": {
			files: slices.Concat(skills, []string{"opencode.json", `{"permission": {"skill": {"own": "deny", "o*": "allow", "ot*": "deny"}}}`}),
			want:  []string{".agents/skills/own"},
		},
		"no tool for skills": {files: slices.Concat(skills, []string{"opencode.json", `{"tools": {"skill": false}}`})},
		"the outermost of a name, which is its path": {
			files: []string{
				opencodeGlobal + "agents/a.md", plain, ".opencode/agent/a.md", plain, "api/.opencode/agents/a.md", plain,
				"api/.opencode/agents/team/a.md", plain,
			},
			dir:  "api/v1",
			want: []string{".opencode/agent/a.md", "api/.opencode/agents/team/a.md"},
		},
		"subagents that the model is not told of": {
			files: []string{
				"opencode.json", `{"agent": {"a": {"disable": true}}, "permission": {"task": {"team/*": "deny"}}}`,
				".opencode/agents/a.md", plain, ".opencode/agents/team/b.md", plain, ".opencode/agents/c.md", described("c", "mode: primary"),
				".opencode/agents/d.md", described("d", "disable: true"), ".opencode/agents/e.md", plain,
			},
			want: []string{".opencode/agents/e.md"},
		},
		"entries of one name are merged": {
			files: []string{
				opencodeGlobal + "opencode.json", `{"mcp": {"a": {"command": ["a"]}, "b": {"command": ["b"]}, "c": {"command": ["c"], "enabled": false}}}`,
				"opencode.json", `{"mcp": {"a": {"command": ["x"]}, "b": {"enabled": false}, "c": {"enabled": true}}}`,
			},
			want: []string{opencodeGlobal + "opencode.json: a", opencodeGlobal + "opencode.json: b"},
		},
	})
}
