package editors

var codexContext = ContextRules{
	Instructions: []Place{
		{"AGENTS.md", Nested},
		{"AGENTS.override.md", Nested},
		{"~/.codex/AGENTS.md", 0},
		{"~/.codex/AGENTS.override.md", 0},
	},
	Skills: []Place{
		{".codex/skills/*/SKILL.md", 0},
		{"~/.codex/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".codex/agents/*.toml", 0},
		{"~/.codex/agents/*.toml", 0},
	},
	MCPConfigs: []Place{
		{".codex/config.toml", 0},
		{"~/.codex/config.toml", 0},
	},
	AlsoReads: []string{".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md"},

	InstructionBudget: 32 << 10,
	Shadows: []Shadow{
		{Winner: "AGENTS.override.md", Loser: "AGENTS.md", SameFolder: true},
		{Winner: "~/.codex/AGENTS.override.md", Loser: "~/.codex/AGENTS.md"},
	},
	ListsToolsOnce: true,
	SecretFiles:    FilePatterns{"auth.json"},
}
