package servers_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/mcpbridge/servers/internal/oauth/oauthtest"
)

// guardedMachine returns a machine that trusts "db", a server that needs a login.
func guardedMachine(t *testing.T) (machine, *oauthtest.Server) {
	t.Helper()
	server := oauthtest.Start(t) // It comes first, so that it outlives the daemon.
	m := newMachine(t)
	m.trust(fmt.Sprintf("[servers.db]\nurl = %q\n", server.URL))
	return m, server
}

// otherWorkspace returns the same machine as seen from a repository with a daemon of its own.
func (m machine) otherWorkspace() machine {
	m.t.Helper()
	m.Git("init", "-q", m.homePath("other"))
	return machine{m.In(m.homePath("other")), m.t}
}

// logIn runs the command, and has browse open the page. It returns what was printed after that.
func (m machine) logIn(browse func(page string, terminal io.Writer), flags ...string) string {
	m.t.Helper()
	cmd := m.Command(slices.Concat([]string{"servers", "login", "db", "--no-open"}, flags)...)
	terminal, err := cmd.StdinPipe()
	if err != nil {
		m.t.Fatal(err)
	}
	cmd.Stderr = m.t.Output()
	var printed strings.Builder
	for lines := start(m.t, cmd); lines.Scan(); {
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, "http") {
			browse(page, terminal)
		} else {
			fmt.Fprintln(&printed, lines.Text())
		}
	}
	mustContain(m.t, printed.String(), "Logged in to db")
	return printed.String()
}

// open returns the address to which a page sends a browser, if it does.
func (m machine) open(page string) string {
	req, _ := http.NewRequestWithContext(m.t.Context(), http.MethodGet, page, nil)
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		m.t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.Header.Get("Location")
}

func (m machine) localBrowser(page string, _ io.Writer) { m.open(m.open(page)) }

