package scan_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASkillsFileInLowerCaseIsNotLoaded(t *testing.T) {
	probe := newTree(t)
	if _, err := os.Stat(filepath.Join(probe.Dir, ".GIT")); err == nil {
		t.Skip("this file system ignores case")
	}
	for editor, dir := range map[string]string{"claude": ".claude", "codex": ".agents", "gemini": ".agents", "opencode": ".agents"} {
		runStartCases(t, editor, map[string]startCase{editor: {
			files: []string{dir + "/skills/a/SKILL.md", described("a"), dir + "/skills/b/skill.md", described("b")},
			want:  []string{dir + "/skills/a"},
		}})
	}
}
