package editors

var gooseContext = ContextRules{
	Instructions: []Place{
		{".goosehints", Nested},
		{"~/.config/goose/AGENTS.md", 0},
		{"~/.config/goose/.goosehints", 0},
	},
	Skills: []Place{
		{".goose/skills/*/SKILL.md", 0},
	},
	MCPConfigs: []Place{
		{"~/.config/goose/config.yaml", 0},
	},
	AlsoReads: []string{
		"AGENTS.md",
		".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md",
		".claude/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md",
	},

	ImportDepth:             3,
	LoadsNestedInstructions: true,
	SecretFiles:             FilePatterns{"secrets.yaml"},
}
