package scan

import (
	"strings"
	"testing"
)

var importCases = map[string]string{
	"@./a.md": "./a.md",
	"Read @a.md, then (@b/c.md). Or **@d.md**": "a.md|b/c.md|d.md",
	"@a.md#part and @a.md and @~/x\\ y.md":     "a.md|~/x y.md",
	"[@a.md](a.md) me@b.md @ @.":               "a.md",
	"`@a` ``x ` @b`` @c `unclosed @d":          "c|d",
	"`one\n@a` @b\n\n` @c\n\n` @d":             "b|c|d",
	"```go\n@a\n~~~\n@b\n```\n@c":              "c",
	"````\n```\n@a\n````\n@b\n~~~\n@c":         "b",
	"- ```\n  @a\n  ```\n```x``` @b":           "b",
	"text\n\n    @a\n\n# Title\n\t@b\n@c":      "c",
	"- item\n\n    @a\n\n1. one\n    - @b":     "a|b",
	"<!-- @a\n\n@b --> @c":                     "c",
}

func TestFind(t *testing.T) {
	for text, want := range importCases {
		if got := strings.Join(FindImports(text), "|"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	for text := range importCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := FindImports(text); len(got) > strings.Count(text, "@") {
			t.Errorf("%q gives %q", text, got)
		}
		if got := FindImports("~~~\n" + strings.ReplaceAll(text, "~", "")); len(got) > 0 {
			t.Errorf("%q in a code block gives %q", text, got)
		}
	})
}
