//go:build e2e && linux

package layouts

import (
	"fmt"
	"path"
	"slices"
)

var codex = Editor{
	Name:    "codex",
	Package: "@openai/codex",
	// By default it lists a skill's name and path alone, and the marker is in the description.
	Flags:    []string{"--disable", "omit_skill_descriptions", "--ephemeral"},
	Seeds:    []uint64{15, 30, 180},
	Generate: generateCodex,
}

const codexSystem = "etc/codex"

// codexLayout is a layout for Codex, with what its settings can refer to.
type codexLayout struct {
	*Layout

	config string // the user's folder

	skills  []string // folders
	servers []string // the names of the user's
}

func generateCodex(l *Layout) {
	c := &codexLayout{Layout: l}
	c.chooseHome()
	c.addUserFiles()
	for _, dir := range slices.Concat(Some(l, 25, "."), folders) {
		c.addProjectInstructions(dir)
		if dir != l.Home {
			c.addProjectFiles(dir)
		}
	}
	if l.Chance(25) {
		c.skills = append(c.skills, addSkills(l, codexSystem+"/skills")...)
		addServers(l, codexSystem+"/config.toml", nil, "mcp_servers")
	}
	for range Pick(l, 0, 1, 2) {
		c.addPlugin()
	}
	c.addInstructionSettings()
	c.addSwitches()
	if l.Chance(10) {
		l.StartInWorktree(Pick(l, "tree", "repo/.trees/tree"))
		c.addProjectInstructions(l.Dir)
		c.addProjectFiles(l.Dir)
	}
}

func (c *codexLayout) userConfig() string { return c.config + "/config.toml" }

// chooseHome decides where the user's files are, and whether the repository is trusted.
func (c *codexLayout) chooseHome() {
	if c.Chance(35) {
		c.PutHomeAboveRepo()
	}
	c.config = path.Join(c.Home, ".codex")
	if c.Chance(25) {
		moved := Pick(c.Layout, path.Join(c.Home, "work/codex"), "elsewhere/codex")
		c.Move(c.config, moved)
		c.Setenv("CODEX_HOME", c.Abs(moved))
		// These stay behind.
		c.Instructions(c.config + "/AGENTS.md")
		c.Skill(c.config + "/skills/left")
		c.config = moved
	}
	level := "trusted"
	if c.Chance(10) {
		level = "untrusted"
	}
	c.Set(c.userConfig(), level, "projects", c.Abs("repo"), "trust_level")
}

func (c *codexLayout) addUserFiles() {
	if c.Chance(70) {
		addInstructions(c.Layout, c.config+"/AGENTS.md")
	}
	c.addOverride(c.config)
	for _, dir := range Some(c.Layout, 50, c.config+"/skills", path.Join(c.Home, ".agents/skills")) {
		c.skills = append(c.skills, addSkills(c.Layout, dir)...)
	}
	c.addSubagents(c.config)
	if c.Chance(60) {
		c.servers = addServers(c.Layout, c.userConfig(), c.pickServerFields(), "mcp_servers")
	}
}

func (c *codexLayout) addProjectInstructions(dir string) {
	file := path.Join(dir, "AGENTS.md")
	switch {
	case c.Chance(35):
	case c.Chance(30):
		c.Long(file, Pick(c.Layout, 5_000, 20_000, 40_000))
	case c.Chance(20):
		c.Instructions(path.Join(dir, "docs/part.md"))
		c.Instructions(file, "@docs/part.md")
	default:
		addInstructions(c.Layout, file)
	}
	if dir != c.Home {
		c.addOverride(dir)
	}
	for _, name := range Some(c.Layout, 30, "CLAUDE.md", "TEAM.md", ".agents.md") {
		c.Instructions(path.Join(dir, name))
	}
}

func (c *codexLayout) addOverride(dir string) {
	file := path.Join(dir, "AGENTS.override.md")
	switch {
	case c.Chance(18):
		c.Instructions(file)
	case c.Chance(6):
		c.Write(file, "")
	}
}

func (c *codexLayout) addProjectFiles(dir string) {
	for _, name := range Some(c.Layout, 30, ".agents/skills", ".codex/skills") {
		c.skills = append(c.skills, addSkills(c.Layout, path.Join(dir, name))...)
	}
	if c.Chance(10) {
		c.Skill(path.Join(dir, ".claude/skills", c.Name("skill")))
	}
	c.addSubagents(path.Join(dir, ".codex"))
	if c.Chance(35) {
		addServers(c.Layout, path.Join(dir, ".codex/config.toml"), c.pickServerFields(), "mcp_servers")
	}
}

func (c *codexLayout) pickServerFields() object {
	return Pick(c.Layout, nil, nil, nil, object{"enabled": false}, object{"env_vars": []object{{"name": "USER", "source": "local"}}})
}

