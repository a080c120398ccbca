//go:build e2e && linux

package layouts

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

var gemini = Editor{
	Name:     "gemini",
	Package:  "@google/gemini-cli",
	Seeds:    []uint64{1, 2, 53},
	Generate: generateGemini,
}

// geminiLayout is a layout with the folder that Gemini CLI takes for the home folder.
type geminiLayout struct {
	*Layout

	home string
}

func generateGemini(l *Layout) {
	l.Setenv("GEMINI_CLI_NO_RELAUNCH", "1") // It then starts one process instead of two.
	g := geminiLayout{Layout: l, home: "home"}
	if l.Chance(25) {
		g.home = Pick(l, "home/work", "moved")
		l.Move("home/.gemini", g.home+"/.gemini")
		l.Setenv("GEMINI_CLI_HOME", l.Abs(g.home))
		l.Instructions("home/.gemini/GEMINI.md")
		l.Skill("home/.gemini/skills/left-behind")
		l.Skill("home/.agents/skills/left-behind-too")
	}
	l.Set(g.home+"/.gemini/trustedFolders.json", "TRUST_FOLDER", l.Abs("repo"))

	g.addInstructions()
	g.addInstructionSettings()
	g.addMemory()
	g.addSkills()
	g.addSubagents()
	g.addServers()
	for _, name := range Some(l, 40, "alpha", "beta") {
		g.addExtension(name)
	}
}

// anySettings returns one of the settings files, which need not apply to the launch folder.
func (g geminiLayout) anySettings() string {
	if g.Chance(8) {
		return "etc/gemini-cli/" + Pick(g.Layout, "settings.json", "system-defaults.json")
	}
	return Pick(g.Layout, g.home, g.home, "repo", g.Dir, g.Dir) + "/.gemini/settings.json"
}

func (g geminiLayout) addInstructions() {
	for _, dir := range append([]string{g.home + "/.gemini"}, folders...) {
		for _, name := range Some(g.Layout, 45, "AGENTS.md", "GEMINI.md", "TEAM.md") {
			g.addInstructionFile(dir + "/" + name)
		}
		if !g.Exists(dir+"/GEMINI.md") && g.Exists(dir+"/AGENTS.md") && g.Chance(40) {
			g.Link(dir+"/GEMINI.md", dir+"/AGENTS.md")
		}
	}
	for _, file := range Some(g.Layout, 20, "GEMINI.md", "repo/CLAUDE.md", "repo/.gemini/GEMINI.md", "repo/docs/RULES.md") {
		g.Instructions(file)
	}
	if global := g.home + "/.gemini/GEMINI.md"; !g.Exists(global) && g.Chance(50) {
		g.Instructions("store/GEMINI.md")
		g.Link(global, "store/GEMINI.md")
	}
}

// addInstructionFile makes a file that may import others, in forms that work and forms that do not.
func (g geminiLayout) addInstructionFile(file string) {
	dir := path.Dir(file)
	var lines []string
	for _, form := range Some(g.Layout, 7,
		"@%s", "@./%s", "See @%s for more.", "- @%s", "See @%s.", "(@%s)", "`@%s`",
		"```\n@%s\n```", "~~~\n@%s\n~~~", "    @%s", "<!-- @%s -->",
	) {
		name := g.Name("notes/n") + ".md"
		g.Instructions(dir + "/" + name)
		lines = append(lines, fmt.Sprintf(form, name))
	}
	if g.Chance(8) {
		lines = append(lines, "@"+g.addChain(dir, Pick(g.Layout, 2, 5, 7)))
	}
	if strings.HasPrefix(dir, "repo/") || strings.HasSuffix(dir, ".gemini") {
		if name := g.Name("up") + ".md"; g.Chance(15) {
			g.Instructions(path.Dir(dir) + "/" + name)
			lines = append(lines, "@../"+name)
		}
	}
	if name := g.Name("far") + ".md"; g.Chance(6) {
		g.Instructions("home/.gemini/" + name)
		lines = append(lines, "@~/.gemini/"+name)
	}
	if name := g.Name("whole") + ".md"; g.Chance(6) {
		g.Instructions(dir + "/" + name)
		lines = append(lines, "@"+g.Abs(dir+"/"+name))
	}
	g.Instructions(file, lines...)
}

