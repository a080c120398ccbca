package servers_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// mock is the path of the mock server, which TestMain builds.
var mock string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "mockserver")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	mock = filepath.Join(dir, "mockserver")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", mock, "github.com/agentcoord/coord/internal/testenv/mockserver").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// machine is a user's machine with the built binary on it.
type machine struct {
	*testenv.Env
	t *testing.T
}

func newMachine(t *testing.T) machine {
	t.Helper()
	t.Parallel()
	return machine{testenv.New(t), t}
}

// with returns the same machine as seen from a shell with more variables.
func (m machine) with(vars ...string) machine {
	env := m.In(m.Dir)
	env.Vars = slices.Concat(m.Vars, vars)
	return machine{env, m.t}
}

// entry is a table of .coord.toml that runs the mock, with a journal of its own.
func (m machine) entry(name string, flags ...string) string {
	args, _ := json.Marshal(append(flags, "-journal", m.homePath(name)))
	return fmt.Sprintf("[servers.%q]\ncommand = %q\nargs = %s\n", name, mock, args)
}

// homePath is a path that is not in the repository.
func (m machine) homePath(name string) string {
	return filepath.Join(m.Home, strings.ReplaceAll(name, "/", "-"))
}

// journal counts the times that a server noted line.
func (m machine) journal(name, line string) (n int) {
	text, _ := os.ReadFile(m.homePath(name))
	for noted := range strings.Lines(string(text)) {
		if noted == line+"\n" {
			n++
		}
	}
	return n
}

// trust writes .coord.toml and trusts all of it.
func (m machine) trust(config string) {
	m.t.Helper()
	m.Write(".coord.toml", config)
	m.Run("servers", "trust", "--all", "--wait", "1m")
}

func (m machine) call(server, tool, arguments string) string {
	m.t.Helper()
	return strings.TrimSuffix(m.Run("servers", "call", server, tool, arguments), "\n")
}

// fails runs a command that must exit 1 and print want.
func (m machine) fails(want string, args ...string) {
	m.t.Helper()
	cmd := m.Command(args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), want) {
		m.t.Fatalf("coord %q: %v with %s; want status 1 and %q", args, cmd.ProcessState, out, want)
	}
}

type row struct {
	Kind, Name, Status, Error string
	ContentHash               string `json:"content_hash"`
	Tools                     []struct{ Name, Description string }
}

// row returns a server's row in the snapshot.
func (m machine) row(name string) row {
	m.t.Helper()
	var snap struct{ Resources []row }
	m.JSON(&snap, "context")
	for _, found := range snap.Resources {
		if found.Kind == "mcp_server" && found.Name == name {
			return found
		}
	}
	return row{}
}

func (m machine) eventually(what string, done func() bool) {
	m.t.Helper()
	testenv.Eventually(m.t, what, done)
}

// process finds the running process that a tool named.
func (m machine) process(pid string) *coordv1.Process {
	m.t.Helper()
	n, _ := strconv.Atoi(pid)
	p := proc.Find(n)
	if p == nil {
		m.t.Fatalf("no process %q", pid)
	}
	return p
}

func (m machine) awaitEnd(p *coordv1.Process) {
	m.t.Helper()
	m.eventually("the end of the server", func() bool { return !proc.Alive(p) })
}

// listen starts the mock on loopback and returns its URL.
func (m machine) listen(flags ...string) (url string, cmd *exec.Cmd) {
	m.t.Helper()
	cmd = m.Program(mock, flags...)
	lines := start(m.t, cmd)
	lines.Scan()
	return lines.Text(), cmd
}

func start(t *testing.T, cmd *exec.Cmd) *bufio.Scanner {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 32<<20)
	return lines
}

// editor is a bare MCP client of a bridge, so that tests choose ids and see bytes.
type editor struct {
	t  *testing.T
	in io.Writer
	// greeting is the bridge's answer to the handshake.
	greeting string

	mu    sync.Mutex
	lines []string
}

func (m machine) editor(agent string) *editor {
	m.t.Helper()
	// With a parent of its own, the bridge does not take the test's commands for its agent's.
	return m.attach(m.with("COORD_AGENT="+agent).Program(mock, "-parent-of", "coord mcp --tools core,servers"))
}

func (m machine) attach(cmd *exec.Cmd) *editor {
	m.t.Helper()
	e := m.startEditor(cmd)
	e.greeting = e.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	e.write(`"method":"notifications/initialized"`)
	return e
}

// startEditor does no handshake.
func (m machine) startEditor(cmd *exec.Cmd) *editor {
	m.t.Helper()
	in, err := cmd.StdinPipe()
	if err != nil {
		m.t.Fatal(err)
	}
	e := &editor{t: m.t, in: in}
	lines := start(m.t, cmd)
	ended := make(chan struct{})
	m.t.Cleanup(func() { // A bridge outlives its parent for a moment, and would start a stopped daemon again.
		_ = in.Close()
		<-ended
	})
	go func() {
		defer close(ended)
		for lines.Scan() {
			e.mu.Lock()
			e.lines = append(e.lines, lines.Text())
			e.mu.Unlock()
		}
	}()
	return e
}

func (e *editor) write(members string) { fmt.Fprintf(e.in, `{"jsonrpc":"2.0",%s}`+"\n", members) }

// take waits for a line that holds part, and removes it.
func (e *editor) take(part string) string {
	e.t.Helper()
	for deadline := time.Now().Add(testenv.Timeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		e.mu.Lock()
		i := slices.IndexFunc(e.lines, func(line string) bool { return strings.Contains(line, part) })
		if i >= 0 {
			defer e.mu.Unlock()
			line := e.lines[i]
			e.lines = slices.Delete(e.lines, i, i+1)
			return line
		}
		e.mu.Unlock()
	}
	e.t.Fatalf("the bridge never wrote %s", part)
	return ""
}

func (e *editor) request(method, params string) string {
	e.t.Helper()
	e.write(fmt.Sprintf(`"id":"r","method":%q,"params":%s`, method, params))
	return e.take(`"id":"r"`)
}

// call returns the whole response.
func (e *editor) call(tool, arguments string) string {
	e.t.Helper()
	return e.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// text returns the text of a result that is no error.
func (e *editor) text(tool, arguments string) string {
	e.t.Helper()
	var response struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	line := e.call(tool, arguments)
	if json.Unmarshal([]byte(line), &response) != nil || response.Result.IsError || len(response.Result.Content) != 1 {
		e.t.Fatalf("%s: got %.500s", tool, line)
	}
	return response.Result.Content[0].Text
}

func (e *editor) offers(tool string) bool {
	return strings.Contains(e.request("tools/list", "{}"), `"name":"`+tool+`"`)
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.300q, want %.300q", what, got, want)
	}
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.1000s", part, text)
		}
	}
}
