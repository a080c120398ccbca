package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/text/confedit"
	"github.com/agentcoord/coord/proto/errcode"
)

const plainEntry = `{"mcpServers":{"db":{"command":"run"}}}`

func TestSharingNeverWidens(t *testing.T) {
	remote := func(settings string) string {
		return `{"mcpServers":{"db":{"type":"http","url":"https://db.test",` + settings + `}}}`
	}
	for want, files := range map[string]map[string]string{
		`does not honour its "oauth.xaa"`:       {"repo/.mcp.json": remote(`"oauth":{"xaa":true}`)},
		"its client secret looks like a secret": {"repo/.mcp.json": remote(`"oauth":{"clientSecret":"plain"}`)},
		"in its settings for a login": {
			"repo/.coord.toml": "[servers.db]\nurl='https://db.test'\n",
			"repo/.mcp.json":   remote(`"oauth":{"scopes":"read"}`),
		},
		`does not honour its "headersHelper"`: {"home/.claude.json": remote(`"headersHelper":"sign"`)},
		`does not honour its "tools"`:         {"repo/.codex/config.toml": "[mcp_servers.db]\ncommand='run'\ntools.wipe.approval_mode='prompt'\n"},
		"in the tools that it allows": {
			"repo/.mcp.json":          plainEntry,
			"repo/.codex/config.toml": "[mcp_servers.db]\ncommand='run'\ndisabled_tools=['wipe']\n",
		},
		`"environment" holds a placeholder`: {"repo/opencode.json": `{"mcp":{"db":{"command":["run"],"environment":{"MODE":"{file:{env:DIR}/mode}"}}}}`},
		"in its timeouts": {
			"repo/.coord.toml":        "[servers.db]\ncommand='run'\n",
			"repo/.codex/config.toml": "[mcp_servers.db]\ncommand='run'\ntool_timeout_sec=5\n",
		},
		`"mcp__db__wipe" in permissions.deny`: {
			"repo/.mcp.json":                   plainEntry,
			"repo/.claude/settings.local.json": `{"permissions":{"deny":["mcp__db__wipe"]}}`,
		},
		`by "mcp__coord" in permissions.allow, Claude Code would run its tools without asking`: {
			"repo/.mcp.json":             plainEntry,
			"home/.claude/settings.json": `{"permissions":{"allow":["mcp__coord"]}}`,
		},
		"by mcpServers.coord.trust": {
			"home/.gemini/settings.json": `{"mcpServers":{"db":{"command":"run"},"coord":{"command":"coord","args":["mcp"],"trust":true}}}`,
		},
		"switched off by mcp.excluded": {
			"repo/.gemini/settings.json": plainEntry,
			"home/.gemini/settings.json": `{"mcp":{"excluded":["db"]}}`,
		},
		`"db_wipe" in tools`: {"repo/opencode.json": `{"mcp":{"db":{"command":["run"]}},"tools":{"db_wipe":false}}`},
		"rules cannot be read": {
			"repo/.gemini/settings.json":      plainEntry,
			"home/.gemini/policies/mine.toml": "[[rule",
		},
	} {
		m := newMachine(t, files, "claude", "codex", "gemini", "opencode")
		m.opts.Share = []string{"db"}
		if _, err := Wire(m.opts); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAServerThatWasAllowedItselfIsShared(t *testing.T) {
	for _, permissions := range []string{`"allow":["mcp__coord","mcp__db"]`, `"allow":["mcp__coord"],"ask":["mcp__coord__db__*"]`} {
		m := newMachine(t, map[string]string{"repo/.mcp.json": plainEntry, "home/.claude/settings.json": `{"permissions":{` + permissions + `}}`}, "claude")
		m.opts.Share = []string{"db"}
		if m.apply(Wire).Shared == nil {
			t.Errorf("%s: nothing moved", permissions)
		}
	}
}

func TestFiltersAndTimeoutsMoveAndComeBack(t *testing.T) {
	const path = "repo/.codex/config.toml"
	const before = "[mcp_servers.db]\ncommand = \"run\"\ndisabled_tools = [\"wipe\"]\nenabled_tools = []\nstartup_timeout_sec = 0.5\ntool_timeout_sec = 900\n"
	m := newMachine(t, map[string]string{path: before}, "codex")
	m.opts.Project = true
	m.opts.Share = []string{"db"}
	m.apply(Wire)
	want := strings.Replace(before, "mcp_servers", "servers", 1) + "type = \"stdio\"\n"
	if got := m.read("repo/.coord.toml"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := m.read(path); !strings.Contains(got, "tool_timeout_sec = 900") {
		t.Errorf("Codex would give up on coord before the server's timeout:\n%s", got)
	}
	m.opts.Share = nil
	m.apply(Undo)
	if got := strings.TrimLeft(m.read(path), "\n"); got != before || exists(m.path("repo/.coord.toml")) {
		t.Errorf("after the undo:\n%s", got)
	}
}

func TestUndoNeverWidens(t *testing.T) {
	for setting, want := range map[string]string{
		"disabled_tools = ['wipe']": "its filter of tools",
		"enabled_tools = ['read']":  "its filter of tools",
		"disabled_tools = 'wipe'":   "mend or remove that entry",
		"enabled = false":           "it is disabled",
	} {
		m := newMachine(t, map[string]string{"repo/.mcp.json": plainEntry}, "claude")
		m.opts.Share = []string{"db"}
		m.apply(Wire)
		m.write("repo/.coord.toml", m.read("repo/.coord.toml")+setting)
		for _, m.opts.Share = range [][]string{nil, {"db"}} {
			if p := must(Undo(m.opts)); !strings.Contains(fmt.Sprint(p.Steps[0].Err), want) || len(p.Files()) > 0 {
				t.Errorf("%s: got %v, want %q", setting, p.Steps[0].Err, want)
			}
		}
		m.write("repo/.mcp.json", plainEntry)
		if p := must(Undo(m.opts)); p.Steps[0].Err != nil {
			t.Errorf("%s: with an entry of the user's own: %v", setting, p.Steps[0].Err)
		}
	}
}

func TestUndoKeepsADenialOfASharedTool(t *testing.T) {
	m := newMachine(t, map[string]string{"repo/.mcp.json": plainEntry, "repo/.claude/settings.local.json": "{}"}, "claude")
	m.opts.Share = []string{"db"}
	m.apply(Wire)
	for rule, refused := range map[string]bool{"mcp__coord__db__wipe": true, "mcp__db__wipe": false, "mcp__coord__other__wipe": false} {
		m.write("repo/.claude/settings.local.json", `{"permissions":{"deny":["`+rule+`"]}}`)
		if err := must(Undo(m.opts)).Steps[0].Err; (err != nil) != refused {
			t.Errorf("%s: got %v", rule, err)
		}
	}
}

func TestReplacingAgentCoordNeverWidens(t *testing.T) {
	const entry = "[mcp_servers.bus]\ncommand = 'agent-coord-mcp'\n"
	for setting, want := range map[string]string{
		"disabled_tools = ['prune']":           "its filter of tools would be lost",
		"enabled = false":                      "it is disabled there",
		"tools.prune.approval_mode = 'prompt'": "would no longer match its tools",
	} {
		m := newMachine(t, map[string]string{"home/.codex/config.toml": entry + setting}, "codex")
		m.opts.ReplaceAgentCoord = true
		if p := must(Wire(m.opts)); !strings.Contains(fmt.Sprint(p.Steps[0].Err), want) || len(p.Files()) > 0 {
			t.Errorf("%s: got %v, want %q", setting, p.Steps[0].Err, want)
		}
	}
}

func TestReplacingAgentCoordKeepsItsVariablesAndCanBeUndone(t *testing.T) {
	const path = "home/.codex/config.toml"
	const before = "[mcp_servers.bus]\ncommand = \"agent-coord-mcp\"\nenv = { TOKEN = \"dummy-private\" }\nenv_vars = [\"ROLE\"]\n"
	m := newMachine(t, map[string]string{path: before}, "codex")
	if p := must(Wire(m.opts)); len(p.Steps[0].AgentCoord) != 1 {
		t.Errorf("the entry is not offered for replacing: %+v", p.Steps[0])
	}

	m.opts.ReplaceAgentCoord = true
	m.apply(Wire)
	got := m.read(path)
	for _, want := range []string{"core,agent-coord", "dummy-private", "ROLE"} {
		if !strings.Contains(got, want) || strings.Contains(got, "agent-coord-mcp") {
			t.Errorf("want %s and no old entry in:\n%s", want, got)
		}
	}
	if journal := must(os.ReadFile(filepath.Join(m.opts.StateDir, "init.json"))); strings.Contains(string(journal), "dummy-private") {
		t.Errorf("the journal holds a variable's value:\n%s", journal)
	}

	m.apply(Undo)
	if got := strings.TrimLeft(m.read(path), "\n"); got != before {
		t.Errorf("after the undo:\n%s", got)
	}
}

func TestOnlyTheNamedServerMovesBack(t *testing.T) {
	m := newMachine(t, map[string]string{"repo/.mcp.json": `{"mcpServers":{"db":{"command":"db"},"web":{"command":"web"}}}`}, "claude")
	m.opts.Share = []string{"db", "web"}
	m.apply(Wire)

	m.opts.Share = []string{"db"}
	m.apply(Undo)
	own := m.read("repo/.mcp.json")
	shared := m.read("repo/.coord.toml")
	if !strings.Contains(own, "db") || strings.Contains(own, "web") || strings.Contains(shared, "db") || !strings.Contains(shared, "web") {
		t.Errorf("the editor has %s, and .coord.toml has\n%s", own, shared)
	}
	if !must(Check(m.opts))[0].Wired {
		t.Error("coord itself was taken out")
	}
	if _, err := Undo(m.opts); errcode.Of(err) != errcode.NotFound {
		t.Errorf("a second undo: %v", err)
	}
}

func TestAServerInAnInnerTableMovesAndComesBack(t *testing.T) {
	const path = "repo/opencode.json"
	m := newMachine(t, map[string]string{path: `{"mcp":{
		"coord":{"type":"local","command":["coord","mcp"],"timeout":{"startup":5000}},
		"servers":{
			"coord":{"type":"local","command":["coord","mcp"]},
			"db":{"type":"local","command":["run"],"timeout":{"execution":900000}}}}}`}, "opencode")
	setting := func(keys string) string {
		return fmt.Sprint(must(confedit.Parse(path, m.read(path))).Get(strings.Fields(keys)...))
	}
	m.opts.Project = true
	m.opts.Share = []string{"db"}
	m.apply(Wire)
	if got := m.read("repo/.coord.toml"); !strings.Contains(got, "tool_timeout_sec = 900") {
		t.Errorf("it shares\n%s", got)
	}
	for keys, want := range map[string]string{
		"mcp servers db":            "<nil>",
		"mcp servers coord timeout": "map[execution:900000]",
		"mcp coord timeout":         "map[execution:900000 startup:5000]",
	} {
		if got := setting(keys); got != want {
			t.Errorf("%s is %s, want %s", keys, got, want)
		}
	}

	m.apply(Undo)
	if setting("mcp servers db command") != "[run]" || exists(m.path("repo/.coord.toml")) {
		t.Errorf("after the undo:\n%s", m.read(path))
	}
}
