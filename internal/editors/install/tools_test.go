package install

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/internal/editors"
)

func TestChosenToolsLastUntilOthersAreChosen(t *testing.T) {
	for _, name := range editors.Names() {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, nil, name)
			m.opts.Variables = []string{"OPENAI_API_KEY"}
			untouched := m.tree()
			hasFleet := func() bool {
				return strings.Contains(string(must(json.Marshal(m.tree()))), "core,fleet")
			}

			m.opts.Tools = []string{"core", "fleet"}
			m.apply(Wire)
			again := m.apply(Wire)
			m.opts.Tools = nil
			plain := m.apply(Wire)
			if !hasFleet() || len(again.Files())+len(plain.Files()) > 0 || !must(Check(m.opts))[0].Wired {
				t.Errorf("the tools are missing, or a later run has changed them: %v", m.tree())
			}

			m.opts.Tools = []string{"core"}
			m.apply(Wire)
			if hasFleet() {
				t.Errorf("the fleet's tools are still there: %v", m.tree())
			}
			m.apply(Undo)
			if diff := cmp.Diff(untouched, m.tree()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestChosenToolsKeepSharedServers(t *testing.T) {
	m := newMachine(t, map[string]string{"home/.codex/config.toml": "[mcp_servers.db]\ncommand = \"db\"\n"}, "codex")
	m.opts.Share = []string{"db"}
	m.apply(Wire)
	m.opts.Share = nil
	m.opts.Tools = []string{"core", "fleet"}
	m.apply(Wire)
	if got := m.read("home/.codex/config.toml"); !strings.Contains(got, `"core,fleet,servers"`) {
		t.Errorf("got %s", got)
	}
}

func TestALeadsEntryNamesTheVariablesThatAgentsNeed(t *testing.T) {
	const own = "[mcp_servers.coord]\ncommand = \"coord\"\nargs = [\"mcp\"]\n" +
		"env_vars = [\"MINE\", { name = \"CODEX_HOME\", source = \"local\" }]\n"
	m := newMachine(t, map[string]string{"home/.codex/config.toml": own}, "codex", "gemini", "claude")
	m.opts.Tools = []string{"all"}
	m.opts.Variables = []string{"https_proxy", "GEMINI_API_KEY", "CODEX_HOME", "CODEX_THREAD_ID", "DATABASE_PASSWORD"}
	m.apply(Wire)

	for file, counts := range map[string]map[string]int{
		"home/.codex/config.toml":    {"MINE": 1, "CODEX_HOME": 1, "GEMINI_API_KEY": 1, "https_proxy": 1, "THREAD": 0, "DATABASE": 0},
		"home/.gemini/settings.json": {`"${GEMINI_API_KEY:-}"`: 1, "DATABASE": 0},
		"home/.claude.json":          {"API_KEY": 0},
	} {
		for text, want := range counts {
			if got := strings.Count(m.read(file), text); got != want {
				t.Errorf("%s is there %d times, want %d: %s", text, got, want, m.read(file))
			}
		}
	}
}
