package editors

// This file says what Codex's settings change in the context that it loads.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/glob"
)

const codexSystemDir = "/etc/codex"

// codexStart is one start of Codex.
type codexStart struct {
	Settings

	// files are its settings files, and layers what they hold.
	files  []string
	layers Layers
	// user is the user's own.
	user Value
	// root is the folder above which it reads nothing of the project.
	root string
	// isDistrusted says that the user has marked the project as not trusted.
	isDistrusted bool
}

func configureCodex(s Settings) Setup {
	c := newCodexStart(s)
	return Setup{
		Places:            slices.Concat(codexOtherPlaces(), c.fallbackPlaces(), c.basePlaces(), c.memoryPlaces(), c.pluginPlaces()),
		Skip:              c.skip,
		Unlisted:          c.isUnlisted,
		InstructionBudget: c.budget(),
		OtherFolders:      c.markedFolders(),
	}
}

func newCodexStart(s Settings) *codexStart {
	const managed = codexSystemDir + "/managed_config.toml"
	c := &codexStart{Settings: s, files: []string{codexSystemDir + "/config.toml", codexUserConfig}}
	c.layers = ReadLayers(s, c.files...)
	c.user = s.Read(codexUserConfig)
	c.root = c.findRoot()

	trust := func(dir string) string { return c.layers.Last("projects", dir, "trust_level").Text() }
	c.isDistrusted = cmp.Or(trust(s.LaunchDir()), trust(c.root), trust(s.MainCheckout())) == "untrusted"
	for _, dir := range s.Folders() {
		if !c.isDistrusted && len(dir) >= len(c.root) {
			c.files = append(c.files, path.Join(dir, ".codex/config.toml"))
		}
	}
	c.files = append(c.files, managed)
	c.layers = ReadLayers(s, c.files...)
	return c
}

// rootMarkers returns the names of which one marks a project's root. A project has no say in them.
func (c *codexStart) rootMarkers() []string {
	own := ReadLayers(c, codexSystemDir+"/config.toml", codexUserConfig, codexSystemDir+"/managed_config.toml")
	if markers := own.Last("project_root_markers"); markers.IsSet() {
		return markers.Strings()
	}
	return []string{".git"}
}

// findRoot returns the nearest folder that has a marker, or else the launch folder.
func (c *codexStart) findRoot() string {
	markers := c.rootMarkers()
	for _, dir := range slices.Backward(c.Folders()) {
		for _, marker := range markers {
			if marker == ".git" && dir == c.Checkout() || marker != ".git" && c.Exists(path.Join(dir, marker)) {
				return dir
			}
		}
	}
	return c.LaunchDir()
}

// markedFolders returns the folders that can be the root of a start, beside that of the checkout.
func (c *codexStart) markedFolders() []string {
	markers := c.rootMarkers()
	if !slices.Contains(markers, ".git") {
		markers = append(markers, "AGENTS.md", "AGENTS.override.md")
	}
	var folders []string
	for _, marker := range markers {
		if marker != ".git" {
			folders = append(folders, c.FoldersWith(marker)...)
		}
	}
	return folders
}

func (c *codexStart) budget() int64 {
	bytes, isSet := c.layers.Last("project_doc_max_bytes").Int()
	if isSet && bytes == 0 {
		return -1
	}
	return bytes
}

// codexOtherPlaces returns those of an administrator.
func codexOtherPlaces() []ExtraPlace {
	return []ExtraPlace{
		{Kind: KindSkill, Dir: codexSystemDir, Pattern: "skills/**/SKILL.md", Label: codexSystem},
		{Kind: KindSubagent, Dir: codexSystemDir, Pattern: "agents/**/*.toml", Label: codexSystem},
		{Kind: KindMCPConfig, Dir: codexSystemDir, Pattern: "config.toml", Label: codexSystem},
		{Kind: KindMCPConfig, Dir: codexSystemDir, Pattern: "managed_config.toml", Label: codexManaged},
	}
}

// fallbackPlaces returns those of the files that stand in for AGENTS.md. A folder gives the first that it has.
func (c *codexStart) fallbackPlaces() []ExtraPlace {
	var places []ExtraPlace
	before := []string{"AGENTS.override.md", "AGENTS.md"}
	for _, name := range c.layers.Last("project_doc_fallback_filenames").Strings() {
		if len(places) > MaxPlaces {
			break
		}
		if name = strings.TrimSpace(name); name == "" || slices.Contains(before, name) {
			continue
		}
		place := ExtraPlace{Kind: KindInstructions, Pattern: glob.Escape(name), Traits: Nested, Label: name}
		place.HiddenBy = slices.Clip(before)
		places = append(places, place)
		before = append(before, name)
	}
	return places
}

// basePlaces returns that of the file which replaces its built-in instructions.
func (c *codexStart) basePlaces() []ExtraPlace {
	for i, layer := range slices.Backward(c.layers) {
		if file := layer.Get("model_instructions_file").Text(); file != "" {
			return []ExtraPlace{{Kind: KindInstructions, Dir: path.Dir(c.files[i]), Pattern: glob.Escape(file), Label: codexBase}}
		}
	}
	return nil
}

// memoryPlaces returns that of the summary of its notes, if it is to use them.
func (c *codexStart) memoryPlaces() []ExtraPlace {
	if !c.layers.Last("features", "memories").IsTrue() || c.layers.Last("memories", "use_memories").IsFalse() {
		return nil
	}
	return []ExtraPlace{{Kind: KindInstructions, Dir: "~/.codex/memories", Pattern: "memory_summary.md", Traits: Memory, Label: "its memory"}}
}
