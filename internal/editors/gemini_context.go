package editors

var geminiContext = ContextRules{
	Instructions: []Place{
		{"GEMINI.md", Nested},
		{"~/.gemini/GEMINI.md", 0},
	},
	Skills: []Place{
		{".gemini/skills/*/SKILL.md", Nested | LaunchFolderOnly},
		{"~/.gemini/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".gemini/agents/*.md", Nested | LaunchFolderOnly},
		{"~/.gemini/agents/*.md", 0},
	},
	Commands: []Place{
		{".gemini/commands/**/*.toml", Nested | LaunchFolderOnly},
		{"~/.gemini/commands/**/*.toml", 0},
	},
	MCPConfigs: []Place{
		{".gemini/settings.json", Nested | LaunchFolderOnly},
		{"~/.gemini/settings.json", 0},
	},
	AlsoReads: []string{".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md"},
	OwnTraits: []Place{{".agents/skills/*/SKILL.md", Nested | LaunchFolderOnly}},

	Moves:         []Move{{Var: "GEMINI_CLI_HOME", From: "~", To: "."}},
	Variables:     []string{geminiSystemSettingsVar, geminiSystemDefaultsVar},
	SettingsFiles: []string{".gemini/settings.json"},
	Configure:     configureGemini,

	ImportDepth:             5,
	FindImports:             findGeminiImports,
	LoadsNestedInstructions: true,
	StaysBelowLaunchFolder:  true,
	NameRules: []NameRule{
		{Kind: KindSkill, Order: []string{
			".agents/skills/*/SKILL.md", ".gemini/skills/*/SKILL.md",
			"~/.agents/skills/*/SKILL.md", "~/.gemini/skills/*/SKILL.md",
		}},
		{Kind: KindSubagent, Order: []string{".gemini/agents/*.md", "~/.gemini/agents/*.md"}},
		{Kind: KindMCPServer, Order: []string{
			geminiSystemSettings, ".gemini/settings.json", "~/.gemini/settings.json", geminiSystemDefaults,
		}},
	},
	SecretFiles: FilePatterns{"oauth_creds.json"},
}
