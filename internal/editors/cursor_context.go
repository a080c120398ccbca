package editors

var cursorContext = ContextRules{
	Instructions: []Place{
		{".cursorrules", 0},
		{".cursor/rules/**/*.mdc", Nested | Rule | OptIn},
		{".cursor/rules/**/*.md", Nested | Rule | OptIn | Unread},
	},
	Skills: []Place{
		{".cursor/skills/*/SKILL.md", Nested},
		{"~/.cursor/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".cursor/agents/*.md", Nested | Upward},
		{"~/.cursor/agents/*.md", 0},
	},
	Commands: []Place{
		{".cursor/commands/*.md", Nested | Upward},
		{"~/.cursor/commands/*.md", 0},
	},
	MCPConfigs: []Place{
		{".cursor/mcp.json", Nested | Upward},
		{"~/.cursor/mcp.json", 0},
	},
	AlsoReads: []string{
		"AGENTS.md", "CLAUDE.md",
		".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md",
		".claude/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md",
		".codex/skills/*/SKILL.md", "~/.codex/skills/*/SKILL.md",
		".claude/agents/**/*.md", "~/.claude/agents/**/*.md",
		".codex/agents/*.toml", "~/.codex/agents/*.toml",
	},

	ImportDepth:             1,
	LoadsNestedInstructions: true,
	LoadsNestedSkills:       true,
	SkillDepth:              anySkillDepth,
	NameRules: []NameRule{
		{Kind: KindSubagent, Order: []string{
			".cursor/agents/*.md", ".claude/agents/**/*.md", ".codex/agents/*.toml",
			"~/.cursor/agents/*.md", "~/.claude/agents/**/*.md", "~/.codex/agents/*.toml",
		}},
		{Kind: KindMCPServer, Order: []string{".cursor/mcp.json", "~/.cursor/mcp.json"}},
	},
}
