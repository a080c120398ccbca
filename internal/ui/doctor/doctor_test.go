package doctor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestUnread(t *testing.T) {
	now := time.Now()
	fresh, old := now.Add(-maxUnreadAge+time.Second).UnixMilli(), now.Add(-maxUnreadAge-time.Second).UnixMilli()
	for _, c := range []struct {
		agent *coordv1.Agent
		want  Status
	}{
		{&coordv1.Agent{State: "gone"}, OK},
		{&coordv1.Agent{State: "idle", Unread: 1, OldestUnreadAt: fresh}, OK},
		{&coordv1.Agent{State: "idle", Unread: 1, OldestUnreadAt: old}, Failed},
		{&coordv1.Agent{State: "idle", Unread: 1, OldestUnreadAt: old, Paused: true}, Advice},
		{&coordv1.Agent{State: "waiting", Unread: 1, OldestUnreadAt: old}, Advice},
		{&coordv1.Agent{State: "gone", Unread: 1, OldestUnreadAt: fresh}, Advice},
	} {
		if got, _, fix := judgeUnread(c.agent, now); got != c.want || (fix == "") != (got == OK) {
			t.Errorf("%v: got %s with the fix %q", c.agent, got, fix)
		}
	}
}

func TestAMisspeltBudgetIsAFinding(t *testing.T) {
	e := testenv.New(t)
	e.Write(".coord.toml", "[fleet]\nmax_daily_token = 1000\n")
	if out, err := e.Command("doctor").Output(); err == nil || !bytes.Contains(out, []byte("max_daily_tokens")) {
		t.Errorf("got %v:\n%s", err, out)
	}
}

// The daemon is running, and an attached editor restarts it whenever it stops.
func TestFixUnderAnEditor(t *testing.T) {
	e := testenv.New(t)
	e.Run("join", "ann")
	for i := range 12 {
		e.Run("send", "ann", fmt.Sprintf("note %02d %s", i, strings.Repeat(".", 3000)))
	}
	var daemon struct{ Store string }
	e.JSON(&daemon, "daemon", "status")
	e.Run("daemon", "stop")
	data, err := os.ReadFile(daemon.Store)
	if err != nil {
		t.Fatal(err)
	}
	for page := range slices.Chunk(data, 4096) {
		if bytes.Contains(page, []byte("note 05")) {
			clear(page)
		}
	}
	e.Write(daemon.Store, string(data))

	bridge := e.Command("--as", "bob", "mcp")
	stdin, _ := bridge.StdinPipe()
	if err := bridge.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stdin.Close(); _ = bridge.Wait() }()
	fmt.Fprintln(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"join","arguments":{}}}`)
	testenv.Eventually(t, "the editor has joined", func() bool {
		out, _ := e.Command("--json", "audit").Output()
		return bytes.Contains(out, []byte(`"bob"`))
	})

	if out, err := e.Command("doctor").Output(); err == nil || !bytes.Contains(out, []byte("coord doctor --fix")) {
		t.Fatalf("got %v:\n%s", err, out)
	}
	if out := e.Run("doctor", "--fix"); !strings.Contains(out, "lost 1 of the 1") || !strings.Contains(out, "rows of messages") {
		t.Errorf("it does not say what was lost:\n%s", out)
	}
	if kept, _ := filepath.Glob(filepath.Join(filepath.Dir(daemon.Store), "damaged-*", "coord.db")); len(kept) != 1 {
		t.Errorf("the damaged copies are %v", kept)
	}
	e.Run("send", "ann", "note after")
	if got := e.Run("--as", "ann", "read"); strings.Count(got, "note ") != 12 || strings.Contains(got, "note 05") {
		t.Errorf("ann read %d notes", strings.Count(got, "note "))
	}
	e.Run("doctor")
}
