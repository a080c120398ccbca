//go:build e2e && linux

package layouts

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var claude = Editor{
	Name:     "claude",
	Package:  "@anthropic-ai/claude-code",
	Seeds:    []uint64{14, 65, 164},
	Generate: generateClaude,
}

const claudeManaged = "etc/claude-code"

// claudeLayout is a layout for Claude Code, with what its settings can refer to.
type claudeLayout struct {
	*Layout

	config string // the user's folder
	state  string // the user's .claude.json

	skills, subagents, servers []string // names
}

func generateClaude(l *Layout) {
	c := &claudeLayout{Layout: l}
	c.chooseHome()
	c.addUserFiles()
	hasOwnFiles := l.Chance(65)
	for _, dir := range slices.Concat(Some(l, 30, "."), folders) {
		if dir != l.Home {
			c.addProjectInstructions(dir, hasOwnFiles)
			c.addExtensions(path.Join(dir, ".claude"), 45)
		}
		if l.Chance(40) {
			c.servers = append(c.servers, addServers(l, path.Join(dir, ".mcp.json"), nil, "mcpServers")...)
		}
	}
	if l.Chance(30) {
		c.addManagedFiles()
	}
	for range Pick(l, 0, 1, 2) {
		c.addPlugin()
	}
	c.addMemory()
	c.addSettings()
	if l.Chance(15) {
		l.StartInWorktree(Pick(l, "tree", "repo/.claude/worktrees/tree"))
		c.addProjectInstructions(l.Dir, hasOwnFiles)
		c.addExtensions(l.Dir+"/.claude", 45)
	}
}

// chooseHome decides where the user's files are, and has the repository trusted.
func (c *claudeLayout) chooseHome() {
	if c.Chance(35) {
		c.PutHomeAboveRepo()
	}
	c.config = path.Join(c.Home, ".claude")
	c.state = path.Join(c.Home, ".claude.json")
	if c.Chance(25) {
		moved := Pick(c.Layout, path.Join(c.Home, "work/claude"), "elsewhere/claude")
		c.Move(c.config, moved)
		c.Move(c.state, moved+"/.claude.json")
		c.Setenv("CLAUDE_CONFIG_DIR", c.Abs(moved))
		// These stay behind.
		c.Instructions(c.config + "/CLAUDE.md")
		c.Skill(c.config + "/skills/left")
		c.config = moved
		c.state = moved + "/.claude.json"
	}
	c.Set(c.state, true, "projects", c.Abs("repo"), "hasTrustDialogAccepted")
}

func (c *claudeLayout) addUserFiles() {
	if c.Chance(70) {
		addInstructions(c.Layout, c.config+"/CLAUDE.md", c.addImports(c.config)...)
	}
	c.addRules(c.config)
	c.addExtensions(c.config, 60)
	if c.Chance(20) {
		c.Skill(path.Join(c.Home, ".agents/skills", c.Name("skill")))
	}
	if c.Chance(50) {
		c.servers = append(c.servers, addServers(c.Layout, c.state, nil, "mcpServers")...)
	}
	for _, dir := range Some(c.Layout, 25, "repo", "repo/api") {
		c.servers = append(c.servers, addServers(c.Layout, c.state, nil, "projects", c.Abs(dir), "mcpServers")...)
	}
}

func (c *claudeLayout) addProjectInstructions(dir string, hasOwnFiles bool) {
	names := Some(c.Layout, 35, "AGENTS.md", ".claude/AGENTS.md")
	if hasOwnFiles {
		names = append(names, Some(c.Layout, 35, "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")...)
	}
	names = append(names, Some(c.Layout, 8, "AGENTS.override.md", "GEMINI.md", "claude.md")...)
	for _, name := range names {
		file := path.Join(dir, name)
		switch {
		case name == "CLAUDE.md" && slices.Contains(names, "AGENTS.md") && c.Chance(50):
			c.Instructions(file, "@AGENTS.md")
		case c.Chance(5):
			c.Long(file, 60_000)
		default:
			addInstructions(c.Layout, file, c.addImports(path.Dir(file))...)
		}
	}
	c.addRules(path.Join(dir, ".claude"))
}

