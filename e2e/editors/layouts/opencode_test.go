//go:build e2e && linux

package layouts

import (
	"slices"
	"strings"
)

var opencode = Editor{
	Name:     "opencode",
	Package:  "opencode-ai",
	Flags:    []string{"--title", "Layout"}, // It then asks the model for no title.
	Seeds:    []uint64{35, 138, 148},
	Generate: generateOpencode,

	ReportsCommands: true,
}

// opencodeReporter is a plugin that adds to the request what opencode says its commands are.
const opencodeReporter = `export const Report = async () => {
  let commands = {};
  return {
    config: async (config) => { commands = config.command ?? {}; },
    "experimental.chat.system.transform": async (_, output) => { output.system.push(JSON.stringify(commands)); },
  };
};
`

// opencodeLayout is a layout with the places that opencode's variables give it.
type opencodeLayout struct {
	*Layout

	global  string   // the folder of the user's settings
	dirs    []string // the folders for skills, subagents and commands
	configs []string
}

func generateOpencode(l *Layout) {
	o := &opencodeLayout{Layout: l, global: "home/.config/opencode"}
	o.choosePlaces()
	l.Write(o.global+"/plugins/report.js", opencodeReporter)

	o.addInstructions()
	o.addInstructionGlobs()
	o.addSkills()
	o.addSubagents()
	o.addCommands()
	o.addServers()
	for _, name := range Some(l, 5,
		"OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_DISABLE_EXTERNAL_SKILLS", "OPENCODE_DISABLE_CLAUDE_CODE",
		"OPENCODE_DISABLE_CLAUDE_CODE_PROMPT", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS",
	) {
		l.Setenv(name, Pick(l, "1", "true", "0"))
	}
}

func (o *opencodeLayout) choosePlaces() {
	if o.Chance(25) {
		moved := Pick(o.Layout, "home/xdg", "moved")
		o.Move(o.global, moved+"/opencode")
		o.Instructions(o.global + "/AGENTS.md")
		o.Skill(o.global + "/skills/left-behind")
		o.Setenv("XDG_CONFIG_HOME", o.Abs(moved))
		o.global = moved + "/opencode"
	}
	o.dirs = []string{o.global, "home/.opencode"}
	o.configs = []string{
		o.global + "/config.json", o.global + "/opencode.json", o.global + "/opencode.jsonc", "home/.opencode/opencode.json",
		"repo/opencode.json", "repo/opencode.jsonc", "repo/.opencode/opencode.jsonc",
	}
	for _, dir := range folders {
		o.dirs = append(o.dirs, dir+"/.opencode")
		o.configs = append(o.configs, dir+"/opencode.json", dir+"/.opencode/opencode.json")
	}

	if o.Chance(15) {
		dir := Pick(o.Layout, "home/profile", "profile")
		o.Setenv("OPENCODE_CONFIG_DIR", o.Abs(dir))
		o.dirs = append(o.dirs, dir)
		o.configs = append(o.configs, dir+"/opencode.json", dir+"/opencode.jsonc")
	}
	if o.Chance(15) {
		file := Pick(o.Layout, "home/custom.json", "custom/team.jsonc")
		o.Set(file, false, "autoupdate")
		o.Setenv("OPENCODE_CONFIG", o.Abs(file))
		o.configs = append(o.configs, file, file, file)
	}
	if o.Chance(10) {
		o.configs = append(o.configs, "etc/opencode/opencode.json", "etc/opencode/opencode.jsonc")
	}
	if o.Chance(10) { // This is Claude Code's variable, which means nothing to opencode.
		o.Instructions("claude/CLAUDE.md")
		o.Skill("claude/skills/moved-away")
		o.Setenv("CLAUDE_CONFIG_DIR", o.Abs("claude"))
	}
}

// anyConfig returns one of the configs, which need not apply to the launch folder.
func (o *opencodeLayout) anyConfig() string { return Pick(o.Layout, o.configs...) }

func (o *opencodeLayout) addInstructions() {
	for _, name := range Some(o.Layout, 70, "AGENTS.md", "CLAUDE.md", "CONTEXT.md") {
		for _, dir := range Some(o.Layout, 45, folders...) {
			o.Instructions(dir+"/"+name, Some(o.Layout, 30, "@imported.md")...)
		}
	}
	if !o.Exists("repo/AGENTS.md") && o.Exists("repo/CLAUDE.md") && o.Chance(30) {
		o.Link("repo/AGENTS.md", "repo/CLAUDE.md")
	}
	for _, file := range Some(o.Layout, 25,
		"AGENTS.md", "repo/imported.md", "repo/CLAUDE.local.md", "repo/.claude/CLAUDE.md", "repo/AGENTS.override.md",
	) {
		o.Instructions(file)
	}

	if o.Chance(60) {
		o.Instructions("home/.claude/CLAUDE.md")
	}
	for _, dir := range Some(o.Layout, 35, o.dirs...) {
		if o.Chance(25) && dir == o.global {
			o.Instructions("store/AGENTS.md")
			o.Link(dir+"/AGENTS.md", "store/AGENTS.md")
		} else {
			o.Instructions(dir + "/AGENTS.md")
		}
	}
}

