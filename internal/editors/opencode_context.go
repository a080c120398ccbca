package editors

var opencodeContext = ContextRules{
	Instructions: []Place{
		{"CONTEXT.md", Nested | Incidental},
		{"~/.config/opencode/AGENTS.md", 0},
	},
	Skills: []Place{
		{".opencode/skills/*/SKILL.md", Nested | Upward},
		{".opencode/skill/*/SKILL.md", Nested | Upward},
		{"~/.opencode/skills/*/SKILL.md", 0},
		{"~/.opencode/skill/*/SKILL.md", 0},
		{"~/.config/opencode/skills/*/SKILL.md", 0},
		{"~/.config/opencode/skill/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".opencode/agents/**/*.md", Nested | Upward},
		{".opencode/agent/**/*.md", Nested | Upward},
		{"~/.opencode/agents/**/*.md", 0},
		{"~/.opencode/agent/**/*.md", 0},
		{"~/.config/opencode/agents/**/*.md", 0},
		{"~/.config/opencode/agent/**/*.md", 0},
	},
	Commands: []Place{
		{".opencode/commands/**/*.md", Nested | Upward},
		{".opencode/command/**/*.md", Nested | Upward},
		{"~/.opencode/commands/**/*.md", 0},
		{"~/.opencode/command/**/*.md", 0},
		{"~/.config/opencode/commands/**/*.md", 0},
		{"~/.config/opencode/command/**/*.md", 0},
	},
	MCPConfigs: []Place{
		{"opencode.json", Nested | Upward},
		{"opencode.jsonc", Nested | Upward},
		{".opencode/opencode.json", Nested | Upward},
		{".opencode/opencode.jsonc", Nested | Upward},
		{"~/.opencode/opencode.json", 0},
		{"~/.opencode/opencode.jsonc", 0},
		{"~/.config/opencode/config.json", 0},
		{"~/.config/opencode/opencode.json", 0},
		{"~/.config/opencode/opencode.jsonc", 0},
	},
	AlsoReads: []string{
		"AGENTS.md",
		"CLAUDE.md", "~/.claude/CLAUDE.md",
		".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md",
		".claude/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md",
	},

	Moves: []Move{{Var: xdgConfigHome, From: "~/.config", To: "."}},
	Variables: []string{
		opencodeConfigVar, opencodeConfigDirVar, opencodeNoProjectVar, opencodeNoExternalSkillsVar,
		opencodeNoClaudeVar, opencodeNoClaudePromptVar, opencodeNoClaudeSkillsVar,
	},
	SettingsFiles: []string{"opencode.json", "opencode.jsonc", ".opencode"},
	Configure:     configureOpencode,

	LoadsNestedInstructions: true,
	StaysBelowLaunchFolder:  true,
	SkillDepth:              anySkillDepth,
	// It reads skills all at once and keeps the last of a name, which is nearly always by this order.
	NameRules: []NameRule{{Kind: KindSkill, OutermostWins: true, Order: []string{
		opencodeSkillPaths, opencodeConfigDirVar,
		"~/.opencode/skills/*/SKILL.md", "~/.opencode/skill/*/SKILL.md",
		".opencode/skills/*/SKILL.md", ".opencode/skill/*/SKILL.md",
		"~/.config/opencode/skills/*/SKILL.md", "~/.config/opencode/skill/*/SKILL.md",
		".agents/skills/*/SKILL.md", ".claude/skills/*/SKILL.md",
		"~/.agents/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md",
	}}},
	Shadows: []Shadow{
		{Winner: "AGENTS.md", Loser: "CLAUDE.md", AtLaunch: true},
		{Winner: "AGENTS.md", Loser: "CONTEXT.md", AtLaunch: true},
		{Winner: "CLAUDE.md", Loser: "CONTEXT.md", AtLaunch: true},
		{Winner: "~/.config/opencode/AGENTS.md", Loser: "~/.claude/CLAUDE.md"},
	},
	SecretFiles: FilePatterns{"auth.json"},
}
