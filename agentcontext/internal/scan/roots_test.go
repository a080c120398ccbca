package scan_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
)

// readsDiary reports whether the scan of a checkout has the text of a file that says "diary".
func (tr tree) readsDiary(checkout string) bool {
	result, err := scan.Scan(tr.t.Context(), scan.Request{Checkout: checkout, Home: filepath.Dir(tr.Dir)})
	tr.must(err)
	for _, r := range result.Rows {
		if text, _ := result.Content(r.ContentHash); string(text) == "diary" {
			return true
		}
	}
	return false
}

func TestWhatIsCommittedLeadsNoCheckoutToTheUsersFiles(t *testing.T) {
	// The home folder is the one above the repository, which is $HOME or "..".
	const memory = `{"autoMemoryDirectory": "~/own"}`
	tests := map[string]struct {
		committed, local []string
		isRead           bool
	}{
		"a name for Gemini CLI": {
			committed: []string{".gemini/settings.json", `{"context": {"fileName": ["tmp/chat.md", "history"]}}`},
			local:     []string{"../.gemini/tmp/chat.md", "diary", "../.gemini/history", "diary"},
		},
		"the user's own name for Gemini CLI": {
			local:  []string{"../.gemini/settings.json", `{"context": {"fileName": "a/b.txt"}}`, "../.gemini/a/b.txt", "diary"},
			isRead: true,
		},
		"settings behind a link": {
			committed: []string{"opencode.json", "-> $HOME/other/opencode.json"},
			local:     []string{"../other/opencode.json", `{"instructions": ["~/own/MEMORY.md"]}`},
		},
		"local settings that are committed": {committed: []string{".claude/settings.local.json", memory}},
		"local settings that are not": {
			committed: []string{".gitignore", "*.local.json"},
			local:     []string{".claude/settings.local.json", memory},
			isRead:    true,
		},
		"a link that only the main checkout can follow": {committed: []string{".claude/commands", "-> ../../own"}},
		"an import above a worktree":                    {committed: []string{"CLAUDE.md", "@~/own/MEMORY.md"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			tr := newTree(t, "../own/MEMORY.md", "diary")
			for i := 0; i < len(test.committed); i += 2 {
				tr.write(test.committed[i], strings.ReplaceAll(test.committed[i+1], "$HOME", filepath.Dir(tr.Dir)))
			}
			tr.Git("add", "--force", ".")
			tr.Git("commit", "--allow-empty", "-m", "Add settings")
			tr.write(test.local...)
			tr.Git("worktree", "add", "--quiet", "trees/inner")
			for _, checkout := range []string{tr.Dir, tr.Dir + "/trees/inner"} {
				if got := tr.readsDiary(checkout); got != test.isRead {
					t.Errorf("in %s, the file is read: %v", checkout, got)
				}
			}
		})
	}
}