// addSubagents fills the subagents of a .codex folder.
func (c *codexLayout) addSubagents(dir string) {
	if !c.Chance(35) {
		return
	}
	const role = "name = %q\ndescription = \"Use for MARKER\"\n"
	const instructions = "developer_instructions = \"Do the work.\"\n"
	file := path.Join(dir, Pick(c.Layout, "agents", "agents", "agents/team"), c.Name("file")+".toml")
	c.Listed(file, fmt.Sprintf(role, nameOrTwin(c.Layout, "agent"))+instructions)
	if c.Chance(15) {
		c.Listed(path.Join(dir, "agents/bare.toml"), fmt.Sprintf(role, c.Name("agent")))
	}
}

// pickSettings returns one of the files that may hold a setting. Not each is read from every launch folder.
func (c *codexLayout) pickSettings() string {
	return Pick(c.Layout,
		c.userConfig(),
		c.userConfig(),
		"repo/.codex/config.toml",
		"repo/api/.codex/config.toml",
		codexSystem+"/config.toml",
		codexSystem+"/managed_config.toml",
	)
}

// maybeSet puts a setting in one of the files, with a chance.
func (c *codexLayout) maybeSet(percent int, value any, keys ...string) {
	if c.Chance(percent) {
		c.Set(c.pickSettings(), value, keys...)
	}
}

func (c *codexLayout) addInstructionSettings() {
	for range 2 {
		names := Pick(c.Layout, []string{"CLAUDE.md"}, []string{"TEAM.md", ".agents.md"}, []string{".agents.md", "CLAUDE.md"})
		c.maybeSet(35, names, "project_doc_fallback_filenames")
		c.maybeSet(25, Pick(c.Layout, 0, 2_000, 10_000, 65_536, 65_536), "project_doc_max_bytes")
	}
	if c.Chance(10) {
		c.Write("repo/api/go.mod", "module api\n")
		c.Set(c.pickSettings(), Pick(c.Layout, []string{}, []string{"go.mod", ".git"}), "project_root_markers")
	}
	if c.Chance(15) {
		settings := c.pickSettings()
		c.Instructions(path.Join(path.Dir(settings), "base.md"))
		c.Set(settings, "base.md", "model_instructions_file")
	}
	if c.Chance(5) {
		c.Set(c.pickSettings(), c.Marker("the setting developer_instructions"), "developer_instructions")
		c.Excuse(insideSettings)
	}
	if c.Chance(25) {
		c.Instructions(c.config + "/memories/memory_summary.md")
		c.maybeSet(70, true, "features", "memories")
		c.maybeSet(20, false, "memories", "use_memories")
	}
}

// addSwitches turns some skills, servers and features off.
func (c *codexLayout) addSwitches() {
	var rules []object
	for _, dir := range Some(c.Layout, 25, c.skills...) {
		switch {
		case c.Chance(30):
			c.Write(dir+"/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
		case c.Chance(50):
			rules = append(rules, object{"path": c.Abs(dir + "/SKILL.md"), "enabled": false})
		default:
			rules = append(rules, object{"name": path.Base(dir), "enabled": false})
		}
	}
	if rules != nil {
		c.Set(c.pickSettings(), rules, "skills", "config")
	}
	for _, name := range Some(c.Layout, 20, c.servers...) {
		c.Set("repo/.codex/config.toml", false, "mcp_servers", name, "enabled")
	}
	c.maybeSet(5, false, "features", "plugins")
	c.maybeSet(5, false, "features", "multi_agent")
}

// addPlugin leaves what `codex plugin add` does.
func (c *codexLayout) addPlugin() {
	name := c.Name("plugin")
	id := name + "@market"
	versions := path.Join(c.config, "plugins/cache/market", name)
	for _, version := range slices.Concat(Some(c.Layout, 25, "1.9.0"), []string{"1.10.0"}) {
		dir := path.Join(versions, version)
		manifest := path.Join(dir, Pick(c.Layout, ".codex-plugin", ".codex-plugin", ".claude-plugin"), "plugin.json")
		c.Set(manifest, name, "name")
		addSkills(c.Layout, dir+"/skills")
		if c.Chance(25) {
			c.Skill(path.Join(dir, "more", c.Name("skill")))
			c.Set(manifest, "./more", "skills")
		}
		if c.Chance(50) {
			addServers(c.Layout, dir+"/.mcp.json", nil, "mcpServers")
		}
	}
	if c.Chance(80) {
		c.Set(c.userConfig(), c.Chance(85), "plugins", id, "enabled")
	}
	c.maybeSet(25, c.Chance(50), "plugins", id, "enabled")
}
