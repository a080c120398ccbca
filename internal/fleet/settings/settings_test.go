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

var badConfigs = map[string]string{
	"[roles.a]\ncomand = 'x'":     `line 2: no setting roles.a.comand; did you mean "command"?`,
	"[roles.a]\ncommand = [1]":    "roles.a.command must be",
	"[roles.a]\n[roles.A]":        "differ only in case",
	"[fleet]\nmax_agents = 0":     "1 or more",
	"[fleet]\nmax_agents = 'ten'": "line 2",
	"[fleet]\nstall_after = '5'":  "a duration",
	"\n[fleet":                    "line 2",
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
