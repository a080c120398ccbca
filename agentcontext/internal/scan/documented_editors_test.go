package scan_test

// These editors are not run by any test. The cases follow their source or their documentation.

import (
	"slices"
	"testing"
)

func TestWhatCursorLoads(t *testing.T) {
	const always = "---\nalwaysApply: true\n---\n"
	runStartCases(t, "cursor", map[string]startCase{
		"instructions": {
			files: []string{"AGENTS.md", "", "CLAUDE.md", "", ".cursor/rules/a.mdc", always, ".cursor/rules/b.md", always},
			want:  []string{"AGENTS.md", "CLAUDE.md", ".cursor/rules/a.mdc"},
		},
		"skills in groups and subfolders": {
			files: []string{".cursor/skills/team/a/SKILL.md", described("a"), "api/.cursor/skills/b/SKILL.md", described("b")},
			dir:   "api",
			want:  []string{".cursor/skills/team/a", "api/.cursor/skills/b"},
		},
		"one subagent of a name": {
			files: []string{".claude/agents/a.md", described("a"), ".cursor/agents/a.md", described("a"), "~/.cursor/agents/a.md", described("a")},
			want:  []string{".cursor/agents/a.md"},
		},
	})
}

func TestWhatVSCodeLoads(t *testing.T) {
	const user = "~/.config/Code/User/settings.json"
	files := []string{
		"AGENTS.md", "", "CLAUDE.local.md", "", "~/.claude/CLAUDE.md", "", ".claude/skills/a/SKILL.md", described("a"),
		"api/.github/copilot-instructions.md", "",
	}
	with := func(more ...string) []string { return slices.Concat(files, more) }
	runStartCases(t, "code", map[string]startCase{
		"Claude Code's files":  {files: files, want: []string{"AGENTS.md", "CLAUDE.local.md", "~/.claude/CLAUDE.md", ".claude/skills/a"}},
		"only the open folder": {files: files, dir: "api", want: []string{"~/.claude/CLAUDE.md", "api/.github/copilot-instructions.md"}},
		"those above it, by a setting": {
			files: with(user, `{"chat.useCustomizationsInParentRepositories": true, "chat.useClaudeMdFile": false}`),
			dir:   "api",
			want:  []string{"AGENTS.md", ".claude/skills/a", "api/.github/copilot-instructions.md"},
		},
		"the folder's settings win": {
			files: with(user, `{"chat.useClaudeMdFile": true}`, ".vscode/settings.json", `{"chat.useClaudeMdFile": false, "chat.useAgentSkills": false}`),
			want:  []string{"AGENTS.md"},
		},
		"other folders": {
			files: []string{
				".vscode/settings.json", `{"chat.agentSkillsLocations": {"tools": true, ".claude/skills": false}}`,
				"tools/b/SKILL.md", described("b"), ".claude/skills/a/SKILL.md", described("a"),
			},
			want: []string{"tools/b"},
		},
	})
}

func TestWhatGooseLoads(t *testing.T) {
	files := []string{"AGENTS.md", "", ".goosehints", "", "CLAUDE.md", "", "~/.agents/AGENTS.md", ""}
	runStartCases(t, "goose", map[string]startCase{
		"the usual names": {files: files, want: []string{"AGENTS.md", ".goosehints", "~/.agents/AGENTS.md"}},
		"other names":     {files: files, env: `CONTEXT_FILE_NAMES=["CLAUDE.md",".goosehints"]`, want: []string{"CLAUDE.md", ".goosehints"}},
		"other names in its config": {
			files: slices.Concat(files, []string{"~/.config/goose/config.yaml", "CONTEXT_FILE_NAMES: [CLAUDE.md]"}),
			want:  []string{"CLAUDE.md"},
		},
		"skills": {
			files: []string{
				"~/.config/goose/skills/a/SKILL.md", described("a"), "~/.config/agents/skills/team/b/SKILL.md", described("b"),
				"~/.config/agents/skills/a/SKILL.md", described("a"), "~/.agents/plugins/p/skills/c/SKILL.md", described("c"),
				".goose/skills/d/SKILL.md", described("d"), "api/.goose/skills/e/SKILL.md", described("e"),
			},
			dir:  "api",
			want: []string{"~/.config/goose/skills/a", "~/.config/agents/skills/team/b", "~/.agents/plugins/p/skills/c", "api/.goose/skills/e"},
		},
	})
}