// addImports makes files for instructions in dir to import, and returns the lines that name them.
func (c *claudeLayout) addImports(dir string) []string {
	var lines []string
	for _, form := range Some(c.Layout, 10, "@FILE", "See @./FILE first.", "`@FILE`", "```\n@FILE\n```", "<!-- @FILE -->", "@FILE#usage") {
		name := "docs/" + c.Name("part") + Pick(c.Layout, ".md", ".md", ".txt")
		c.Instructions(path.Join(dir, name))
		lines = append(lines, strings.ReplaceAll(form, "FILE", name))
	}
	if c.Chance(10) {
		lines = append(lines, c.addChain(dir, Pick(c.Layout, 2, 6)))
	}
	if c.Chance(6) {
		name := c.Name("personal") + ".md"
		c.Instructions(path.Join(c.Home, name))
		if isInRepo(dir + "/") {
			c.Excuse(leavesCheckout)
		}
		lines = append(lines, "@~/"+name)
	}
	return lines
}

// addChain makes files that each import the next, and returns the line that imports the first.
func (c *claudeLayout) addChain(dir string, length int) string {
	line := "@missing.md"
	for range length {
		name := c.Name("chain") + ".md"
		c.Instructions(path.Join(dir, name), line)
		line = "@" + name
	}
	return line
}

// addRules fills the rules of a .claude folder.
func (c *claudeLayout) addRules(dir string) {
	if !c.Chance(45) {
		return
	}
	addInstructions(c.Layout, path.Join(dir, "rules", Pick(c.Layout, "style.md", "team/style.md")))
	for _, header := range Some(c.Layout, 20, "paths:\n  - \"src/**/*.go\"", "paths: \"**\"", "description: Always", "globs: \"*.go\"") {
		c.Rule(path.Join(dir, "rules", c.Name("rule")+".md"), header)
	}
	if c.Chance(10) {
		c.Instructions(path.Join(dir, "rules", "notes.txt"))
	}
}

// addExtensions fills the skills, subagents and commands of a .claude folder or a plugin.
func (c *claudeLayout) addExtensions(dir string, percent int) {
	if c.Chance(percent) {
		c.skills = append(c.skills, path.Base(addSkills(c.Layout, dir+"/skills")[0]))
		for _, line := range Some(c.Layout, 12, "disable-model-invocation: true", "user-invocable: false", "paths: \"src/**\"") {
			c.Skill(path.Join(dir, "skills", c.Name("skill")), line)
		}
	}
	if c.Chance(percent) {
		name := nameOrTwin(c.Layout, "agent")
		c.Described(path.Join(dir, Pick(c.Layout, "agents", "agents", "agents/team"), c.Name("file")+".md"), name)
		c.subagents = append(c.subagents, name)
		for _, text := range Some(c.Layout, 8, oddSkills[:2]...) {
			c.Listed(path.Join(dir, "agents", c.Name("agent")+".md"), text)
			if !strings.HasPrefix(text, "---") && !strings.HasSuffix(dir, ".claude") && dir != c.config {
				c.Excuse("a plugin's subagent without front matter is listed with a stock description, which has no marker")
			}
		}
	}
	if c.Chance(percent) {
		name := nameOrTwin(c.Layout, Pick(c.Layout, "command", "skill"))
		extra := Pick(c.Layout, "", "", "", "disable-model-invocation: true\n")
		file := path.Join(dir, Pick(c.Layout, "commands", "commands", "commands/git"), name+".md")
		c.Listed(file, "---\ndescription: Use for MARKER\n"+extra+"---\nDo the work.\n")
	}
}

func (c *claudeLayout) addManagedFiles() {
	if c.Chance(60) {
		c.Instructions(claudeManaged + "/CLAUDE.md")
	}
	c.addRules(claudeManaged + "/.claude")
	c.addExtensions(claudeManaged+"/.claude", 35)
	if c.Chance(20) {
		c.servers = append(c.servers, addServers(c.Layout, claudeManaged+"/managed-mcp.json", nil, "mcpServers")...)
	}
	if c.Chance(10) {
		c.Set(claudeManaged+"/managed-settings.json", c.Marker("the setting claudeMd"), "claudeMd")
		c.Excuse(insideSettings)
	}
}

// addMemory makes the project's MEMORY.md, and that of a folder which is no project.
func (c *claudeLayout) addMemory() {
	for _, dir := range Some(c.Layout, 50, "repo", "repo/api") {
		project := regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(c.Abs(dir), "-")
		memory := path.Join(c.config, "projects", project, "memory")
		c.Instructions(memory + "/topic.md")
		c.Instructions(memory+"/MEMORY.md", Pick(c.Layout,
			"@topic.md", "- [A topic](topic.md)", strings.Repeat("-\n", 250), strings.Repeat("long ", 6000)))
	}
}
