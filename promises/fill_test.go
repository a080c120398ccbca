package promises

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// What the scenario and its readers share. The stored databases have these for good.
const (
	serveScript = "exec coord mcp\n"
	sendKey     = "a key that is tried again"
)

// transcriptLine is one response of a model, as Claude Code notes it.
const transcriptLine = `{"type":"assistant","timestamp":"2020-01-01T10:20:00Z",` +
	`"message":{"id":"m1","model":"big","usage":{"input_tokens":1,"output_tokens":2,` +
	`"cache_read_input_tokens":3,"cache_creation_input_tokens":4}}}` + "\n"

// stepTable is empty whenever a command has ended. Its format is held by stored.txt.
const stepTable = "job_steps"

// storePresent stores a database of each engine. Every row is one that the built
// binary wrote. No one store has them all, so a table comes from the first that has any.
func storePresent(t *testing.T, schema string) {
	sources := scenario(t)
	pg := must(storetest.StartPostgres(t.Context(), "fsync=off"))
	defer pg.Close()
	for _, d := range []database{empty(t, store.SQLite), connect(t, store.Postgres, pg.URL)} {
		db := d.open(t)
		for table, columns := range d.schema() {
			if table != "migrations" && table != stepTable && !strings.HasPrefix(table, "search_") {
				d.copyTable(t, table, columns, sources)
			}
		}
		must(0, messaging.NewSearchService(must(db.Workspace(t.Context(), "local"))).UpdateIndex(t.Context())) // each engine builds its own index
		must(0, os.MkdirAll("stores", 0o755))
		must(0, os.WriteFile(storedName(schema, d.engine), compress(d.dump(t, pg)), 0o644))
	}
}

func compress(data []byte) []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	must(w.Write(data))
	must(0, w.Close())
	return zipped.Bytes()
}

func (d database) copyTable(t *testing.T, table string, columns []string, sources []database) {
	marks := make([]string, len(columns))
	for i := range marks {
		marks[i] = fmt.Sprint("$", i+1)
	}
	for _, source := range sources {
		rows := source.read(table, columns)
		for _, row := range rows {
			for i, value := range row {
				if b, ok := value.([]byte); ok && b == nil {
					row[i] = []byte{} // not NULL
				} else if n, ok := value.(int64); ok && d.isBoolean(table, columns[i]) {
					row[i] = n != 0
				}
			}
			if i := slices.Index(columns, `"ws"`); i >= 0 {
				row[i] = 1 // a hub numbers its workspaces otherwise
			}
			must(d.Exec(fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, table, strings.Join(columns, ", "), strings.Join(marks, ", ")), row...))
		}
		if len(rows) > 0 {
			return
		}
	}
	t.Errorf("the scenario writes no row of %s", table)
}

func (d database) isBoolean(table, column string) bool {
	rows := must(d.Query(fmt.Sprintf(`SELECT %s FROM %s LIMIT 0`, column, table)))
	defer rows.Close()
	must(0, rows.Err())
	return strings.HasPrefix(must(rows.ColumnTypes())[0].DatabaseTypeName(), "BOOL")
}

func (d database) dump(t *testing.T, pg *storetest.PostgresServer) []byte {
	if t.Failed() {
		t.FailNow()
	}
	if d.engine == store.SQLite {
		return must(os.ReadFile(d.snapshot(t).address))
	}
	dump := must(exec.Command(filepath.Join(pg.Bin, "pg_dump"), "--inserts", "--no-owner", "--no-privileges", pg.URL).Output())
	// Without psql's commands, the settings and the schema's name, any client can load it anywhere.
	return regexp.MustCompile(`(?m)^(\\(un)?restrict|SET |SELECT pg_catalog).*\n|\bpublic\.`).ReplaceAll(dump, nil)
}

func (d database) snapshot(t *testing.T) database {
	copied := empty(t, store.SQLite)
	must(d.Exec(`VACUUM INTO $1`, copied.address))
	return copied
}

