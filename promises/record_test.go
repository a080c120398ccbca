package promises

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
)

var record = flag.Bool("record", false, "add a folder to releases/ with what this tree's build writes")

// pinnedFiles has a resource of each kind, and the forms in which people save files.
var pinnedFiles = map[string]string{
	"AGENTS.md":                      "Use tabs. See @docs/style.md\n",
	"docs/style.md":                  "Règles — 日本語\n",
	"api/AGENTS.md":                  "\xef\xbb\xbfWith a mark\r\nand CRLF\r\n",
	"web/CLAUDE.md":                  "\xff\xfeU\x00T\x00F\x00-\x001\x006\x00\n\x00",
	"GEMINI.md":                      "Don\x92t guess\n",
	".claude/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Ship it\n---\nRun run.sh\n",
	".claude/skills/deploy/run.sh":   "echo shipped\n",
	".claude/skills/broken/SKILL.md": "---\nname: [\n---\n",
	".claude/agents/reviewer.md":     "---\nname: reviewer\ndescription: Reviews\n---\nReview.\n",
	".claude/commands/test.md":       "Run the tests.\n",
	".cursor/rules/go.mdc":           "---\nglobs: *.go\n---\nRun gofmt.\n",
	".mcp.json":                      `{"mcpServers": {"db": {"command": "db-server", "args": ["--stdio"]}}}`,
	".codex/config.toml":             "[mcp_servers.wiki]\ncommand = \"wiki-server\"\ndisabled_tools = [\"wipe\"]\n",
	".gitignore":                     "CLAUDE.local.md\n",
	"CLAUDE.local.md":                "Mine alone.\n",
	".coord.toml":                    settingsText,
}

// settingsText has each table and each key of .coord.toml that the manual gives an example of.
const settingsText = `[fleet]
setup = "true"
max_agents = 5
stall_after = "20m"
max_task_tokens = 5_000_000
max_daily_tokens = 50_000_000

[roles.writer]
description = "Writes notes"
command = ["sleep", "600"]
prompt = "Be brief."
setup = []
tools = ["fleet"]
fallback = "spare"

[roles.spare]
command = "sleep 300"

[land]
check = "test -f AGENTS.md"
onto = "main"
auto = false
timeout = "5m"
max_checks = 1

[prices."small-*"]
input = 1.0
output = 5.0
cache_read = 0.1
cache_write = 1.25

[servers.notes]
command = "notes-server"
args = ["--stdio"]
disabled_tools = ["wipe"]
`

// recorder drives the build that is released.
type recorder struct {
	*testing.T

	env     *testenv.Env
	release release
}

func recordRelease(t *testing.T) {
	number := len(must(os.ReadDir("releases"))) + 1
	r := recorder{T: t, env: testenv.New(t), release: release(filepath.Join("releases", fmt.Sprint(number)))}
	r.env.Vars = append(r.env.Vars, "COORD_HOOK_TIMEOUT=1m")
	must(0, os.Mkdir(string(r.release), 0o755))

	r.pin()
	questions := r.work()
	r.save(backupFile, []byte(r.run("export")))
	r.run("daemon", "stop")
	r.save(daemonFile, compress(must(os.ReadFile(must(workspace.ResolveIn(r.env.State, r.env.Dir)).StorePath()))))

	pg := must(storetest.StartPostgres(t.Context(), "fsync=off"))
	t.Cleanup(func() { _ = pg.Close() })
	r.env.Vars = append(r.env.Vars, "COORD_HUB_DB="+pg.URL)
	url := serveHub(t, r.env.Command("hub", "serve", "--listen", "127.0.0.1:0"))
	token := strings.TrimSpace(r.run("hub", "token", "create", "jo", "--person"))
	r.run("hub", "link", url, "--name", hubWorkspace, "--token", token)
	r.run("daemon", "stop")
	r.save(hubFile, compress(connect(t, store.Postgres, pg.URL).dump(t, pg)))

	// Some questions change the history, so they come last. A store is later asked without the settings.
	must(0, os.Remove(filepath.Join(r.env.Dir, ".coord.toml")))
	r.ask(answersFile, questions)

	t.Run("recording", func(t *testing.T) {
		recorder{T: t, env: emptyMachine(t), release: r.release}.recordMachine()
	})
}

// ask saves the answers to some commands.
func (r recorder) ask(file string, questions [][]string) {
	var answers []answer
	for _, args := range questions {
		answers = append(answers, answer{Args: args, Output: parseOutput(r.run(append([]string{"--json"}, args...)...))})
	}
	r.save(file, append(must(json.MarshalIndent(answers, "", "\t")), '\n'))
}

func (r recorder) run(args ...string) string {
	r.Helper()
	return r.env.Run(args...)
}

