package editors

var geminiContext = ContextRules{
	Instructions: []Place{
		{"GEMINI.md", Nested},
		{"~/.gemini/GEMINI.md", 0},
	},
	Skills: []Place{
		{".gemini/skills/*/SKILL.md", Nested},
		{"~/.gemini/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".gemini/agents/*.md", LaunchFolderOnly},
		{"~/.gemini/agents/*.md", 0},
	},
	Commands: []Place{
		{".gemini/commands/**/*.toml", LaunchFolderOnly},
		{"~/.gemini/commands/**/*.toml", 0},
	},
	MCPConfigs: []Place{
		{".gemini/settings.json", LaunchFolderOnly},
		{"~/.gemini/settings.json", 0},
	},
	AlsoReads: []string{".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md"},

	ImportDepth:             5,
	LoadsNestedInstructions: true,
	LaunchFolderSkillsOnly:  true,
	SecretFiles:             FilePatterns{"oauth_creds.json"},
}