// addChain makes files in dir of which each imports the next, and returns the name of the first.
func (g geminiLayout) addChain(dir string, length int) string {
	var first string
	var lines []string
	for range length {
		first = g.Name("hop") + ".md"
		g.Instructions(dir+"/"+first, lines...)
		lines = []string{"@" + first}
	}
	return first
}

func (g geminiLayout) addInstructionSettings() {
	for range Pick(g.Layout, 0, 1, 1, 2) {
		names := Pick[any](g.Layout,
			"AGENTS.md", "TEAM.md", []string{"AGENTS.md", "TEAM.md"}, []string{"GEMINI.md", "CLAUDE.md", "docs/RULES.md"})
		g.Set(g.anySettings(), names, "context", "fileName")
	}
	if g.Chance(10) {
		g.Set(g.anySettings(), "TEAM.md", "contextFileName")
	}
	if g.Chance(12) {
		g.Set(g.anySettings(), "flat", "context", "importFormat")
	}
	if g.Chance(10) {
		g.Write("repo/api/go.mod", "module api\n")
		g.Set(g.anySettings(), Pick(g.Layout, []string{}, []string{".git", "go.mod"}), "context", "memoryBoundaryMarkers")
	}
	if g.Chance(15) {
		g.Set(g.anySettings(), []string{g.Abs("repo/web")}, "context", "includeDirectories")
	}
}

// addMemory gives some launch folders the private memory that Gemini CLI keeps for each.
func (g geminiLayout) addMemory() {
	for _, dir := range Some(g.Layout, 40, "repo", "repo/api", "repo/api/v1") {
		slug := path.Base(dir) + Pick(g.Layout, "", "-1")
		g.Set(g.home+"/.gemini/projects.json", slug, "projects", g.Abs(dir))
		for _, name := range Some(g.Layout, 60, "MEMORY.md", "GEMINI.md", "topic.md") {
			g.Instructions(g.home + "/.gemini/tmp/" + slug + "/memory/" + name)
		}
	}
}

func (g geminiLayout) addSkills() {
	for _, dir := range []string{g.home, "repo", "repo/api", "repo/api/v1"} {
		for _, skills := range Some(g.Layout, 55, dir+"/.agents/skills", dir+"/.gemini/skills") {
			g.fillSkills(skills)
		}
		if !g.Exists(dir+"/.gemini/skills") && g.Chance(25) {
			g.Skill(dir + "/shared-skills/" + g.Name("linked"))
			g.Link(dir+"/.gemini/skills", dir+"/shared-skills")
		}
	}
	if g.Chance(20) {
		g.Skill(g.Dir + "/.claude/skills/" + g.Name("other"))
	}
	for range Pick(g.Layout, 0, 0, 1, 2) {
		g.Set(g.anySettings(), []string{Pick(g.Layout, "review", "Deploy")}, "skills", "disabled")
	}
	if g.Chance(5) {
		g.Set(g.anySettings(), false, "skills", "enabled")
	}
}

func (g geminiLayout) fillSkills(dir string) {
	for _, name := range Some(g.Layout, 50, "review", "deploy", g.Name("own")) {
		g.Skill(dir + "/" + name)
	}
	if g.Chance(12) {
		g.Skill(dir + "/group/" + g.Name("deep"))
	}
	if g.Chance(12) {
		g.Listed(dir+"/nameless/SKILL.md", "---\ndescription: Use for MARKER\n---\nDo the work.\n")
	}
	if g.Chance(12) {
		g.Described(dir+"/folder/SKILL.md", g.Name("renamed"), "disable-model-invocation: true")
	}
}

