package editors

var opencodeContext = ContextRules{
	Instructions: []Place{
		{"~/.config/opencode/AGENTS.md", 0},
	},
	Skills: []Place{
		{".opencode/skills/*/SKILL.md", 0},
		{".opencode/skill/*/SKILL.md", 0},
		{"~/.opencode/skills/*/SKILL.md", 0},
		{"~/.config/opencode/skills/*/SKILL.md", 0},
		{"~/.config/opencode/skill/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".opencode/agents/**/*.md", 0},
		{".opencode/agent/**/*.md", 0},
		{"~/.config/opencode/agents/**/*.md", 0},
		{"~/.config/opencode/agent/**/*.md", 0},
	},
	Commands: []Place{
		{".opencode/commands/**/*.md", 0},
		{".opencode/command/**/*.md", 0},
		{"~/.config/opencode/commands/**/*.md", 0},
		{"~/.config/opencode/command/**/*.md", 0},
	},
	MCPConfigs: []Place{
		{"opencode.json", 0},
		{"opencode.jsonc", 0},
		{".opencode/opencode.json", 0},
		{".opencode/opencode.jsonc", 0},
		{"~/.config/opencode/opencode.json", 0},
		{"~/.config/opencode/opencode.jsonc", 0},
	},
	AlsoReads: []string{
		"AGENTS.md",
		"CLAUDE.md", "~/.claude/CLAUDE.md",
		".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md",
		".claude/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md",
	},

	LoadsNestedInstructions: true,
	Shadows: []Shadow{
		{Winner: "AGENTS.md", Loser: "CLAUDE.md"},
		{Winner: "~/.config/opencode/AGENTS.md", Loser: "~/.claude/CLAUDE.md"},
	},
	SecretFiles: FilePatterns{"auth.json"},
}