// create runs a command that makes something, and returns the id of that.
func (r recorder) create(args ...string) string {
	var made struct{ ID string }
	must(0, json.Unmarshal([]byte(r.run(append([]string{"--json"}, args...)...)), &made))
	return made.ID
}

func (r recorder) save(name string, data []byte) {
	must(0, os.WriteFile(r.release.path(name), data, 0o644))
}

func (r recorder) pin() {
	for path, content := range pinnedFiles {
		r.env.Write(path, content)
	}
	r.run("context", "pin")

	file := must(os.Create(r.release.path(checkoutFile)))
	archive := zip.NewWriter(file)
	for _, path := range append(slices.Sorted(maps.Keys(pinnedFiles)), "coord.lock") {
		must(must(archive.Create(path)).Write(must(os.ReadFile(filepath.Join(r.env.Dir, path)))))
	}
	must(0, archive.Close())
	must(0, file.Close())
}

// work makes a history, and returns the commands that show it. What they print may
// not depend on the time, so nothing is left to expire.
func (r recorder) work() (questions [][]string) {
	r.run("import", "agent-coord", writeOldMail(r.env))
	r.run("join", "ann", "--role", "api")
	r.run("prune")
	r.run("join", "robert")
	r.run("--as", "robert", "rename", "bob")
	r.run("--as", "ann", "rooms", "join", "api")
	r.run("--as", "ann", "rooms", "topic", "api", "REST")
	r.run("--as", "bob", "send", "ann", "This one was read")
	r.run("--as", "ann", "read")
	r.run("--as", "bob", "send", "ann", "Please add paging — für «alle» 订单")
	r.run("--as", "bob", "send", "#api", "Paging is on its way")

	first := r.create("task", "send", "api", "Write the change")
	second := r.create("task", "send", "bob", "Review the change")
	r.run("task", "send", "bob", "Ship the change", "--after", second)
	r.run("--as", "ann", "task", "claim")
	request := r.create("--as", "ann", "approvals", "request", "Drop the index", "--task", first)
	r.run("approve", request)
	r.run("--as", "ann", "task", "done", first, "--result", "Written")

	r.run("message", "erase", r.create("send", "ann", "Sent by mistake"))
	r.run("task", "reassign", r.create("task", "send", "ann", "Write the guide"), "docs")
	landed, sentBack := r.writeCode()
	r.countTokens()

	r.run("context", "share", "auth", "Tokens last a week")
	r.run("reservations", "strict", "on")
	r.run("masking", "on")
	r.run("pause", "bob")
	return [][]string{
		{"--as", "ann", "read", "--peek"},
		{"tail", "--follow=false"},
		{"search", "paging"},
		{"rooms", "list"},
		{"task", "list", "--full"},
		{"task", "show", first},
		{"task", "show", landed},
		{"task", "show", sentBack},
		{"audit", "--task", landed},
		{"usage"},
		{"search", "mistake"},
		{"approvals", "--all"},
		{"audit", "--task", first},
		{"context", "cat", "auth"},
		{"reservations"},
		{"masking"},
		{"resume", "bob"},
		{"prune", "--restore"},
		{"search", "long ago"},
	}
}

// writeCode returns a task whose work has passed the check and landed, and one whose work was sent back.
func (r recorder) writeCode() (landed, sentBack string) {
	r.env.Git("add", "--all")
	r.env.Git("commit", "--quiet", "--message", "Add the context")
	r.run("fleet", "trust", "land")
	dir := filepath.Join(r.env.Home, "eve")
	r.env.Git("worktree", "add", "--quiet", "-b", "eve", dir)
	eve := r.env.In(dir)
	eve.Run("join", "eve")

	complete := func(file string) string {
		id := r.create("task", "send", "eve", "Write "+file)
		eve.Run("--as", "eve", "task", "claim", id)
		eve.Write(file, "size = 50\n")
		eve.Git("add", file)
		eve.Git("commit", "--quiet", "--message", "Add "+file)
		eve.Run("--as", "eve", "task", "done", id)
		return id
	}
	landed = complete("paging.conf")
	r.run("land", landed)
	sentBack = complete("sorting.conf")
	r.run("task", "send-back", sentBack, "Add a test", "--comment", "sorting.conf:1: Too many")
	return landed, sentBack
}

// countTokens has a hook report a transcript.
func (r recorder) countTokens() {
	transcript := r.env.Write(filepath.Join(r.env.Home, "s1.jsonl"), transcriptLine)
	hook := r.env.Command("--as", "dee", "hook", "claude")
	hook.Stdin = strings.NewReader(`{"session_id":"s1","hook_event_name":"Stop","transcript_path":"` + transcript + `"}`)
	must(testenv.Output(hook))
	if counted := r.run("usage"); !strings.Contains(counted, "dee") {
		r.Fatalf("no tokens were counted:\n%s", counted)
	}
}
