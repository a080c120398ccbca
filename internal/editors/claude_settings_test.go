package editors

import (
	"encoding/json"
	"strings"
	"testing"
)

// managedMachine has nothing but an administrator's files, which a test cannot put in their real place.
type managedMachine struct {
	Settings

	files map[string]string // by their paths in the administrator's folder
}

func (managedMachine) Checkout() string     { return "/repo" }
func (managedMachine) MainCheckout() string { return "/repo" }
func (managedMachine) LaunchDir() string    { return "/repo" }
func (managedMachine) Getenv(string) string { return "" }
func (managedMachine) List(string) []string { return []string{"team.json"} }

func (m managedMachine) Exists(path string) bool { return m.Read(path).IsSet() }

func (m managedMachine) Read(path string, keys ...string) Value {
	var decoded any
	_ = json.Unmarshal([]byte(m.files[strings.TrimPrefix(path, claudeManagedDir()+"/")]), &decoded) // A missing file is unset.
	return ValueOf(decoded).Get(keys...)
}

func TestClaudeCodeObeysAnAdministrator(t *testing.T) {
	setup := configureClaude(managedMachine{files: map[string]string{
		"managed-settings.json":        `{"claudeMdExcludes": ["**/CLAUDE.md"]}`,
		"managed-settings.d/team.json": `{"strictPluginOnlyCustomization": ["skills"]}`,
		"managed-mcp.json":             `{}`,
	}})
	for _, c := range []struct {
		kind, place string
		wantReason  string
	}{
		{KindInstructions, "CLAUDE.md", "claudeMdExcludes"},
		{KindInstructions, claudeManaged, ""},
		{KindSkill, ".claude/skills/*/SKILL.md", "strictPluginOnlyCustomization"},
		{KindSkill, claudeManaged, ""},
		{KindCommand, claudeManaged, "strictPluginOnlyCustomization"},
		{KindMCPServer, claudePlugin, "managed-mcp.json"},
		{KindMCPServer, claudeManaged, ""},
	} {
		got := setup.Skip(Candidate{Kind: c.kind, Place: c.place, Path: "/repo/CLAUDE.md"})
		if !strings.HasSuffix(got, c.wantReason) || (got == "") != (c.wantReason == "") {
			t.Errorf("%s in %s: got %q, want %q", c.kind, c.place, got, c.wantReason)
		}
	}
}

// The long name is one that Claude Code gave.
func TestClaudeCodesNameForARepository(t *testing.T) {
	long := strings.Repeat("a_long_folder_name", 6) + "/" + strings.Repeat("é😀.name_of_it", 8)
	cut := strings.Repeat("a-long-folder-name", 6) + "-" + strings.Repeat("----name-of-it", 5) + "---nzropy"
	for dir, want := range map[string]string{
		"/home/pat/my_app.é":         "-home-pat-my-app--",
		"/tmp/e2e1238390803/" + long: "-tmp-e2e1238390803-" + cut,
	} {
		if got := claudeProjectName(dir); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
