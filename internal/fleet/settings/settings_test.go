package settings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestConfigAsUsersSaveIt(t *testing.T) {
	dir := t.TempDir()
	text := "\ufeff# ours\r\n[servers.db]\r\nurl = 'x'\r\n[Fleet]\r\nSetup = 'a && b'\r\n[roles.QA]\r\ncommand = 'codex -m x'\r\nsetup = []\r\n"
	if err := os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	qa, _ := c.FindRole("qa")
	coder, _ := c.FindRole("")
	if !slices.Equal(qa.Command, []string{"codex", "-m", "x"}) || len(qa.Setup) != 0 || !slices.Equal(coder.Setup, []string{"/bin/sh", "-c", "a && b"}) {
		t.Errorf("got %+v", c)
	}
}

func mustParse(t *testing.T, text string) *Settings {
	t.Helper()
	c, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestBudgets(t *testing.T) {
	c := mustParse(t, "[fleet]\nmax_task_tokens = 5_000_000")
	if c.MaxTaskTokens != 5_000_000 || c.MaxDailyTokens != 0 {
		t.Errorf("got %+v", c)
	}
}

func TestToolsOfRoles(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "core fleet",
		"[roles.Lead]\ncommand = 'codex'":        "core fleet",
		"[roles.lead]\ntools = []":               "core",
		"[roles.lead]\ntools = ['Mesh', 'CORE']": "core mesh",
		"[roles.lead]\ntools = 'fleet, servers'": "core fleet servers",
	} {
		lead, _ := mustParse(t, text).FindRole("lead")
		if got := strings.Join(lead.Tools, " "); got != want || lead.Prompt != leadPrompt {
			t.Errorf("%q: got the tools %q and the prompt %q, want %q and the built-in prompt", text, got, lead.Prompt, want)
		}
	}
}

func TestFallbacksEndAtACycle(t *testing.T) {
	c := mustParse(t, "[roles]\na.fallback = 'B'\nb.fallback = 'c'\nc.fallback = 'b'\nd.fallback = 'coder'")
	for role, want := range map[string][]string{"a": {"b", "c"}, "C": {"b"}, "d": {"coder"}, "coder": nil, "label": nil} {
		var got []string
		for _, r := range c.Fallbacks(role) {
			got = append(got, r.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", role, got, want)
		}
	}
}

var badConfigs = map[string]string{
	"[roles.a]\ncomand = 'x'":          `line 2: no setting roles.a.comand; did you mean "command"?`,
	"[roles.a]\ncommand = [1]":         "roles.a.command must be",
	"[roles.a]\n[roles.A]":             "differ only in case",
	"[fleet]\nmax_agents = 0":          "1 or more",
	"[fleet]\nmax_agents = 'ten'":      "line 2",
	"[fleet]\nstall_after = '5'":       "a duration",
	"[fleet]\nmax_task_tokens = 0":     "leave it out for no budget",
	"[fleet]\nmax_daily_tokens = -1":   "fleet.max_daily_tokens must be 1 or more",
	"[fleet]\nmax_daily_tokens = '5M'": "line 2",
	"[roles.a]\ntools = ['flet']":      `roles.a.tools: no tool set "flet"`,
	"[roles.a]\ntools = true":          "roles.a.tools must be a list",
	"[roles.a]\nfallback = 'codr'":     `roles.a.fallback: no role "codr"`,
	"[roles.a]\nfallback = 'A'":        "names the role itself",
	"\n[fleet":                         "line 2",
}

func TestBadConfigNamesTheCause(t *testing.T) {
	for text, want := range badConfigs {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	for text := range badConfigs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := parse(text); err == nil {
			if _, err := c.FindRole(""); err != nil {
				t.Error(err)
			}
		}
	})
}
