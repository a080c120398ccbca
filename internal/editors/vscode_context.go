package editors

// vscodeContext has the rules of VS Code's own agent. Its launch folder is the one that is open.
var vscodeContext = ContextRules{
	Instructions: []Place{
		{".github/copilot-instructions.md", Nested | LaunchFolderOnly},
		{".github/instructions/**/*.instructions.md", Nested | LaunchFolderOnly | Rule | OptIn},
		{"~/.copilot/copilot-instructions.md", 0},
		{"~/.copilot/instructions/**/*.md", Rule | OptIn},
		{"~/.config/Code/User/prompts/*.instructions.md", Rule | OptIn},
		{"~/Library/Application Support/Code/User/prompts/*.instructions.md", Rule | OptIn},
	},
	Skills: []Place{
		{".github/skills/*/SKILL.md", Nested | LaunchFolderOnly},
		{"~/.copilot/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".github/agents/*.agent.md", Nested | LaunchFolderOnly},
		{"~/.copilot/agents/*.md", 0},
		{"~/.config/Code/User/prompts/*.agent.md", 0},
		{"~/Library/Application Support/Code/User/prompts/*.agent.md", 0},
	},
	Commands: []Place{
		{".github/prompts/*.prompt.md", Nested | LaunchFolderOnly},
		{"~/.config/Code/User/prompts/*.prompt.md", 0},
		{"~/Library/Application Support/Code/User/prompts/*.prompt.md", 0},
	},
	MCPConfigs: []Place{
		{".vscode/mcp.json", Nested | LaunchFolderOnly},
		{"~/.copilot/mcp-config.json", 0},
		{"~/.config/Code/User/mcp.json", 0},
		{"~/Library/Application Support/Code/User/mcp.json", 0},
	},
	AlsoReads: []string{
		"AGENTS.md",
		"CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "~/.claude/CLAUDE.md",
		".claude/rules/**/*.md", "~/.claude/rules/**/*.md",
		".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md",
		".claude/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md",
		".claude/agents/**/*.md", "~/.claude/agents/**/*.md",
		".mcp.json",
	},
	OwnTraits: []Place{
		{"AGENTS.md", Nested | LaunchFolderOnly},
		{"CLAUDE.md", Nested | LaunchFolderOnly},
		{"CLAUDE.local.md", Nested | LaunchFolderOnly},
		{".claude/CLAUDE.md", Nested | LaunchFolderOnly},
		{".claude/rules/**/*.md", Nested | LaunchFolderOnly | Rule},
		{".agents/skills/*/SKILL.md", Nested | LaunchFolderOnly},
		{".claude/skills/*/SKILL.md", Nested | LaunchFolderOnly},
		{".claude/agents/**/*.md", Nested | LaunchFolderOnly},
		{".mcp.json", Nested | LaunchFolderOnly},
	},

	Moves:         []Move{{Var: xdgConfigHome, From: "~/.config", To: "."}},
	SettingsFiles: []string{".vscode/settings.json"},
	Configure:     configureVSCode,

	LoadsNestedInstructions: true,
	StaysBelowLaunchFolder:  true,
	NameSuffixes:            []string{".agent", ".prompt"},
}
