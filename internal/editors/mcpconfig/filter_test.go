package mcpconfig_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

const (
	claude   = ".mcp.json"
	codex    = ".codex/config.toml"
	gemini   = ".gemini/settings.json"
	opencode = "opencode.json"
	cursor   = ".cursor/mcp.json"
	vscode   = ".vscode/mcp.json"
	goose    = "goose/config.yaml"
	own      = ".coord.toml"
)

// entryWith reads an entry that has some more settings, in the syntax of its file.
func entryWith(t *testing.T, path, settings string) mcpconfig.Entry {
	t.Helper()
	format := map[string]string{
		codex:    "[mcp_servers.db]\ncommand = 'run'\n%s",
		own:      "[servers.db]\ncommand = 'run'\n%s",
		opencode: `{"mcp":{"db":{"command":["run"],%s}}}`,
		vscode:   `{"servers":{"db":{"command":"run",%s}}}`,
		goose:    "extensions: {db: {cmd: run, %s}}",
	}[path]
	if format == "" {
		format = `{"mcpServers":{"db":{"command":"run",%s}}}`
	}
	return parse(t, path, fmt.Sprintf(format, settings)).Entries[0]
}

func moved(t *testing.T, e mcpconfig.Entry) mcpconfig.Entry {
	t.Helper()
	fields, err := e.Fields()
	if err != nil {
		t.Fatal(err)
	}
	text, err := toml.Marshal(map[string]any{"servers": map[string]any{e.Name: fields}})
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, own, string(text)).Entries[0]
}

func TestFiltersHoldAlsoAfterAMove(t *testing.T) {
	for _, tc := range []struct{ path, settings, want string }{
		{codex, `disabled_tools = ["wipe"]`, "read write"},
		{codex, "enabled_tools = ['read', 'wipe']\ndisabled_tools = ['wipe']", "read"},
		{codex, `enabled_tools = []`, ""},
		{gemini, `"includeTools":["read(x)","wipe"],"excludeTools":["wipe"]`, "read"},
		{gemini, `"includeTools":[]`, ""},
		{goose, `available_tools: [read]`, "read"},
		{goose, `available_tools: []`, "read write wipe"},
		{claude, `"tools":["*"]`, "read write wipe"},
		{claude, `"tools":["read","write"],"includeTools":["write","wipe"]`, "write"},
		{cursor, `"disabledTools":["wipe"],"excludeTools":["write"]`, "read"},
	} {
		e := entryWith(t, tc.path, tc.settings)
		for _, e := range []mcpconfig.Entry{e, moved(t, e)} {
			var allowed []string
			for _, tool := range []string{"read", "write", "wipe"} {
				if e.Filter.Allows(tool) {
					allowed = append(allowed, tool)
				}
			}
			if got := strings.Join(allowed, " "); got != tc.want || e.Err != nil || e.Unhonoured != nil {
				t.Errorf("%s: it allows %q, want %q: %+v", tc.settings, got, tc.want, e)
			}
		}
		if moved(t, e).TrustDigest() != e.TrustDigest() {
			t.Errorf("%s: the move ends trust", tc.settings)
		}
	}
}

func TestTimeoutsAreInTheEditorsUnit(t *testing.T) {
	const s = time.Second
	for _, tc := range []struct {
		path, settings string
		want           mcpconfig.Timeouts
	}{
		{codex, "startup_timeout_sec = 20\ntool_timeout_sec = 1.5", mcpconfig.Timeouts{Startup: 20 * s, Tool: 3 * s / 2}},
		{codex, "startup_timeout_ms = 2000", mcpconfig.Timeouts{Startup: 2 * s}},
		{claude, `"timeout":600000`, mcpconfig.Timeouts{Tool: 600 * s}},
		{gemini, `"timeout":30000`, mcpconfig.Timeouts{Startup: 30 * s, Tool: 30 * s}},
		{opencode, `"timeout":5000`, mcpconfig.Timeouts{Startup: 5 * s, Tool: 5 * s, ResetByProgress: true}},
		{opencode, `"timeout":{"catalog":2000,"execution":9000}`, mcpconfig.Timeouts{Startup: 2 * s, Tool: 9 * s, ResetByProgress: true}},
		{goose, `timeout: 300`, mcpconfig.Timeouts{Startup: 300 * s, Tool: 300 * s}},
		{codex, "tool_timeout_sec = 1e30", mcpconfig.Timeouts{Tool: 365 * 24 * time.Hour}},
	} {
		e := entryWith(t, tc.path, tc.settings)
		if e.Timeouts != tc.want || moved(t, e).Timeouts != tc.want || e.Unhonoured != nil {
			t.Errorf("%s: got %+v, want %+v", tc.settings, e, tc.want)
		}
	}
}

func TestWhatIsNotHonouredIsNamed(t *testing.T) {
	for _, tc := range []struct {
		path, settings, want string
		barred               bool
	}{
		{claude, `"oauth":{}`, "oauth", false},
		{claude, `"headersHelper":"sign"`, "headersHelper", true},
		{claude, `"fromNextYear":false,"allowedTools":[]`, "allowedTools fromNextYear", false},
		{claude, `"timeout":60`, "timeout", false},
		{claude, `"headers":{"A":"b"}`, "headers", false},
		{claude, `"description":"d","headers":{},"autoApprove":[],"note":null`, "", false},
		{codex, "required = true\nscopes = ['a']", "required scopes", false},
		{codex, "tools.wipe.approval_mode = 'prompt'", "tools", false},
		{codex, "experimental_environment = 'remote'", "experimental_environment", true},
		{codex, "tool_timeout_sec = 'soon'", "tool_timeout_sec", false},
		{codex, "disabled_tools = 'wipe'", "", true},
		{gemini, `"trust":true`, "trust", false},
		{gemini, `"trust":false`, "", false},
		{opencode, `"oauth":false`, "", false},
		{cursor, `"timeout":5000`, "timeout", false},
		{vscode, `"sandboxEnabled":true`, "sandboxEnabled", true},
		{vscode, `"gallery":true`, "", false},
		{goose, `name: db, enabled: true, bundled: null, envs: {}`, "", false},
		{own, `disable_tools = ["wipe"]`, "disable_tools", true},
	} {
		e := entryWith(t, tc.path, tc.settings)
		if diff := cmp.Diff(tc.want, strings.Join(e.Unhonoured, " ")); diff != "" || (e.Err != nil) != tc.barred {
			t.Errorf("%s: error %v, diff %s", tc.settings, e.Err, diff)
		}
	}
}
