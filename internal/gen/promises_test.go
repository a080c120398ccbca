package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestListsTakeOnlyAdditions(t *testing.T) {
	for _, c := range []struct {
		mode             mode
		now, left, fails string
	}{
		{check, "b a", "a b", ""},
		{check, "a b c", "a b", "make gen"},
		{check, "a", "a b", "gone or changed:\n  b"},
		{add, "c b a a", "a b c", ""},
		{add, "a c", "a b", "gone or changed:\n  b"},
		{reset, "c", "c", ""},
	} {
		path := filepath.Join(t.TempDir(), "list.txt")
		if err := os.WriteFile(path, []byte("a\nb\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		err := keepList(path, strings.Fields(c.now), c.mode)
		if (err == nil) != (c.fails == "") || err != nil && !strings.Contains(err.Error(), c.fails) {
			t.Errorf("%s %q: got %v, want %q", c.mode, c.now, err, c.fails)
		}
		if left, _ := os.ReadFile(path); oneLine(string(left)) != c.left {
			t.Errorf("%s %q left %q", c.mode, c.now, left)
		}
	}
}
