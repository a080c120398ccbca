package editors

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/glob"
)

// These variables add to opencode's places, or switch some off.
const (
	opencodeConfigVar           = "OPENCODE_CONFIG"
	opencodeConfigDirVar        = "OPENCODE_CONFIG_DIR"
	opencodeNoProjectVar        = "OPENCODE_DISABLE_PROJECT_CONFIG"
	opencodeNoExternalSkillsVar = "OPENCODE_DISABLE_EXTERNAL_SKILLS"
	opencodeNoClaudeVar         = "OPENCODE_DISABLE_CLAUDE_CODE"
	opencodeNoClaudePromptVar   = "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT"
	opencodeNoClaudeSkillsVar   = "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS"
)

// These are the labels of the places that depend on opencode's settings.
const (
	opencodeInstructions = "opencode's instructions"
	opencodeSkillPaths   = "opencode's skills.paths"
	opencodeManaged      = "opencode's managed settings"
)

const (
	opencodeGlobalDir = "~/.config/opencode"
	// opencodeGlobalConfigs is how many configs that folder can hold.
	opencodeGlobalConfigs = 3
)

// opencodeStart is one start of opencode.
type opencodeStart struct {
	Settings

	// dirs hold its skills, subagents and commands, and configs hold its settings. The paths are
	// absolute, and each overrides those before it.
	dirs, configs []string
	layers        Layers // those of the configs
	places        []ExtraPlace
	permissions   map[string][]opencodePermission // by tool, once they are needed
}

func configureOpencode(s Settings) Setup {
	o := &opencodeStart{Settings: s, permissions: map[string][]opencodePermission{}}
	o.findConfigs()
	o.layers = ReadLayers(s, o.configs...)

	o.addConfigDir()
	o.addNamedPaths()
	return Setup{Places: o.places, Skip: o.skip, Unlisted: o.isPrimaryAgent, SwitchedOn: o.enabledServers()}
}

func (o *opencodeStart) add(place ExtraPlace) { o.places = append(o.places, place) }

// isOn reports whether a variable that switches something off is set.
func (o *opencodeStart) isOn(variable string) bool {
	value := strings.ToLower(o.Getenv(variable))
	return value == "1" || value == "true"
}

// findConfigs sets dirs and configs. A nearer opencode.json overrides one further up, but with
// the .opencode folders it is the other way round.
func (o *opencodeStart) findConfigs() {
	addConfigsIn := func(dir string) {
		o.configs = append(o.configs, filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
	}
	var folders []string
	if !o.isOn(opencodeNoProjectVar) {
		folders = o.Folders()
	}

	o.dirs = []string{o.Abs(opencodeGlobalDir)}
	for _, folder := range slices.Backward(folders) {
		o.dirs = append(o.dirs, filepath.Join(folder, ".opencode"))
	}
	o.dirs = append(o.dirs, o.Abs("~/.opencode"))
	if dir := o.Getenv(opencodeConfigDirVar); dir != "" {
		o.dirs = append(o.dirs, o.Abs(dir))
	}

	o.configs = []string{filepath.Join(o.dirs[0], "config.json")}
	addConfigsIn(o.dirs[0])
	if file := o.Getenv(opencodeConfigVar); file != "" {
		o.configs = append(o.configs, o.Abs(file))
		o.add(filePlace(KindMCPConfig, o.Abs(file), opencodeConfigVar))
	}
	managed := opencodeManagedDir()
	for _, dir := range slices.Concat(folders, o.dirs[1:], []string{managed}) {
		addConfigsIn(dir)
	}
	o.add(ExtraPlace{Kind: KindMCPConfig, Dir: managed, Pattern: "opencode.{json,jsonc}", Label: opencodeManaged})
}

func opencodeManagedDir() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/opencode"
	}
	return "/etc/opencode"
}

// addConfigDir adds the folder that a variable names. It counts beside the usual one, but for AGENTS.md.
func (o *opencodeStart) addConfigDir() {
	dir := o.Getenv(opencodeConfigDirVar)
	if dir == "" {
		return
	}
	add := func(kind, pattern string) {
		o.add(ExtraPlace{Kind: kind, Dir: dir, Pattern: pattern, Label: opencodeConfigDirVar})
	}
	add(KindInstructions, "AGENTS.md")
	add(KindSkill, "{skill,skills}/**/SKILL.md")
	add(KindSubagent, "{agent,agents}/**/*.md")
	add(KindCommand, "{command,commands}/**/*.md")
	add(KindMCPConfig, "opencode.{json,jsonc}")
}

// addNamedPaths adds the instructions and the folders of skills that the configs name.
func (o *opencodeStart) addNamedPaths() {
	// The lists add up, but for those in the global folder, of which the last replaces the others.
	global := o.layers[:opencodeGlobalConfigs].Last("instructions").Strings()
	for _, pattern := range slices.Concat(global, o.layers[opencodeGlobalConfigs:].Joined("instructions")) {
		place := ExtraPlace{Kind: KindInstructions, Pattern: pattern, Label: opencodeInstructions}
		switch dir, name := filepath.Split(pattern); {
		case isURL(pattern):
			continue
		case isFromRootOrHome(pattern): // Only its last name can be a glob.
			place.Pattern = glob.Escape(dir) + name
		case o.isOn(opencodeNoProjectVar):
			place.Dir = cmp.Or(o.Getenv(opencodeConfigDirVar), opencodeGlobalDir)
		default: // It is tried in each folder from the launch folder up.
			place.Traits = Nested | Upward
			place.IsExpected = true
		}
		o.add(place)
	}

	for _, dir := range o.skillPaths() {
		place := ExtraPlace{Kind: KindSkill, Pattern: glob.Escape(dir) + "/**/SKILL.md", Label: opencodeSkillPaths}
		if !isFromRootOrHome(dir) {
			place.Traits = Nested | LaunchFolderOnly
		}
		o.add(place)
	}
}

// skillPaths returns the folders in skills.paths, or in the plain list that may stand for it.
func (o *opencodeStart) skillPaths() []string {
	for _, layer := range slices.Backward(o.layers) {
		if paths := layer.Get("skills", "paths"); paths.IsSet() {
			return paths.Strings()
		}
		if list := layer.Get("skills").Strings(); len(list) > 0 {
			return slices.DeleteFunc(list, isURL)
		}
	}
	return nil
}

func isURL(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}
