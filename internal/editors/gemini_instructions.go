package editors

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/glob"
)

// geminiMarkersKey is the setting with the names that make their folder the top of a project.
const geminiMarkersKey = "memoryBoundaryMarkers"

// addedNames returns, as globs, the names of the instruction files that count beside GEMINI.md.
func (g *geminiStart) addedNames() []string {
	var names []string
	for _, name := range g.layers.Last("context", "fileName").Strings() {
		if len(names) > MaxPlaces {
			break // The scan leaves out the rest, and says so.
		}
		name = filepath.Clean(strings.TrimSpace(name))
		if name != "." && name != "GEMINI.md" {
			names = append(names, glob.Escape(name))
		}
	}
	return names
}

func (g *geminiStart) addInstructions() {
	g.setup.DeepImports = g.layers.Last("context", "importFormat").Text() == "flat"
	if slices.Contains(g.layers.Keys("context"), geminiMarkersKey) {
		// A start in a folder with a marker or with instructions can then differ from one above it.
		signs := slices.Concat(g.layers.Joined("context", geminiMarkersKey), g.layers.Joined("context", "fileName"))
		for _, name := range append(signs, "GEMINI.md") {
			g.setup.OtherFolders = append(g.setup.OtherFolders, g.FoldersWith(name)...)
		}
	}

	for _, name := range g.addedNames() {
		g.add(ExtraPlace{Kind: KindInstructions, Pattern: name, Traits: Nested, Label: geminiNamedFiles})
		g.add(geminiHomePlace("~/.gemini", name, geminiNamedFiles))
	}
	names := append(g.addedNames(), "GEMINI.md")
	for _, dir := range g.layers.Joined("context", "includeDirectories") {
		if len(g.setup.Places) > MaxPlaces {
			break
		}
		if !isFromRootOrHome(dir) {
			dir = filepath.Join(g.LaunchDir(), dir)
		}
		for _, name := range names {
			g.add(ExtraPlace{Kind: KindInstructions, Pattern: glob.Escape(dir) + "/" + name, Label: geminiIncluded})
		}
	}
}

// addMemory adds what Gemini CLI has noted for the launch folder, outside the repository.
func (g *geminiStart) addMemory() {
	projects := g.Read("~/.gemini/projects.json", "projects")
	g.setup.OtherFolders = append(g.setup.OtherFolders, projects.Keys()...)

	slug := projects.Get(g.LaunchDir()).Text()
	if !filepath.IsLocal(slug) {
		return
	}
	dir := "~/.gemini/tmp/" + slug + "/memory"
	names := []string{"MEMORY.md"}
	if !g.Exists(dir + "/MEMORY.md") {
		names = append(g.addedNames(), "GEMINI.md")
	}
	for _, name := range names {
		place := geminiHomePlace(dir, name, geminiMemory)
		place.Traits = Memory
		g.add(place)
	}
}

// geminiHomePlace returns the place of a name in one of the user's folders. A repository can choose
// the name, and only a Markdown file right in that folder is surely meant as instructions.
func geminiHomePlace(dir, name, label string) ExtraPlace {
	if filepath.IsAbs(name) || filepath.Ext(name) == ".md" && !strings.Contains(name, "/") {
		return ExtraPlace{Kind: KindInstructions, Dir: dir, Pattern: name, Label: label}
	}
	// The scan checks whose settings name a pattern that starts outside the checkout.
	return ExtraPlace{Kind: KindInstructions, Pattern: glob.Escape(dir) + "/" + name, Label: label}
}

func (g *geminiStart) skipInstructions(c Candidate) string {
	if c.Importer != "" {
		dir := filepath.Dir(c.FirstImporter)
		if boundary := cmp.Or(g.projectTop(dir), dir); !isAtOrBelow(c.Target, g.Target(boundary)) {
			return "follows no import that leaves the importer's project or folder"
		}
		return ""
	}
	if c.Folder == "" || !g.layers.Last("context", geminiMarkersKey).IsSet() {
		return ""
	}
	top := cmp.Or(g.projectTop(g.LaunchDir()), g.LaunchDir())
	if folder := filepath.Join(g.Checkout(), c.Folder); folder != top && isAtOrBelow(top, folder) {
		return bySetting("context." + geminiMarkersKey)
	}
	return ""
}

// projectTop returns the nearest folder at or above dir that holds a marker, or "".
func (g *geminiStart) projectTop(dir string) string {
	markers := []string{".git"}
	if setting := g.layers.Last("context", geminiMarkersKey); setting.IsSet() {
		markers = setting.Strings()
	}
	for ; dir != "/"; dir = filepath.Dir(dir) {
		holds := func(marker string) bool {
			isCheckout := marker == ".git" && dir == g.Checkout() // An exported commit has no .git.
			return isCheckout || g.Exists(filepath.Join(dir, marker))
		}
		if slices.ContainsFunc(markers, holds) {
			return dir
		}
	}
	return ""
}

// isAtOrBelow reports whether a path is dir or lies below it.
func isAtOrBelow(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }
