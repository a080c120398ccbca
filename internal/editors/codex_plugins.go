package editors

// This file finds what Codex's plugins bring.

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// pluginPlaces returns the places of the plugins that are installed and switched on.
func (c *codexStart) pluginPlaces() []ExtraPlace {
	if c.layers.Last("features", "plugins").IsFalse() {
		return nil
	}
	var places []ExtraPlace
	for _, id := range c.layers.Keys("plugins") {
		name, marketplace, _ := strings.Cut(id, "@")
		// A project can name a plugin, and the name must not lead out of the cache.
		if c.layers.Last("plugins", id, "enabled").IsFalse() || !filepath.IsLocal(name) || !filepath.IsLocal(marketplace) {
			continue
		}
		dir := path.Join("~/.codex/plugins/cache", marketplace, name)
		if versions := c.List(dir); len(versions) > 0 {
			places = append(places, c.placesInPlugin(path.Join(dir, codexActiveVersion(versions)), name)...)
		}
	}
	return places
}

// codexActiveVersion returns the one of a plugin's copies that is used.
func codexActiveVersion(versions []string) string {
	if slices.Contains(versions, "local") {
		return "local"
	}
	return slices.MaxFunc(versions, func(a, b string) int {
		return cmp.Or(semver.Compare("v"+a, "v"+b), cmp.Compare(a, b))
	})
}

// placesInPlugin returns those that a plugin's manifest names, or else the usual ones.
func (c *codexStart) placesInPlugin(dir, name string) []ExtraPlace {
	manifest := ReadLayers(c, dir+"/.claude-plugin/plugin.json", dir+"/.codex-plugin/plugin.json").Last()
	if !manifest.IsSet() {
		return nil
	}
	var places []ExtraPlace
	for _, part := range manifestPaths(manifest.Get("skills"), "skills") {
		pattern := path.Join(part, "**/SKILL.md")
		places = append(places, ExtraPlace{Kind: KindSkill, Dir: dir, Pattern: pattern, Label: codexPlugin, Prefix: name + ":"})
	}
	for _, part := range manifestPaths(manifest.Get("mcpServers"), ".mcp.json") {
		places = append(places, ExtraPlace{Kind: KindMCPConfig, Dir: dir, Pattern: part, Label: codexPlugin})
	}
	return places
}
