//go:build e2e && linux

package layouts

var gemini = Editor{
	Name:     "gemini",
	Package:  "@google/gemini-cli",
	Seeds:    []uint64{1},
	Generate: generateGemini,
}

func generateGemini(l *Layout) {
	l.Set("home/.gemini/trustedFolders.json", "TRUST_FOLDER", l.Abs("repo"))
	for _, dir := range Some(l, 60, folders...) {
		l.Instructions(dir + "/GEMINI.md")
	}
}
