package editors

var cursorContext = ContextRules{
	Instructions: []Place{
		{".cursorrules", 0},
		{".cursor/rules/**/*.mdc", Nested | Rule | OptIn},
		{".cursor/rules/**/*.md", Nested | Rule | OptIn},
	},
	Skills: []Place{
		{".cursor/skills/*/SKILL.md", 0},
		{"~/.cursor/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".cursor/agents/*.md", 0},
		{"~/.cursor/agents/*.md", 0},
	},
	Commands: []Place{
		{".cursor/commands/*.md", 0},
		{"~/.cursor/commands/*.md", 0},
	},
	MCPConfigs: []Place{
		{".cursor/mcp.json", 0},
		{"~/.cursor/mcp.json", 0},
	},
	AlsoReads: []string{
		"AGENTS.md",
		".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md",
		".claude/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md",
		".codex/skills/*/SKILL.md", "~/.codex/skills/*/SKILL.md",
		".claude/agents/**/*.md", "~/.claude/agents/**/*.md",
		".codex/agents/*.toml", "~/.codex/agents/*.toml",
	},

	ImportDepth:             1,
	LoadsNestedInstructions: true,
}
