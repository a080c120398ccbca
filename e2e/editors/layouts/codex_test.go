//go:build e2e && linux

package layouts

var codex = Editor{
	Name:     "codex",
	Package:  "@openai/codex",
	Flags:    []string{"--model", "gpt-5.5"},
	Seeds:    []uint64{1},
	Generate: generateCodex,
}

func generateCodex(l *Layout) {
	c, a := l.Server("home/.codex/config.toml", "s")
	l.Set("home/.codex/config.toml", map[string]any{"command": c, "args": a}, "mcp_servers", "s")
	l.Instructions("etc/codex/x.md")
	l.Skill("repo/.agents/skills/x")

	for _, dir := range Some(l, 60, folders...) {
		l.Instructions(dir + "/AGENTS.md")
	}
}
