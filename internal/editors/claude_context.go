package editors

var claudeContext = ContextRules{
	Instructions: []Place{
		{".claude/CLAUDE.md", Nested | Above},
		{"CLAUDE.md", Nested | Above},
		{"CLAUDE.local.md", Nested | Above},
		{".claude/rules/**/*.md", Nested | Above | Rule},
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
		{".claude/commands/**/*.md", 0},
		{"~/.claude/commands/**/*.md", 0},
	},
	MCPConfigs: []Place{
		{".mcp.json", 0},
		{"~/.claude.json", 0},
	},
	AlsoReads: []string{"AGENTS.md"},

	ImportDepth:             4,
	ReadsAboveCheckout:      true,
	LoadsNestedInstructions: true,
	LoadsNestedSkills:       true,
	Shadows: []Shadow{
		{Winner: "CLAUDE.md", Loser: "AGENTS.md"},
		{Winner: ".claude/CLAUDE.md", Loser: "AGENTS.md"},
		{Winner: "CLAUDE.local.md", Loser: "AGENTS.md"},
	},
	// Its settings have an env table, where an API key often stands.
	SecretFiles: FilePatterns{".claude/settings.json", "settings.local.json"},
}
