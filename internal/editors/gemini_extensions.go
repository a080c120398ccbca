package editors

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/glob"
)

const (
	geminiExtensionsDir = "~/.gemini/extensions"
	// geminiManifest describes an extension, and lists its servers.
	geminiManifest = "gemini-extension.json"
)

// addExtensions adds the places of each extension that is switched on in the launch folder.
func (g *geminiStart) addExtensions() {
	for _, entry := range g.List(geminiExtensionsDir) {
		dir := geminiExtensionsDir + "/" + entry
		if record := g.Read(dir + "/.gemini-extension-install.json"); record.Get("type").Text() == "link" {
			dir = record.Get("source").Text()
		}
		manifest := g.Read(dir + "/" + geminiManifest)
		name := manifest.Get("name").Text()
		if dir != "" && name != "" && manifest.Get("version").IsSet() && g.isEnabled(name) {
			g.addExtension(dir, manifest)
		}
	}
}

func (g *geminiStart) addExtension(dir string, manifest Value) {
	g.extensions = append(g.extensions, g.Abs(dir))
	add := func(kind, pattern string) {
		g.add(ExtraPlace{Kind: kind, Dir: dir, Pattern: pattern, Label: geminiExtension})
	}
	names := []string{"GEMINI.md"}
	if named := manifest.Get("contextFileName"); named.IsSet() {
		names = named.Strings()
	}
	for _, name := range names {
		if filepath.IsLocal(name) {
			add(KindInstructions, glob.Escape(filepath.Clean(name)))
		}
	}
	add(KindSkill, "skills/*/SKILL.md")
	add(KindSubagent, "agents/*.md")
	add(KindCommand, "commands/**/*.toml")
	add(KindMCPConfig, geminiManifest)
}

// isInLaterExtension reports whether an extension's skill is replaced by that of one after it.
func (g *geminiStart) isInLaterExtension(skill Candidate) bool {
	own := slices.IndexFunc(g.extensions, func(dir string) bool { return isAtOrBelow(skill.Path, dir) })
	hasSkill := func(dir string) bool { return g.Exists(filepath.Join(dir, "skills", skill.Name, "SKILL.md")) }
	return skill.Place == geminiExtension && slices.ContainsFunc(g.extensions[own+1:], hasSkill)
}

// isEnabled applies an extension's overrides, of which the last that fits the launch folder decides.
// Each is a folder, with "*" after it to cover those below, and "!" before it to switch off.
func (g *geminiStart) isEnabled(extension string) bool {
	overrides := g.Read(geminiExtensionsDir+"/extension-enablement.json", extension, "overrides").Strings()
	enabled := true
	for _, override := range overrides {
		pattern, disables := strings.CutPrefix(override, "!")
		if matchesWildcard(pattern, g.LaunchDir()+"/") {
			enabled = !disables
		}
		g.setup.OtherFolders = append(g.setup.OtherFolders, filepath.Clean(strings.TrimSuffix(pattern, "*")))
	}
	return enabled
}
