package editors

// This file says what Claude Code's settings change in the context that it loads.

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"
)

// claudeStart is one start of Claude Code.
type claudeStart struct {
	Settings

	// layers are all its settings files. The own ones are those that no repository can supply.
	layers, own, managed Layers
	// plugins holds the folder of each plugin that is in use, by the prefix of its names.
	plugins map[string]string
}

func configureClaude(s Settings) Setup {
	c := newClaudeStart(s)
	return Setup{
		Places:     slices.Concat(claudeManagedPlaces(), c.memoryPlaces(), c.stylePlaces(), c.worktreePlaces(), c.pluginPlaces()),
		NoShadows:  c.instructionFiles() == "claude-md-and-agents-md",
		Skip:       c.skip,
		Unlisted:   c.isUnlisted,
		Unconfined: c.allowsImports(),
	}
}

func newClaudeStart(s Settings) *claudeStart {
	user := ReadLayers(s, "~/.claude/settings.json")
	// The shared file counts only in the launch folder, and the local one in the whole repository.
	project := ReadLayers(s,
		path.Join(s.LaunchDir(), ".claude/settings.json"),
		path.Join(s.LaunchDir(), ".claude/settings.local.json"),
		path.Join(s.MainCheckout(), ".claude/settings.local.json"),
	)
	managed := ReadLayers(s, claudeManagedFiles(s)...)
	return &claudeStart{
		Settings: s,
		layers:   slices.Concat(user, project, managed),
		own:      slices.Concat(user, managed),
		managed:  managed,
		plugins:  map[string]string{},
	}
}

// remembered returns a part of what it keeps about the repository, for all worktrees.
func (c *claudeStart) remembered(key string) Value {
	return c.Read("~/.claude.json", "projects", c.MainCheckout(), key)
}

// allowsImports reports whether the user has agreed to imports from outside the launch folder.
func (c *claudeStart) allowsImports() bool {
	return c.remembered("hasClaudeMdExternalIncludesApproved").IsTrue()
}

// claudeManagedDir is where an administrator puts files for all users.
func claudeManagedDir() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}

func claudeManagedFiles(s Settings) []string {
	files := []string{claudeManagedDir() + "/managed-settings.json"}
	fragments := claudeManagedDir() + "/managed-settings.d"
	for _, name := range s.List(fragments) {
		if path.Ext(name) == ".json" && !strings.HasPrefix(name, ".") {
			files = append(files, path.Join(fragments, name))
		}
	}
	return files
}

func claudeManagedPlaces() []ExtraPlace {
	dir := claudeManagedDir()
	return []ExtraPlace{
		{Kind: KindInstructions, Dir: dir, Pattern: "CLAUDE.md", Label: claudeManaged},
		{Kind: KindInstructions, Dir: dir, Pattern: claudeRules, Label: claudeManaged, Traits: Rule},
		{Kind: KindSkill, Dir: dir, Pattern: ".claude/skills/*/SKILL.md", Label: claudeManaged},
		{Kind: KindSubagent, Dir: dir, Pattern: ".claude/agents/**/*.md", Label: claudeManaged},
		{Kind: KindCommand, Dir: dir, Pattern: ".claude/commands/**/*.md", Label: claudeManaged},
		{Kind: KindMCPConfig, Dir: dir, Pattern: claudeManagedServers, Label: claudeManaged},
	}
}

// variable returns the value of a variable, which the settings can set too.
func (c *claudeStart) variable(name string) string {
	return strings.ToLower(cmp.Or(c.layers.Last("env", name).Text(), c.Getenv(name)))
}

func isClaudeYes(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, value)
}

func isClaudeNo(value string) bool {
	return slices.Contains([]string{"0", "false", "no", "off"}, value)
}

// instructionFiles returns the option that says whether it reads AGENTS.md, CLAUDE.md, both or neither.
func (c *claudeStart) instructionFiles() string {
	option := func(plugin string) string {
		return c.own.Last("pluginConfigs", plugin, "options", "instructionFiles").Text()
	}
	return cmp.Or(option("cc-plugin-agents-md@builtin"), option("agents-md@builtin"))
}

// stylePlaces returns those of output styles, once one is chosen.
func (c *claudeStart) stylePlaces() []ExtraPlace {
	if c.layers.Last("outputStyle").Text() == "" {
		return nil
	}
	const pattern = ".claude/output-styles/**/*.md"
	return []ExtraPlace{
		{Kind: KindInstructions, Pattern: pattern, Traits: Nested | Upward | NoImports, Label: claudeStyle},
		{Kind: KindInstructions, Dir: "~/.claude", Pattern: "output-styles/**/*.md", Traits: NoImports, Label: claudeStyle},
	}
}

// worktreePlaces returns the main checkout's folders that stand in for those which a worktree lacks.
func (c *claudeStart) worktreePlaces() []ExtraPlace {
	if c.Checkout() == c.MainCheckout() {
		return nil
	}
	places := []ExtraPlace{
		{Kind: KindSkill, Dir: ".claude/skills", Pattern: "*/SKILL.md", Label: claudeMainCheckout},
		{Kind: KindSubagent, Dir: ".claude/agents", Pattern: "**/*.md", Label: claudeMainCheckout},
		{Kind: KindCommand, Dir: ".claude/commands", Pattern: "**/*.md", Label: claudeMainCheckout},
	}
	if c.layers.Last("outputStyle").IsSet() {
		styles := ExtraPlace{Kind: KindInstructions, Dir: ".claude/output-styles", Pattern: "**/*.md", Traits: NoImports, Label: claudeStyle}
		places = append(places, styles)
	}
	places = slices.DeleteFunc(places, func(p ExtraPlace) bool { return c.Exists(path.Join(c.Checkout(), p.Dir)) })
	for i := range places {
		places[i].Dir = path.Join(c.MainCheckout(), places[i].Dir)
	}
	return places
}
