package editors

import (
	"path"
	"strings"
)

// The labels of the places that Claude Code's settings lead to.
const (
	claudeManaged      = "an administrator's files"
	claudeMainCheckout = "the main checkout"
	claudePlugin       = "a plugin"
	claudeMemory       = "its memory"
	claudeStyle        = "output styles"
)

// claudeRules is the place of its rules, in a project, the home folder and an administrator's folder.
const claudeRules = ".claude/rules/**/*.md"

// claudeManagedServers is the file in which an administrator lists the only servers that may run.
const claudeManagedServers = "managed-mcp.json"

var claudeContext = ContextRules{
	Instructions: []Place{
		{".claude/CLAUDE.md", Nested | Above},
		{"CLAUDE.md", Nested | Above},
		{"CLAUDE.local.md", Nested | Above},
		{claudeRules, Nested | Above | Rule},
		{".claude/AGENTS.md", Nested | Above},
		{"~/.claude/CLAUDE.md", 0},
		{"~/.claude/rules/**/*.md", Rule},
	},
	Skills: []Place{
		{".claude/skills/*/SKILL.md", Nested},
		{"~/.claude/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".claude/agents/**/*.md", Nested},
		{"~/.claude/agents/**/*.md", 0},
	},
	Commands: []Place{
		{".claude/commands/**/*.md", Nested | Upward},
		{"~/.claude/commands/**/*.md", 0},
	},
	MCPConfigs: []Place{
		{".mcp.json", Nested | Upward | Above},
		{"~/.claude.json", 0},
	},
	AlsoReads: []string{"AGENTS.md"},
	OwnTraits: []Place{{"AGENTS.md", Nested | Above}},

	Moves: []Move{
		{Var: "CLAUDE_CONFIG_DIR", From: "~/.claude.json", To: ".claude.json"},
		{Var: "CLAUDE_CONFIG_DIR", From: "~/.claude"},
	},
	Variables:     []string{claudeNoFilesVariable, claudeNoMemoryVariable},
	SettingsFiles: []string{".claude/settings.json", ".claude/settings.local.json"},
	Configure:     configureClaude,

	NameOf:                  claudeName,
	GlobsKey:                "paths",
	ListsCommands:           true,
	ConfinesImports:         true,
	ImportDepth:             4,
	ReadsAboveCheckout:      true,
	LoadsNestedInstructions: true,
	LoadsNestedSkills:       true,
	Shadows: []Shadow{
		{Winner: "CLAUDE.md", Loser: "AGENTS.md"},
		{Winner: ".claude/CLAUDE.md", Loser: "AGENTS.md"},
		{Winner: "CLAUDE.local.md", Loser: "AGENTS.md"},
		{Winner: "CLAUDE.md", Loser: ".claude/AGENTS.md"},
		{Winner: ".claude/CLAUDE.md", Loser: ".claude/AGENTS.md"},
		{Winner: "CLAUDE.local.md", Loser: ".claude/AGENTS.md"},
	},
	NameRules: []NameRule{
		{Kind: KindSkill, AlsoKind: KindCommand, Order: []string{
			claudeManaged,
			"~/.claude/skills/*/SKILL.md", "~/.claude/commands/**/*.md",
			".claude/skills/*/SKILL.md", ".claude/commands/**/*.md",
			claudeMainCheckout,
		}},
		{Kind: KindSubagent, Order: []string{claudeManaged, ".claude/agents/**/*.md", claudeMainCheckout, "~/.claude/agents/**/*.md"}},
		{Kind: KindMCPServer, Order: []string{claudeManaged, ".mcp.json", "~/.claude.json"}},
	},
	// Its settings have an env table, where an API key often stands.
	SecretFiles: FilePatterns{".claude/settings.json", "settings.local.json"},
}

// claudeName names a skill after its folder, and a command after its path, as in "git:push".
func claudeName(kind, source, name string) string {
	switch kind {
	case KindSkill:
		return path.Base(source)
	case KindCommand:
		const folder = "/commands/"
		file := path.Base(source)
		if i := strings.LastIndex(source, folder); i >= 0 {
			file = source[i+len(folder):]
		}
		return strings.ReplaceAll(strings.TrimSuffix(file, path.Ext(file)), "/", ":")
	}
	return name
}
