//go:build e2e && history

package upgrade

import (
	"encoding/json"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// A machine is a home and a repository, with a coord of its own that can be replaced.
type machine struct {
	*testenv.Repo

	t     *testing.T
	coord string
}

func newMachine(t *testing.T, binary string) *machine {
	m := &machine{Repo: testenv.NewRepo(t), t: t}
	bin := filepath.Join(m.Home, "bin")
	must(0, os.Mkdir(bin, 0o700))
	must(0, os.Symlink(must(os.Executable()), filepath.Join(bin, editorProgram)))
	m.coord = filepath.Join(bin, "coord")
	m.Vars = append(m.Vars, "PATH="+bin+":"+os.Getenv("PATH"), "COORD_HOOK_TIMEOUT=1m")
	m.install(binary)

	t.Cleanup(func() {
		if err := testenv.StopDaemons(filepath.Join(m.Home, ".local", "state", "coord")); err != nil {
			t.Error(err)
		}
	})
	return m
}

// install renames a binary over the installed one, as "make install" does.
func (m *machine) install(binary string) {
	must(testenv.Output(m.Program("cp", binary, m.coord+".new")))
	must(0, os.Rename(m.coord+".new", m.coord))
}

func (m *machine) command(args ...string) *exec.Cmd { return m.Program(m.coord, args...) }

func (m *machine) run(args ...string) string {
	m.t.Helper()
	out, err := testenv.Output(m.command(args...))
	if err != nil {
		m.t.Fatal(err)
	}
	return string(out)
}

// field runs a command with --json, and returns the text at a path of keys.
func (m *machine) field(path string, args ...string) string {
	m.t.Helper()
	var value any
	must(0, json.Unmarshal([]byte(m.run(append([]string{"--json"}, args...)...)), &value))
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	text, _ := value.(string)
	return text
}

// await runs a command until it prints a text.
func (m *machine) await(text string, args ...string) {
	m.t.Helper()
	var out []byte
	defer func() {
		if m.t.Failed() {
			m.t.Logf("coord %s last said:\n%s", args, out)
		}
	}()
	testenv.Eventually(m.t, "coord says "+text, func() bool {
		out, _ = m.command(args...).CombinedOutput()
		return strings.Contains(string(out), text)
	})
}

// serve starts a server, and returns its URL and a way to stop it.
func (m *machine) serve(args ...string) (url string, stop func()) {
	server := m.command(args...)
	url = must(testenv.StartServer(server))
	stop = func() {
		_ = server.Process.Signal(syscall.SIGTERM) // It may have been stopped before.
		_ = server.Wait()
	}
	m.t.Cleanup(stop)
	return url, stop
}

// An agent is the test's side of an editor.
type agent struct {
	t      *testing.T
	socket string
}

func (m *machine) agent(name string) agent { return agent{m.t, editorSocket(m.Home, name)} }

// openEditor starts an editor by hand, outside the fleet.
func (m *machine) openEditor(name string) agent {
	editor := m.Program(filepath.Join(filepath.Dir(m.coord), editorProgram))
	editor.Env = append(slices.Clone(m.Vars), "COORD_AGENT="+name)
	editor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(editor.StdinPipe())
	must(0, editor.Start())
	m.t.Cleanup(func() {
		_ = syscall.Kill(-editor.Process.Pid, syscall.SIGKILL) // This ends its bridge and its hooks too.
		_ = editor.Wait()
	})

	a := m.agent(name)
	a.hears(name)
	return a
}

func (a agent) try(method string, argument any) (reply string, _ error) {
	client, err := rpc.Dial("unix", a.socket)
	if err != nil {
		return "", err
	}
	defer client.Close()
	err = client.Call("Editor."+method, argument, &reply)
	return reply, err
}

func (a agent) do(method string, argument any) string {
	a.t.Helper()
	reply, err := a.try(method, argument)
	if err != nil {
		a.t.Fatalf("%s: %s: %v", a.socket, method, err)
	}
	return reply
}

// use calls a tool, which must succeed.
func (a agent) use(tool, arguments string) string {
	a.t.Helper()
	response := a.do("Use", ToolCall{tool, arguments})
	contains(a.t, response, `"ok":true`)
	return response
}

// hears waits until a text with the pattern has reached the model, and returns all that has.
func (a agent) hears(pattern string) (heard string) {
	a.t.Helper()
	defer func() {
		if a.t.Failed() {
			a.t.Logf("%s has heard:\n%s", a.socket, heard)
		}
	}()
	testenv.Eventually(a.t, "the model hears "+pattern, func() bool {
		heard, _ = a.try("Heard", "")
		return regexp.MustCompile(pattern).MatchString(heard)
	})
	return heard
}
