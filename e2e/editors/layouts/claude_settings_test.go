//go:build e2e && linux

package layouts

import (
	"path"
	"slices"
)

// pickSettings returns one of the files that may hold a setting. Not each is read from every launch folder.
func (c *claudeLayout) pickSettings() string {
	return Pick(c.Layout,
		c.config+"/settings.json",
		c.config+"/settings.json",
		c.Dir+"/.claude/settings.json",
		c.Dir+"/.claude/settings.local.json",
		"repo/.claude/settings.json",
		"repo/.claude/settings.local.json",
		claudeManaged+"/managed-settings.json",
		claudeManaged+"/managed-settings.d/team.json",
	)
}

// maybeSet puts a setting in one of the files, with a chance.
func (c *claudeLayout) maybeSet(percent int, value any, keys ...string) {
	if c.Chance(percent) {
		c.Set(c.pickSettings(), value, keys...)
	}
}

func (c *claudeLayout) addSettings() {
	c.addInstructionSettings()
	c.addMemorySettings()
	c.addServerSettings()
	for _, name := range Some(c.Layout, 15, c.skills...) {
		c.Set(c.pickSettings(), Pick(c.Layout, "off", "user-invocable-only", "on"), "skillOverrides", name)
	}
	for _, name := range Some(c.Layout, 12, c.subagents...) {
		c.Set(c.pickSettings(), []string{"Agent(" + name + ")"}, "permissions", "deny")
	}
	c.maybeSet(8, Pick[any](c.Layout, true, []string{"skills"}, []string{"agents", "mcp"}), "strictPluginOnlyCustomization")
	if c.Chance(20) {
		for _, name := range []string{"terse", "warm"} {
			c.Rule(path.Join(Pick(c.Layout, c.config, "repo/.claude"), "output-styles", name+".md"), "name: "+name)
		}
		c.Set(c.pickSettings(), "terse", "outputStyle")
	}
}

func (c *claudeLayout) addInstructionSettings() {
	for range 2 {
		pattern := Pick(c.Layout,
			"**/CLAUDE.md", "**/api/CLAUDE.md", "**/AGENTS.md", "**/.claude/rules/**", "**/{style,CLAUDE.local}.md",
			"**/docs/*", "**/shared/**", "CLAUDE.md", c.Abs("repo/CLAUDE.md"), c.Abs("repo")+"/**")
		c.maybeSet(25, []string{pattern}, "claudeMdExcludes")
	}
	mode := Pick(c.Layout, "claude-md-and-agents-md", "claude-md-and-agents-md", "claude-md", "managed-only")
	plugin := Pick(c.Layout, "agents-md@builtin", "cc-plugin-agents-md@builtin")
	c.maybeSet(25, mode, "pluginConfigs", plugin, "options", "instructionFiles")
	if c.Chance(25) {
		c.Set(c.state, true, "projects", c.Abs("repo"), "hasClaudeMdExternalIncludesApproved")
	}
	if c.Chance(4) {
		c.Setenv("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1")
	}
}

func (c *claudeLayout) addMemorySettings() {
	c.maybeSet(15, false, "autoMemoryEnabled")
	if c.Chance(15) {
		c.Instructions(path.Join(c.Home, "notes/MEMORY.md"))
		settings := c.pickSettings()
		c.Set(settings, "~/notes", "autoMemoryDirectory")
		if isInRepo(settings) {
			c.Excuse(leavesCheckout)
		}
	}
	if c.Chance(6) {
		c.Setenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY", Pick(c.Layout, "1", "0"))
		return
	}
	c.maybeSet(6, "1", "env", "CLAUDE_CODE_DISABLE_AUTO_MEMORY")
}

func (c *claudeLayout) addServerSettings() {
	if len(c.servers) == 0 {
		return
	}
	one := func() string { return Pick(c.Layout, c.servers...) }
	c.maybeSet(40, []string{one(), one()}, "disabledMcpjsonServers")
	c.maybeSet(15, []object{{"serverName": one()}}, "deniedMcpServers")
	c.maybeSet(10, []object{{"serverName": one()}, {"serverName": one()}}, "allowedMcpServers")
	for _, key := range Some(c.Layout, 20, "disabledMcpServers", "disabledMcpjsonServers") {
		c.Set(c.state, []string{one(), one()}, "projects", c.Abs("repo"), key)
	}
}

// addPlugin leaves what `claude plugin install` does, from a marketplace on GitHub or in a folder.
func (c *claudeLayout) addPlugin() {
	name := c.Name("plugin")
	market := c.Name("market")
	id := name + "@" + market
	installed := path.Join(c.config, "plugins/cache", market, name, "1.0.0")
	c.fillPlugin(installed, name)
	if c.Chance(25) {
		c.Skill(path.Join(path.Dir(installed), "0.9.0/skills/old"))
	}

	location := path.Join(c.config, "plugins/marketplaces", market)
	source := object{"source": "github", "repo": "example/" + market}
	if c.Chance(30) {
		location = path.Join(c.Home, "src", market)
		source = object{"source": "directory", "path": c.Abs(location)}
	}
	c.fillPlugin(path.Join(location, name), name)
	catalog := location + "/.claude-plugin/marketplace.json"
	c.Set(catalog, market, "name")
	c.Set(catalog, object{"name": "Pat"}, "owner")
	c.Set(catalog, []object{{"name": name, "source": "./" + name}}, "plugins")

	const when = "2026-01-01T00:00:00.000Z"
	known := object{"source": source, "installLocation": c.Abs(location), "lastUpdated": when}
	c.Set(c.config+"/plugins/known_marketplaces.json", known, market)
	entry := object{"scope": "user", "installPath": c.Abs(installed), "version": "1.0.0", "installedAt": when, "lastUpdated": when}
	c.Set(c.config+"/plugins/installed_plugins.json", 2, "version")
	c.Set(c.config+"/plugins/installed_plugins.json", []object{entry}, "plugins", id)

	if c.Chance(75) {
		c.Set(c.config+"/settings.json", true, "enabledPlugins", id)
	}
	c.maybeSet(35, c.Chance(50), "enabledPlugins", id)
}

// fillPlugin makes a plugin's files, some at the usual paths and some at those that its manifest gives.
func (c *claudeLayout) fillPlugin(dir, name string) {
	manifest := dir + "/.claude-plugin/plugin.json"
	c.Set(manifest, name, "name")
	c.addExtensions(dir, 55)
	if c.Chance(15) {
		c.Instructions(dir + "/CLAUDE.md")
	}
	if c.Chance(40) {
		addServers(c.Layout, dir+"/.mcp.json", nil, "mcpServers")
	}
	custom := Some(c.Layout, 15, "skills", "agents", "commands", "mcpServers")
	if slices.Contains(custom, "skills") {
		c.Skill(path.Join(dir, "more", c.Name("skill")))
		c.Set(manifest, "./more", "skills")
	}
	if slices.Contains(custom, "agents") {
		c.Described(dir+"/crew/helper.md", c.Name("agent"))
		c.Set(manifest, []string{"./crew/helper.md"}, "agents")
	}
	if slices.Contains(custom, "commands") {
		c.Described(dir+"/verbs/ship.md", "ship")
		c.Set(manifest, []string{"./verbs"}, "commands")
	}
	if slices.Contains(custom, "mcpServers") {
		addServers(c.Layout, manifest, nil, "mcpServers")
	}
}
