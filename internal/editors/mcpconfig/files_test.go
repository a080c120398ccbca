package mcpconfig_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

func parseEntries(t *testing.T, path, text string) []mcpconfig.Entry {
	t.Helper()
	config, err := mcpconfig.Parse(path, text, "/repo")
	if err != nil {
		t.Fatal(err)
	}
	return config.Entries
}

func TestAFileIsNamedFromItsConfigsFolder(t *testing.T) {
	for _, tc := range []struct{ config, written, want string }{
		{"/repo/opencode.json", "./key", "key"},
		{"/repo/.opencode/opencode.json", "key", ".opencode/key"},
		{"/home/ann/.config/opencode/opencode.json", "../key", "/home/ann/.config/key"},
		{"/repo/opencode.json", "~/my key", "~/my key"},
		{"/repo/opencode.json", "{env:HOME}/key", "~/key"},
		{"/repo/opencode.json", "/run/key", "/run/key"},
	} {
		e := parseEntries(t, tc.config, `{"mcp":{"db":{"url":"https://db.test","headers":{"Authorization":"Bearer {file:`+tc.written+`}"}}}}`)[0]
		if !slices.Equal(e.Files(), []string{tc.want}) || e.Unexpanded != "" || e.Warnings != nil || e.LiteralSecret() != "" {
			t.Errorf("%s in %s: the files are %q of %+v", tc.written, tc.config, e.Files(), e)
		}
		if !strings.Contains(e.String(), tc.want) {
			t.Errorf("whoever trusts %s does not see the file", e)
		}

		expanded, err := e.Expand("/repo", map[string]string{mcpconfig.FileVariable(tc.want): "${HOME}"})
		if got := expanded.Headers["Authorization"]; got != "Bearer ${HOME}" || err != nil {
			t.Errorf("it expands to %q, %v", got, err)
		}
	}
}

func TestOtherEditorsReadNoFiles(t *testing.T) {
	e := parseEntries(t, "/repo/.mcp.json", `{"mcpServers":{"db":{"command":"run","args":["{file:a}","${file:b}"]}}}`)[0]
	expanded, err := e.Expand("/repo", nil)
	if e.Files() != nil || err != nil || !slices.Equal(expanded.Args, []string{"{file:a}", "${file:b}"}) {
		t.Errorf("it reads %q, and expands to %q, %v", e.Files(), expanded.Args, err)
	}
}

func TestServersInAnInnerTable(t *testing.T) {
	for text, want := range map[string]string{
		`{"timeout":{"execution":9},"servers":{"a":{"command":["inner"]},"b":{"command":["lost"]}},"b":{"command":["outer"]}}`: "a=inner b=outer",
		`{"servers":{"type":"local","command":["run"]}}`:                                                                       "servers=run",
	} {
		var got []string
		for _, e := range parseEntries(t, "/repo/opencode.json", `{"mcp":`+text+`}`) {
			got = append(got, e.Name+"="+e.Command)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s has %q, want %s", text, got, want)
		}
	}
}

func TestAVariableCanBeNamedInATable(t *testing.T) {
	entries := parseEntries(t, "/repo/.codex/config.toml", `
		mcp_servers.here = { command = "run", env_vars = ["A", { name = "B" }, { name = "C", source = "local" }] }
		mcp_servers.there = { command = "run", env_vars = [{ name = "D", source = "remote" }] }`)
	if here := entries[0]; here.Err != nil || !slices.Equal(here.Variables(), []string{"A", "B", "C"}) {
		t.Errorf("it passes %q, %v", here.Variables(), here.Err)
	}
	if entries[1].Err == nil {
		t.Error("a variable of another machine is taken from this one")
	}
}
