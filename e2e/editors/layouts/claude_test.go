//go:build e2e && linux

package layouts

var claude = Editor{
	Name:     "claude",
	Package:  "@anthropic-ai/claude-code",
	Seeds:    []uint64{1},
	Generate: generateClaude,
}

func generateClaude(l *Layout) {

	for _, dir := range Some(l, 60, folders...) {
		l.Instructions(dir + "/CLAUDE.md")
	}
}
