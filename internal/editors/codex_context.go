package editors

// The labels of the places that Codex's settings lead to.
const (
	codexSystem  = "an administrator's files"
	codexManaged = "an administrator's managed_config.toml"
	codexPlugin  = "a plugin"
	codexBase    = "model_instructions_file"
)

const codexUserConfig = "~/.codex/config.toml"

var codexContext = ContextRules{
	Instructions: []Place{
		{"AGENTS.md", Nested},
		{"AGENTS.override.md", Nested},
		{"~/.codex/AGENTS.md", 0},
		{"~/.codex/AGENTS.override.md", 0},
	},
	Skills: []Place{
		{".codex/skills/*/SKILL.md", Nested},
		{"~/.codex/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".codex/agents/*.toml", Nested},
		{".codex/agents/**/*.toml", Nested},
		{"~/.codex/agents/*.toml", 0},
		{"~/.codex/agents/**/*.toml", 0},
	},
	MCPConfigs: []Place{
		{".codex/config.toml", Nested | Upward},
		{codexUserConfig, 0},
	},
	AlsoReads: []string{".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md"},

	Moves:         []Move{{Var: "CODEX_HOME", From: "~/.codex"}},
	SettingsFiles: []string{".codex/config.toml"},
	Configure:     configureCodex,

	SkillDepth: 5,
	NameRules: []NameRule{
		{Kind: KindSubagent, FolderFirst: true, Order: []string{
			".codex/agents/*.toml", ".codex/agents/**/*.toml", "~/.codex/agents/*.toml", "~/.codex/agents/**/*.toml",
		}},
		{Kind: KindMCPServer, Order: []string{codexManaged, ".codex/config.toml", codexUserConfig, codexSystem, codexPlugin}},
	},
	InstructionBudget: 32 << 10,
	Shadows: []Shadow{
		{Winner: "AGENTS.override.md", Loser: "AGENTS.md", SameFolder: true},
		{Winner: "~/.codex/AGENTS.override.md", Loser: "~/.codex/AGENTS.md"},
	},
	ListsToolsOnce: true,
	SecretFiles:    FilePatterns{"auth.json"},
}