func (g geminiLayout) addSubagents() {
	for _, dir := range Some(g.Layout, 55, g.home, "repo", "repo/api", "repo/api/v1") {
		agents := dir + "/.gemini/agents/"
		add := func(file, name string, lines ...string) {
			g.Described(agents+file, name, lines...)
			g.acknowledge(dir, agents+file, name)
		}
		for _, name := range Some(g.Layout, 55, "tester", "planner") {
			add(name+".md", name)
		}
		for _, file := range Some(g.Layout, 15, "_draft.md", "team/deep.md", "renamed.md") {
			add(file, g.Name("agent"))
		}
		if g.Chance(15) {
			add("fields.md", g.Name("agent"), Pick(g.Layout, "color: blue", "max_turns: 5"))
		}
		if g.Chance(10) {
			add("capitals.md", g.Name("Agent"))
		}
		if name := g.Name("agent"); g.Chance(10) {
			g.Described(dir+"/kept/"+name+".md", name)
			g.Link(agents+name+".md", dir+"/kept/"+name+".md")
			g.acknowledge(dir, agents+name+".md", name)
		}
	}
	for range Pick(g.Layout, 0, 0, 1, 2) {
		g.Set(g.anySettings(), g.Chance(25), "agents", "overrides", "tester", "enabled")
	}
	if g.Chance(5) {
		g.Set(g.anySettings(), false, "experimental", "enableAgents")
	}
}

// acknowledge stores what Gemini CLI would if the user agreed to a project's subagent.
func (g geminiLayout) acknowledge(dir, file, name string) {
	text, err := os.ReadFile(g.Abs(file))
	g.must(err)
	g.Set(g.home+"/.gemini/acknowledgments/agents.json", fmt.Sprintf("%x", sha256.Sum256(text)), g.Abs(dir), name)
}

func (g geminiLayout) addServers() {
	configs := Some(g.Layout, 50,
		g.home+"/.gemini/settings.json", "repo/.gemini/settings.json", "repo/api/.gemini/settings.json")
	for _, config := range slices.Concat(configs, Some(g.Layout, 10, "repo/.mcp.json", "etc/gemini-cli/settings.json")) {
		g.fillServers(config)
	}
	if g.Chance(30) {
		g.Set(g.anySettings(), []string{Pick(g.Layout, "db", "docs")}, "mcp", "excluded")
	}
	for range Pick(g.Layout, 0, 0, 0, 0, 1, 2) {
		g.Set(g.anySettings(), append([]string{}, Some(g.Layout, 60, "db", "docs", "search")...), "mcp", "allowed")
	}
	if g.Chance(15) {
		g.Set(g.home+"/.gemini/mcp-server-enablement.json", false, Pick(g.Layout, "db", "search"), "enabled")
	}
}

func (g geminiLayout) fillServers(config string) {
	for _, name := range Some(g.Layout, 45, "db", "docs", "search") {
		command, args := g.Server(config, name)
		g.Set(config, map[string]any{"command": command, "args": args}, "mcpServers", name)
	}
}

func (g geminiLayout) addExtension(name string) {
	extensions := g.home + "/.gemini/extensions/"
	dir := extensions + name + Pick(g.Layout, "", "-main")
	if g.Chance(25) { // This is what `gemini extensions link` leaves.
		record := dir + "/.gemini-extension-install.json"
		dir = Pick(g.Layout, "home/src/", "src/") + name
		g.Set(record, "link", "type")
		g.Set(record, g.Abs(dir), "source")
	}
	manifest := dir + "/gemini-extension.json"
	g.Set(manifest, name, "name")
	g.Set(manifest, "1.0.0", "version")
	if g.Chance(40) {
		g.Set(manifest, Pick[any](g.Layout, "GUIDE.md", []string{"GEMINI.md", "GUIDE.md"}), "contextFileName")
	}

	for _, file := range Some(g.Layout, 70, "GEMINI.md", "GUIDE.md") {
		g.addInstructionFile(dir + "/" + file)
	}
	g.Skill(dir + "/skills/" + Pick(g.Layout, "review", g.Name("brought")))
	g.Described(dir+"/agents/helper.md", Pick(g.Layout, "tester", g.Name("brought")))
	if g.Chance(50) {
		g.fillServers(manifest)
	}

	if g.Chance(40) {
		off := "!" + g.Abs(Pick(g.Layout, "", "repo/api")) + Pick(g.Layout, "/*", "/*", "/")
		overrides := append([]string{off}, Some(g.Layout, 30, g.Abs("repo/api/v1")+"/*")...)
		g.Set(extensions+"extension-enablement.json", overrides, name, "overrides")
	}
}