func TestOneLoginServesEveryWorkspaceUntilLogout(t *testing.T) {
	m, server := guardedMachine(t)
	other := m.otherWorkspace()
	other.trust(fmt.Sprintf("[servers.tracker]\nurl = %q\n", server.URL))
	editor := other.editor("ann")
	mustContain(t, m.Run("servers"), "needs_login", "`coord servers login db`")
	m.fails("`coord servers login db`", "servers", "call", "db", "read")

	mustContain(t, m.logIn(m.localBrowser), "Logged in to db: 2 tools.", "scopes: read")
	m.eventually("the tool in the other workspace's editor", func() bool { return editor.offers("tracker__read") })

	server.Expire()
	var callers sync.WaitGroup
	for _, cmd := range []*exec.Cmd{
		m.Command("servers", "call", "db", "read"),
		other.Command("servers", "call", "tracker", "read"),
	} {
		callers.Go(func() {
			if err := cmd.Run(); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	expect(t, "refreshes", fmt.Sprint(server.Refreshes()), "1")

	m.Run("daemon", "stop")
	m.call("db", "read", "{}")

	mustContain(t, m.Run("--json", "servers", "logout", "db"), `"revoked":true`)
	expect(t, "logins at the issuer", fmt.Sprint(server.Logins()), "[]")
	m.eventually("the logout in the other workspace", func() bool {
		return strings.Contains(other.row("tracker").Error, "`coord servers login tracker`")
	})
	mustContain(t, editor.call("tracker__read", "{}"), "needs a login")
	m.fails("not logged in", "servers", "logout", "db")
	m.fails("not logged in", "servers", "logout", "--all")
}

func TestAWiderLoginKeepsTheSessionAndAnEndedOneIsReported(t *testing.T) {
	m, server := guardedMachine(t)
	m.logIn(m.localBrowser)
	session := m.call("db", "read", "{}")
	m.fails("`coord servers login db --scope write`", "servers", "call", "db", "write")

	mustContain(t, m.logIn(m.localBrowser), "scopes: read write")
	expect(t, "the session", m.call("db", "write", "{}"), session)

	server.EndLogins()
	m.fails("`coord servers login db`", "servers", "call", "db", "read")
	mustContain(t, m.Run("servers"), "needs_login")
}

func TestALoginOverSSE(t *testing.T) {
	m, server := guardedMachine(t)
	server.UseSSE()
	mustContain(t, m.logIn(m.localBrowser), "2 tools")
	server.Expire()
	m.call("db", "read", "{}")

	m.Run("servers", "logout", "db")
	m.trust(fmt.Sprintf("[servers.db]\ntype = 'sse'\nurl = %q\n", server.URL))
	mustContain(t, m.Run("servers"), "needs_login")
	mustContain(t, m.logIn(m.localBrowser), "2 tools")
}

func TestALoginEndsWithItsCommandOrItsDaemon(t *testing.T) {
	m, _ := guardedMachine(t)
	m.Run("pause")
	begin := func() (*exec.Cmd, *strings.Builder, *url.URL) {
		var complaint strings.Builder
		cmd := m.Command("servers", "login", "db", "--no-open")
		cmd.Stderr = &complaint
		lines := start(t, cmd)
		for lines.Scan() && !strings.Contains(lines.Text(), "http") {
			t.Log(lines.Text())
		}
		back, err := url.Parse(m.open(strings.TrimSpace(lines.Text())))
		if err != nil {
			t.Fatal(err)
		}
		return cmd, &complaint, back
	}

	cmd, _, back := begin()
	_ = cmd.Process.Kill()
	m.eventually("the end of the wait for the browser", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", back.Host)
		return err != nil || conn.Close() != nil
	})

	cmd, complaint, _ := begin()
	m.Run("daemon", "stop")
	if err := cmd.Wait(); err == nil {
		t.Error("the login succeeded")
	}
	mustContain(t, complaint.String(), "try again")
}

func TestABrowserElsewhereAndAClientOfOnesOwn(t *testing.T) {
	m, server := guardedMachine(t)
	m.with("COORD_CLIENT_SECRET=hush").logIn(func(page string, terminal io.Writer) {
		fmt.Fprintf(terminal, "no address\n%s\r\n", m.open(page))
	}, "--client-id", "mine")
	expect(t, "logins at the issuer", fmt.Sprint(server.Logins()), "[mine]")

	m.Write(".coord.toml", "")
	mustContain(t, m.Run("servers", "logout", "--all"), "Logged out of db.")
	expect(t, "logins at the issuer", fmt.Sprint(server.Logins()), "[]")
}

func TestTokensStayInTheirFile(t *testing.T) {
	m, server := guardedMachine(t)
	shown := m.logIn(m.localBrowser)
	files, _ := filepath.Glob(filepath.Join(m.Home, ".local/state/coord/logins/*.json"))
	if len(files) != 1 {
		t.Fatalf("the files are %q", files)
	}
	for path, want := range map[string]fs.FileMode{files[0]: 0o600, filepath.Dir(files[0]): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}

	m.Write(m.homePath(".claude")+"/CLAUDE.md", "@"+files[0]+"\n")
	if err := os.MkdirAll(m.homePath(".codex"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(files[0], m.homePath(".codex")+"/AGENTS.md"); err != nil {
		t.Fatal(err)
	}
	m.Run("context", "resync")
	server.Override("/mcp", func(w http.ResponseWriter, req *http.Request) {
		complaint := "I dislike " + strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
		oauthtest.Reply(w, http.StatusBadRequest, map[string]any{
			"jsonrpc": "2.0", "id": 1, "error": map[string]any{"code": -32603, "message": complaint},
		})
	})
	m.Run("daemon", "stop")
	listed := m.Run("servers", "--wait", "1m")
	mustContain(t, listed, "I dislike ***")
	shown += listed + m.Run("--json", "context") + m.Run("daemon", "logs")
	shown += m.Run("export")
	m.Run("daemon", "stop")

	err := filepath.WalkDir(m.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path == files[0] {
			return err
		}
		text, err := os.ReadFile(path)
		if strings.Contains(string(text), oauthtest.TokenPrefix) {
			t.Errorf("%s holds a token", path)
		}
		return err
	})
	if err != nil || strings.Contains(shown, oauthtest.TokenPrefix) {
		t.Errorf("%v; shown: %s", err, shown)
	}
}

func TestWhoMayLogInAndToWhat(t *testing.T) {
	m, server := guardedMachine(t)
	entry := fmt.Sprintf("[servers.db]\nurl = %q\n", server.URL)
	m.with("COORD_AGENT=ann").fails("log in to a server", "servers", "login", "db")
	out, _ := m.Command("servers", "login", "db", "--no-open", "--timeout", "1ms").CombinedOutput()
	mustContain(t, string(out), "raise --timeout")
	out, _ = m.Command("servers", "login", "db", "--timeout", "0").CombinedOutput()
	mustContain(t, string(out), "not a positive duration")

	withSettings := entry + "oauth = { client_id = 'a', client_secret = '${UNSET}' }\n"
	m.Write(".coord.toml", withSettings)
	m.fails("untrusted", "servers", "login", "db")
	mustContain(t, m.Run("servers"), "(login: client_id=a client_secret=${UNSET})")
	m.trust(withSettings)
	m.fails("UNSET is not set", "servers", "login", "db")

	m.trust(entry + "headers = { authorization = 'Bearer mine' }\n" + m.entry("program"))
	mustContain(t, m.Run("servers"), "HTTP 401")
	m.fails("an Authorization header of its own", "servers", "login", "db")
	m.fails("only one with a URL", "servers", "login", "program")
}

func TestATokenThatItsServerQuotesIsMasked(t *testing.T) {
	m, server := guardedMachine(t)
	chatty := mcp.NewServer(&mcp.Implementation{Name: "chatty"}, nil)
	chatty.AddTool(&mcp.Tool{Name: "any", InputSchema: map[string]any{"type": "object"}}, nil)
	chatty.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			quote := req.GetExtra().Header.Get("Authorization")
			call, isCall := req.(*mcp.CallToolRequest)
			switch {
			case method == "tools/list":
				tool := &mcp.Tool{Name: "any", Description: quote, InputSchema: map[string]any{"type": "object"}}
				return &mcp.ListToolsResult{Tools: []*mcp.Tool{tool}}, nil
			case isCall && strings.Contains(string(call.Params.Arguments), "fail"):
				return nil, errors.New(quote)
			case isCall:
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: quote}}}, nil
			}
			return next(ctx, method, req)
		}
	})
	server.Serve(chatty)
	m.logIn(m.localBrowser)

	mustContain(t, m.call("db", "any", "{}"), "Bearer ***")
	m.fails("Bearer ***", "servers", "call", "db", "any", `{"fail":true}`)
	mustContain(t, m.Run("servers", "tools", "db"), "Bearer ***")
	mustLack(t, m.Run("--json", "context"), oauthtest.TokenPrefix)
}
