package editors

// This file finds what Claude Code's plugins bring.

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// claudeManifest is the file in which a plugin describes itself.
const claudeManifest = ".claude-plugin/plugin.json"

// pluginPlaces returns the places of the plugins that are installed and switched on.
func (c *claudeStart) pluginPlaces() []ExtraPlace {
	var places []ExtraPlace
	for _, id := range c.layers.Keys("enabledPlugins") {
		if !c.layers.Last("enabledPlugins", id).IsTrue() {
			continue
		}
		name, marketplace, _ := strings.Cut(id, "@")
		if dir := cmp.Or(c.pluginSource(name, marketplace), c.pluginCopy(id)); path.IsAbs(dir) {
			places = append(places, c.placesInPlugin(dir, name)...)
		}
	}
	return places
}

// pluginSource returns the folder of a plugin whose marketplace is a folder on this machine, or "".
// Such a plugin is read where it is.
func (c *claudeStart) pluginSource(name, marketplace string) string {
	known := c.Read("~/.claude/plugins/known_marketplaces.json", marketplace)
	if known.Get("source", "source").Text() != "directory" {
		return ""
	}
	root := known.Get("installLocation").Text()
	for _, entry := range c.Read(root+"/.claude-plugin/marketplace.json", "plugins").Items() {
		if source := entry.Get("source").Text(); source != "" && entry.Get("name").Text() == name {
			return path.Join(root, source)
		}
	}
	return ""
}

// pluginCopy returns the folder to which a plugin was installed for the user or for this project, or "".
func (c *claudeStart) pluginCopy(id string) string {
	for _, entry := range c.Read("~/.claude/plugins/installed_plugins.json", "plugins", id).Items() {
		project := entry.Get("projectPath").Text()
		if project == "" || project == c.MainCheckout() || slices.Contains(c.Folders(), project) {
			return entry.Get("installPath").Text()
		}
	}
	return ""
}

// placesInPlugin returns the usual places of a plugin, and those that its manifest names.
func (c *claudeStart) placesInPlugin(dir, name string) []ExtraPlace {
	manifest := c.Read(path.Join(dir, claudeManifest))
	prefix := cmp.Or(manifest.Get("name").Text(), name) + ":"
	c.plugins[prefix] = dir

	var places []ExtraPlace
	add := func(kind, pattern string) {
		places = append(places, ExtraPlace{Kind: kind, Dir: dir, Pattern: pattern, Label: claudePlugin, Prefix: prefix})
	}
	// For subagents and commands, the manifest's paths replace the usual one. For the rest they add to it.
	addMarkdown := func(kind, key string) {
		for _, part := range manifestPaths(manifest.Get(key), key) {
			if path.Ext(part) != ".md" {
				part = path.Join(part, "**/*.md")
			}
			add(kind, part)
		}
	}
	addMarkdown(KindSubagent, "agents")
	addMarkdown(KindCommand, "commands")

	add(KindSkill, "skills/*/SKILL.md")
	for _, part := range manifestPaths(manifest.Get("skills")) {
		add(KindSkill, path.Join(part, "SKILL.md"))
		add(KindSkill, path.Join(part, "*/SKILL.md"))
	}

	add(KindMCPConfig, ".mcp.json")
	for _, part := range manifestPaths(manifest.Get("mcpServers")) {
		add(KindMCPConfig, part)
	}
	if len(manifest.Get("mcpServers").Keys()) > 0 {
		add(KindMCPConfig, claudeManifest)
	}
	return places
}

// leavesPlugin reports whether a plugin's file is behind a link that leads out of the plugin.
func (c *claudeStart) leavesPlugin(r Candidate) bool {
	name, _, _ := strings.Cut(r.Name, ":")
	dir := c.plugins[name+":"]
	// The plugin's own folder may be behind a link, so only its name is looked for.
	return r.Place == claudePlugin && !strings.Contains(r.Target, "/"+path.Base(dir)+"/")
}

// losesToPluginCommand reports whether a skill's plugin has a command of its name that the model may call.
// Outside plugins, it is the skill that wins.
func (c *claudeStart) losesToPluginCommand(r Candidate) bool {
	if r.Place != claudePlugin || r.Kind != KindSkill {
		return false
	}
	plugin, name, _ := strings.Cut(r.Name, ":")
	dir := c.plugins[plugin+":"]
	parts := manifestPaths(c.Read(path.Join(dir, claudeManifest)).Get("commands"), "commands")
	return slices.ContainsFunc(parts, func(part string) bool {
		if path.Base(part) != name+".md" {
			part = path.Join(part, name+".md")
		}
		command := c.Text(path.Join(dir, part))
		return command != "" && !strings.Contains(command, "disable-model-invocation: true")
	})
}
