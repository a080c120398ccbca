package editors

import (
	"strings"
	"testing"
)

func TestGeminiImports(t *testing.T) {
	for text, want := range map[string]string{
		"@a.md\t@./b.md\r\n@/c.md":    "a.md ./b.md /c.md",
		"see @a.md. or (@b.md)":       "a.md.",
		"me@a.md @~/b.md @_c.md @":    "",
		"<!-- @a.md -->\n    @b.md":   "a.md b.md",
		"```\n@a.md\n```\n@b.md":      "b.md",
		"` @a.md\n\n@b.md ` @c.md":    "c.md",
		"`` ` @a.md `` @b.md ` @c.md": "b.md c.md",
		"``` @a.md":                   "a.md",
	} {
		if got := strings.Join(findGeminiImports(text), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
