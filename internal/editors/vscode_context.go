package editors

var vscodeContext = ContextRules{
	Instructions: []Place{
		{".github/copilot-instructions.md", 0},
		{".github/instructions/**/*.instructions.md", Rule | OptIn},
		{"~/.copilot/instructions/**/*.md", Rule | OptIn},
	},
	Skills: []Place{
		{".github/skills/*/SKILL.md", 0},
		{"~/.copilot/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".github/agents/*.agent.md", 0},
		{"~/.copilot/agents/*.md", 0},
	},
	Commands: []Place{
		{".github/prompts/*.prompt.md", 0},
	},
	MCPConfigs: []Place{
		{".vscode/mcp.json", 0},
		{"~/.copilot/mcp-config.json", 0},
		{"~/.config/Code/User/mcp.json", 0},
		{"~/Library/Application Support/Code/User/mcp.json", 0},
	},
	AlsoReads: []string{
		"AGENTS.md",
		"CLAUDE.md", ".claude/CLAUDE.md",
		".claude/rules/**/*.md", "~/.claude/rules/**/*.md",
		".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md",
		".claude/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md",
		".claude/agents/**/*.md", "~/.claude/agents/**/*.md",
		".mcp.json",
	},

	NameSuffixes: []string{".agent", ".prompt"},
}