// scenario uses every feature that stores something, and returns the daemon's store
// before and after linking, and the hub's before and after a restart.
func scenario(t *testing.T) []database {
	e := testenv.New(t)
	e.Vars = append(e.Vars, "COORD_HOOK_TIMEOUT=1m")
	useContext(e)
	useArchive(t, e)
	useBus(t, e)
	useEditor(t, e)
	useCode(e)
	useTokens(t, e)
	e.Run("fleet", "create", "ada", "--spec", "Take notes", "--", "cat")
	defer e.Run("fleet", "delete", "ada")
	e.Run("fleet", "create", "gus", "--spec", "Take more notes", "--", "cat")
	defer e.Run("fleet", "delete", "gus")
	e.Run("fleet", "stop", "gus")
	var daemon struct{ Store string }
	e.JSON(&daemon, "daemon", "status")
	live := connect(t, store.SQLite, daemon.Store)
	testenv.Eventually(t, "the logs are written", func() bool {
		return len(live.rows(`SELECT 1 FROM local_activity, server_calls, local_notes, troubles`)) > 0
	})
	unlinked := live.snapshot(t)

	hub := e.Command("hub", "serve", "--listen", "127.0.0.1:0")
	url := serveHub(t, hub)
	e.Run("hub", "link", url, "--name", "shop", "--token", strings.TrimSpace(e.Run("hub", "token", "create", "jo", "--person")))
	linked, hubStore := live.snapshot(t), connect(t, store.SQLite, filepath.Join(e.State, "hub", "hub.db"))
	joined := hubStore.snapshot(t)

	// A hub drops old history as it starts.
	must(0, hub.Process.Kill())
	_ = hub.Wait()
	serveHub(t, e.Command("hub", "serve", "--listen", strings.TrimPrefix(url, "http://"), "--retain", "30d"))
	testenv.Eventually(t, "the hub has begun to drop history", func() bool { return len(hubStore.rows(`SELECT 1 FROM horizon`)) > 0 })
	return []database{unlinked, linked, joined, hubStore.snapshot(t)}
}

// serveHub starts a hub, and returns its URL.
func serveHub(t *testing.T, hub *exec.Cmd) string {
	out := bufio.NewReader(must(hub.StdoutPipe()))
	must(0, hub.Start())
	t.Cleanup(func() { _ = hub.Wait() })
	return strings.TrimSpace(must(out.ReadString('\n')))
}

func useContext(e *testenv.Env) {
	e.Write("AGENTS.md", "Use tabs.\n")
	e.Write("serve.sh", serveScript)
	e.Write(".mcp.json", `{"mcpServers": {"inner": {"command": "sh", "args": ["serve.sh"]}}}`)
	e.Run("context", "add", "skills")
	e.Run("context", "add", "drafts")
	e.Run("context", "remove", "drafts")
	e.Run("servers", "trust", "inner", "--wait", "1m")
	e.Run("servers", "call", "inner", "list_agents")
	e.Run("context", "share", "auth", "Tokens last a week")
}

// writeOldMail returns a state folder of agent-coord-mcp, with a message that is old enough to prune.
func writeOldMail(e *testenv.Env) string {
	old := filepath.Join(e.Home, "old")
	e.Write(filepath.Join(old, "inbox", "ann.jsonl"), `{"id":"a1","ts":1000000000000,"from":"bob","to":"ann","text":"From long ago"}`+"\n")
	e.Write(filepath.Join(old, "agents.json"), `{"ann": {"agentId": "ann", "registeredAt": 1000000000000, "lastHeartbeat": 1000000000000}}`)
	return old
}

// handOutOldMail has ann read her oldest message, and give it back unconfirmed.
func handOutOldMail(t *testing.T, e *testenv.Env) {
	messages := e.Client(agentsocket.Options{}).Messages()
	read := must(messages.Read(t.Context(), &coordv1.ReadRequest{Caller: &coordv1.Caller{Name: "ann"}, Source: "inbox", Limit: 1}))
	must(messages.Release(t.Context(), &coordv1.ReleaseRequest{Lease: read.GetLease()}))
}

func useArchive(t *testing.T, e *testenv.Env) {
	e.Run("import", "agent-coord", writeOldMail(e))
	e.Run("--as", "visitor", "rooms", "join", "api")
	e.Run("join", "ann", "--role", "api")
	handOutOldMail(t, e)
	e.Run("prune")
	var slip struct{ ID string }
	e.JSON(&slip, "send", "ann", "Sent by mistake")
	e.Run("message", "erase", slip.ID)
}