func (o *opencodeLayout) addInstructionGlobs() {
	for _, dir := range folders {
		for _, name := range Some(o.Layout, 35, "STYLE.md", "docs/a.md", "docs/b.txt", "docs/more/c.md", ".rules/d.md") {
			o.Instructions(dir + "/" + name)
		}
	}
	o.Instructions("home/notes/mine.md")
	o.Instructions("home/notes/more/deep.md")

	for range Pick(o.Layout, 0, 1, 2, 3, 4) {
		config := o.anyConfig()
		globs := Some(o.Layout, 15,
			"STYLE.md", "./docs/a.md", "docs/*.md", "docs/*.{md,txt}", "docs/?.md", "docs/**/*.md", "docs/**",
			"**/STYLE.md", "**/d.md", "*/AGENTS.md", "CLAUDE.md", o.Abs("repo/web/docs/*.md"))
		if !strings.HasPrefix(config, "repo/") {
			globs = append(globs, Some(o.Layout, 30, "~/notes/*.md", "~/notes/**/*.md", o.Abs("home/notes/mine.md"))...)
		}
		o.Set(config, append([]string{}, globs...), "instructions")
	}
}

func (o *opencodeLayout) addSkills() {
	var places []string
	for _, dir := range o.dirs {
		places = append(places, dir+Pick(o.Layout, "/skills", "/skills", "/skill"))
	}
	for _, dir := range append([]string{"home"}, folders...) {
		places = append(places, dir+"/.agents/skills", dir+"/.claude/skills")
	}
	places = append(places, "repo/.codex/skills", "repo/tools", "repo/api/tools", "home/tools")

	for _, dir := range Some(o.Layout, 45, places...) {
		o.Skill(dir + "/" + o.Name(Pick(o.Layout, "own", "own", "internal-")))
		if o.Chance(20) {
			o.Skill(dir + Pick(o.Layout, "/group/", "/group/inner/") + o.Name("deep"))
		}
		if o.Chance(8) {
			o.Skill(dir + "/review")
			o.Excuse("of two skills with one name, opencode keeps the one that it happens to read last")
		}
		if o.Chance(8) {
			o.Listed(dir+"/nameless/SKILL.md", "---\ndescription: Use for MARKER\n---\nDo the work.\n")
		}
		if o.Chance(8) {
			o.Described(dir+"/folder/SKILL.md", o.Name("renamed"), "disable-model-invocation: true")
		}
		if name := o.Name("linked"); o.Chance(10) && strings.HasPrefix(dir, "repo/") {
			o.Skill("repo/kept/" + name)
			o.Link(dir+"/"+name, "repo/kept/"+name)
		}
	}

	for range Pick(o.Layout, 0, 1, 2) {
		config := o.anyConfig()
		paths := []string{"tools"}
		if !strings.HasPrefix(config, "repo/") && o.Chance(50) {
			paths = []string{"~/tools"}
		}
		o.Set(config, paths, "skills", "paths")
	}
	for _, config := range Some(o.Layout, 35, o.anyConfig(), o.anyConfig()) {
		for range Pick(o.Layout, 1, 2, 3) { // Their order counts.
			o.Set(config, Pick(o.Layout, "deny", "deny", "allow"), "permission", "skill", Pick(o.Layout, "*", "own*", "internal-*"))
		}
	}
	if o.Chance(5) {
		o.Set(o.anyConfig(), false, "tools", "skill")
	}
}

func (o *opencodeLayout) addSubagents() {
	for _, dir := range Some(o.Layout, 45, slices.Concat(o.dirs, []string{"repo/.claude"})...) {
		agents := dir + Pick(o.Layout, "/agents/", "/agents/", "/agent/")
		for _, name := range Some(o.Layout, 45, "tester", "team/tester", o.Name("own")) {
			field := Pick(o.Layout, "mode: subagent", "mode: subagent", "temperature: 0.1", "hidden: true")
			if strings.HasPrefix(name, "own") && o.Chance(40) {
				field = Pick(o.Layout, "mode: primary", "disable: true")
			}
			o.Listed(agents+name+".md", "---\ndescription: Use for MARKER\n"+field+"\n---\nDo the work.\n")
		}
	}
	if o.Chance(20) {
		o.Set(o.anyConfig(), true, "agent", "tester", "disable")
	}
	if o.Chance(15) {
		o.Set(o.anyConfig(), "deny", "permission", "task", "team/*")
	}
}

func (o *opencodeLayout) addCommands() {
	for _, dir := range Some(o.Layout, 40, slices.Concat(o.dirs, []string{"repo/.claude"})...) {
		commands := dir + Pick(o.Layout, "/commands/", "/commands/", "/command/")
		for _, name := range Some(o.Layout, 45, "ship", "git/ship", o.Name("own")) {
			o.Listed(commands+name+".md", "---\ndescription: Use for MARKER\n---\nDo the work.\n")
		}
	}
}

func (o *opencodeLayout) addServers() {
	for range Pick(o.Layout, 1, 3, 5) {
		config := o.anyConfig()
		name := Pick(o.Layout, "db", "db", "docs", "search")
		command, args := o.Server(config, name)
		entry := map[string]any{"type": "local", "command": append([]string{command}, args...)}
		if o.Chance(25) {
			entry["enabled"] = o.Chance(30)
		}
		o.Set(config, entry, "mcp", name)
	}
	if o.Chance(25) {
		o.Set(o.anyConfig(), o.Chance(30), "mcp", "db", "enabled")
	}
	if o.Chance(10) {
		command, args := o.Server("repo/.mcp.json", "other")
		o.Set("repo/.mcp.json", map[string]any{"command": command, "args": args}, "mcpServers", "other")
	}
}
