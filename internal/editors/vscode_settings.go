package editors

import (
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/text/glob"
)

// vscodeLocations are the settings that switch folders of one kind on or off.
var vscodeLocations = []struct {
	setting string
	kind    string
	files   string // a glob within such a folder
	traits  Traits
}{
	{"chat.instructionsFilesLocations", KindInstructions, "**/*.instructions.md", Rule | OptIn},
	{"chat.agentSkillsLocations", KindSkill, "*/SKILL.md", 0},
	{"chat.agentFilesLocations", KindSubagent, "*.md", 0},
	{"chat.promptFilesLocations", KindCommand, "*.prompt.md", 0},
}

func configureVSCode(s Settings) Setup {
	layers := ReadLayers(s,
		"~/.config/Code/User/settings.json",
		"~/Library/Application Support/Code/User/settings.json",
		filepath.Join(s.LaunchDir(), ".vscode/settings.json"),
	)
	setup := Setup{Skip: func(c Candidate) string { return vscodeSkip(layers, c) }}
	if layers.Last("chat.useNestedAgentsMdFiles").IsTrue() {
		setup.Places = append(setup.Places, ExtraPlace{Kind: KindInstructions, Pattern: "AGENTS.md", Traits: Nested})
	}
	if layers.Last("chat.useCustomizationsInParentRepositories").IsTrue() {
		setup.Places = append(setup.Places, vscodeParentPlaces()...)
	}
	setup.Places = append(setup.Places, vscodeNamedPlaces(layers)...)
	return setup
}

// vscodeParentPlaces returns the places that a setting makes count above the open folder too.
func vscodeParentPlaces() []ExtraPlace {
	var places []ExtraPlace
	add := func(kind string, traits Traits, patterns ...string) {
		for _, pattern := range patterns {
			places = append(places, ExtraPlace{Kind: kind, Pattern: pattern, Traits: traits | Nested | Upward})
		}
	}
	add(KindInstructions, 0, ".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
	add(KindInstructions, Rule|OptIn, ".github/instructions/**/*.instructions.md")
	add(KindInstructions, Rule, ".claude/rules/**/*.md")
	add(KindSkill, 0, ".github/skills/*/SKILL.md", ".agents/skills/*/SKILL.md", ".claude/skills/*/SKILL.md")
	add(KindSubagent, 0, ".github/agents/*.agent.md", ".claude/agents/*.md")
	add(KindCommand, 0, ".github/prompts/*.prompt.md")
	return places
}

// vscodeNamedPlaces returns the folders that the [vscodeLocations] switch on.
func vscodeNamedPlaces(layers Layers) []ExtraPlace {
	var places []ExtraPlace
	for _, list := range vscodeLocations {
		for _, dir := range layers.Keys(list.setting) {
			if !layers.Last(list.setting, dir).IsTrue() {
				continue
			}
			place := ExtraPlace{Kind: list.kind, Pattern: glob.Escape(dir) + "/" + list.files, Traits: list.traits}
			if !isFromRootOrHome(dir) {
				place.Traits |= Nested | LaunchFolderOnly
			}
			places = append(places, place)
		}
	}
	return places
}

func vscodeSkip(layers Layers, c Candidate) string {
	if setting := vscodeSwitchFor(c); setting != "" && layers.Last(setting).IsFalse() {
		return bySetting(setting)
	}
	dir, _, _ := strings.Cut(c.Place, "/*")
	for _, list := range vscodeLocations {
		if list.kind == c.Kind && layers.Last(list.setting, dir).IsFalse() {
			return bySetting(list.setting)
		}
	}
	return ""
}

// vscodeSwitchFor returns the setting that can switch a resource off with all of its sort, or "".
func vscodeSwitchFor(c Candidate) string {
	if c.Kind == KindSkill {
		return "chat.useAgentSkills"
	}
	switch filepath.Base(c.Place) {
	case "AGENTS.md":
		return "chat.useAgentsMdFile"
	case "CLAUDE.md", "CLAUDE.local.md":
		return "chat.useClaudeMdFile"
	case "copilot-instructions.md":
		return "github.copilot.chat.codeGeneration.useInstructionFiles"
	}
	return ""
}
