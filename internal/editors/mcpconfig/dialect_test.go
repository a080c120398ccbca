package mcpconfig_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

func TestEachEditorsConfigsAreReadInItsDialect(t *testing.T) {
	for _, e := range editors.All() {
		paths := slices.Clone(e.Servers.Project)
		for _, path := range e.Servers.User {
			paths = append(paths, path.Resolve(func(string) string { return "" }))
		}
		for _, path := range paths {
			if got := parse(t, path, "").Dialect; string(got) != e.Name {
				t.Errorf("%s of %s is read as a file of %s; add it to Config.Files", path, e.Name, got)
			}
		}
	}
}

func TestAFileThatNoEditorClaimsGoesByItsExtension(t *testing.T) {
	for path, want := range map[string]mcpconfig.Dialect{
		"servers.json": "claude", "servers": "claude", "servers.TOML": "codex", "opencode/servers.yml": "goose",
		"a/.Coord.toml": mcpconfig.Coord,
	} {
		if got := parse(t, path, "").Dialect; got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestAFileThatNoEditorClaimsCanGoByItsTable(t *testing.T) {
	if cfg := parse(t, "team.json", `{"mcp":{"db":{"command":["db"]}}}`); cfg.Dialect != "opencode" || len(cfg.Entries) != 1 {
		t.Errorf("got %+v", cfg)
	}
}

func TestAnEntryThatOnlySwitchesAServerIsNone(t *testing.T) {
	if entries := parse(t, opencode, `{"mcp":{"db":{"enabled":false}}}`).Entries; len(entries) > 0 {
		t.Errorf("got %v", entries)
	}
}

func TestAnExcerptReadsLikeTheWholeFile(t *testing.T) {
	const text = `{"history":["private"],"mcpServers":{"a":{"command":"x"}},"permissions":{"deny":["mcp__a__wipe"]},
		"projects":{"/other":{"mcpServers":{"private":{}}},"/repo":{"mcpServers":{"b":{"command":"y"}},"disabledMcpServers":["b"]}}}`
	excerpt, err := mcpconfig.Excerpt(strings.NewReader(text), "/repo")
	if err != nil || strings.Contains(excerpt, "private") {
		t.Fatalf("got %s, %v", excerpt, err)
	}
	got := parse(t, ".claude.json", excerpt)
	if got.Digest != parse(t, ".claude.json", text).Digest || got.Rules.DisabledBy("b") == "" || got.Rules.Restriction("a", "wipe") == "" {
		t.Errorf("%s reads as %+v", excerpt, got)
	}
}

func TestVariablesAreThoseThatComeFromTheEnvironment(t *testing.T) {
	spec := mcpconfig.Spec{
		Command: "${CLAUDE_PROJECT_DIR}${pathSeparator}${B}",
		Args:    []string{"${workspaceFolderBasename}", "${HOME}", "$${ESCAPED}"},
		Env:     map[string]string{"K": "${A:-x}${B}"},
	}
	if got := spec.Variables(); !slices.Equal(got, []string{"A", "B"}) {
		t.Errorf("got %q", got)
	}
}

func TestLiteralSecret(t *testing.T) {
	for _, c := range []struct {
		spec mcpconfig.Spec
		want string
	}{
		{mcpconfig.Spec{Env: map[string]string{"API_KEY": "dummy"}}, "the value of API_KEY"},
		{mcpconfig.Spec{Env: map[string]string{"API_KEY": "${KEY:-dummy}"}}, "the value of API_KEY"},
		{mcpconfig.Spec{Env: map[string]string{"API_KEY": "${KEY}", "MODE": "fast"}}, ""},
		{mcpconfig.Spec{Headers: map[string]string{"Authorization": "Bearer ${KEY}"}}, ""},
		{mcpconfig.Spec{Command: "run", Args: []string{"--token", "dummy"}}, "a part of its command line or URL"},
	} {
		if got := c.spec.LiteralSecret(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.spec, got, c.want)
		}
	}
}
