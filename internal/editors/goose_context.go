package editors

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/agentcoord/coord/internal/text/glob"
)

// gooseNamesSetting is both a variable and a key of its config. Its list replaces the names of
// the instruction files.
const gooseNamesSetting = "CONTEXT_FILE_NAMES"

// gooseNamedFiles is the label of the places that [gooseNamesSetting] adds.
const gooseNamedFiles = "goose's " + gooseNamesSetting

var gooseContext = ContextRules{
	Instructions: []Place{
		{".goosehints", Nested},
		{"~/.config/goose/AGENTS.md", 0},
		{"~/.config/goose/.goosehints", 0},
		{"~/.agents/AGENTS.md", 0},
	},
	Skills: []Place{
		{".goose/skills/*/SKILL.md", Nested | LaunchFolderOnly},
		{"~/.config/goose/skills/*/SKILL.md", 0},
		{"~/.config/agents/skills/*/SKILL.md", 0},
		{"~/.agents/plugins/*/skills/*/SKILL.md", 0},
	},
	Subagents: []Place{
		{".agents/agents/*.md", Nested | LaunchFolderOnly | Incidental},
		{".goose/agents/*.md", Nested | LaunchFolderOnly},
		{"~/.agents/agents/*.md", 0},
		{"~/.goose/agents/*.md", 0},
		{"~/.config/goose/agents/*.md", 0},
	},
	MCPConfigs: []Place{
		{"~/.config/goose/config.yaml", 0},
	},
	AlsoReads: []string{
		"AGENTS.md",
		".agents/skills/*/SKILL.md", "~/.agents/skills/*/SKILL.md",
		".claude/skills/*/SKILL.md", "~/.claude/skills/*/SKILL.md",
		".claude/agents/**/*.md", "~/.claude/agents/**/*.md",
	},
	OwnTraits: []Place{
		{".agents/skills/*/SKILL.md", Nested | LaunchFolderOnly},
		{".claude/skills/*/SKILL.md", Nested | LaunchFolderOnly},
		{".claude/agents/**/*.md", Nested | LaunchFolderOnly},
	},

	Moves:     []Move{{Var: xdgConfigHome, From: "~/.config/goose", To: "goose"}},
	Variables: []string{gooseNamesSetting},
	Configure: configureGoose,

	ImportDepth:             3,
	LoadsNestedInstructions: true,
	SkillDepth:              anySkillDepth,
	NameRules: []NameRule{
		{Kind: KindSkill, Order: []string{
			".agents/skills/*/SKILL.md", ".goose/skills/*/SKILL.md", ".claude/skills/*/SKILL.md",
			"~/.agents/skills/*/SKILL.md", "~/.config/goose/skills/*/SKILL.md",
			"~/.claude/skills/*/SKILL.md", "~/.config/agents/skills/*/SKILL.md",
		}},
	},
	SecretFiles: FilePatterns{"secrets.yaml"},
}

func configureGoose(s Settings) Setup {
	names := gooseInstructionNames(s)
	var setup Setup
	for _, name := range names {
		if name != "AGENTS.md" && name != ".goosehints" {
			pattern := glob.Escape(name)
			setup.Places = append(setup.Places,
				ExtraPlace{Kind: KindInstructions, Pattern: pattern, Traits: Nested, Label: gooseNamedFiles},
				ExtraPlace{Kind: KindInstructions, Dir: "~/.config/goose", Pattern: pattern, Label: gooseNamedFiles},
			)
		}
	}
	setup.Skip = func(c Candidate) string {
		hasUsualName := c.Kind == KindInstructions && c.Place != "" && c.Place != gooseNamedFiles
		switch {
		case hasUsualName && !slices.Contains(names, filepath.Base(c.Place)):
			return bySetting(gooseNamesSetting)
		case hasUsualName:
			return skipOtherCase(s, c)
		case c.Kind == KindSkill, c.Kind == KindSubagent:
			return skipWithout(c, "name")
		}
		return ""
	}
	return setup
}

// gooseInstructionNames returns the names of the instruction files. The variable holds them as JSON.
func gooseInstructionNames(s Settings) []string {
	var names []string
	if json.Unmarshal([]byte(s.Getenv(gooseNamesSetting)), &names) == nil {
		return names
	}
	if list := s.Read("~/.config/goose/config.yaml", gooseNamesSetting); len(list.Items()) > 0 {
		return list.Strings()
	}
	return []string{"AGENTS.md", ".goosehints"}
}