func useBus(t *testing.T, e *testenv.Env) {
	e.Run("join", "robert")
	e.Run("--as", "robert", "rename", "bob")
	e.Run("--as", "bob", "send", "ann", "Please add paging — für «alle» 订单")
	must(e.Client(agentsocket.Options{Name: "ann"}).Messages().Send(t.Context(), &coordv1.SendRequest{Caller: &coordv1.Caller{Key: sendKey}, To: "bob", Text: "On it"}))
	bob := e.Client(agentsocket.Options{Name: "bob"})
	must(bob.Messages().Read(t.Context(), &coordv1.ReadRequest{})) // a lease that stays open
	must(bob.Brake().SpendWake(t.Context(), &coordv1.SpendWakeRequest{}))

	var first, asked struct{ ID string }
	e.JSON(&first, "task", "send", "api", "Write the change")
	e.Run("task", "send", "bob", "Review the change", "--after", first.ID)
	e.Run("--as", "ann", "task", "claim")
	e.JSON(&asked, "--as", "ann", "approvals", "request", "Drop the index", "--task", first.ID)
	e.Run("reject", asked.ID)
	e.Run("--as", "ann", "reserve", "api/**")
	e.Run("reservations", "strict", "on")
	e.Run("masking", "on")
	e.Run("resume", "--wakes", "50")
	e.Run("pause", "bob")

	server := tmuxtest.Server(t)
	e.Vars = append(e.Vars, "TMUX="+server.Socket+",0,0")
	e.Run("join", "cy")
	e.Run("--as", "cy", "attach", tmuxtest.Pane(t, server, "cat"))
}

// useEditor has xargs stand in for an editor: a program other than a shell, which runs hooks and stays.
func useEditor(t *testing.T, e *testenv.Env) {
	editor := e.Program("xargs", "-I", "{}", "sh", "-c", "coord hook claude <{} >/dev/null; echo done")
	editor.Env = append(slices.Clone(e.Vars), "COORD_AGENT=dee")
	in, out := must(editor.StdinPipe()), bufio.NewReader(must(editor.StdoutPipe()))
	must(0, editor.Start())
	t.Cleanup(func() { _ = editor.Wait() })
	hook := func(event string) {
		must(fmt.Fprintln(in, e.Write(filepath.Join(e.Home, "event.json"), `{"session_id":"s1",`+event+`}`)))
		must(out.ReadString('\n'))
	}
	hook(`"hook_event_name":"SessionStart","source":"startup"`)
	e.Run("--as", "ann", "send", "dee", "The schema moved")
	hook(`"hook_event_name":"UserPromptSubmit","prompt":"Go on"`)

	transcript := e.Write(filepath.Join(e.Home, "s1.jsonl"), transcriptLine)
	hook(`"hook_event_name":"StopFailure","error":"billing_error","transcript_path":"` + transcript + `"`)
}

// useTokens has dee's transcript counted, and leaves a gap.
func useTokens(t *testing.T, e *testenv.Env) {
	e.Run("usage")
	person := e.Client(agentsocket.Options{})
	gap := &coordv1.UsageGap{Id: "chat", Editor: "cursor", Reason: "it keeps no counts"}
	must(person.Usage().ReportUsage(t.Context(), &coordv1.ReportUsageRequest{Serial: 7, Gaps: []*coordv1.UsageGap{gap}}))
}

// useCode leaves a task whose landing waits, and a conflict between its author and another agent.
func useCode(e *testenv.Env) {
	worktrees := map[string]*testenv.Env{}
	for _, name := range []string{"eve", "fay"} {
		dir := filepath.Join(e.Home, name)
		e.Git("worktree", "add", "--quiet", "-b", name, dir)
		worktrees[name] = e.In(dir)
		worktrees[name].Run("join", name)
	}

	eve := worktrees["eve"]
	var task struct{ ID string }
	e.JSON(&task, "task", "send", "eve", "Set the page size")
	eve.Run("--as", "eve", "task", "claim")
	eve.Write("paging.conf", "size = 50\n")
	eve.Git("add", "paging.conf")
	eve.Git("commit", "--quiet", "--message", "Add paging")
	eve.Run("--as", "eve", "task", "done", task.ID)

	worktrees["fay"].Write("paging.conf", "size = 20\n")
	e.Run("conflicts")
	e.Write("paging.conf", "The person's own\n")
	_ = e.Command("land", task.ID).Run() // It exits with 1, since that file is in the way.
}
