//go:build e2e && linux

package layouts

var opencode = Editor{
	Name:     "opencode",
	Package:  "opencode-ai",
	Seeds:    []uint64{1},
	Generate: generateOpencode,
}

func generateOpencode(l *Layout) {

	for _, dir := range Some(l, 60, folders...) {
		l.Instructions(dir + "/AGENTS.md")
	}
}
