package testenv_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestRepoIsIsolatedAndDeletedWithItsTest(t *testing.T) {
	t.Setenv("COORD_AGENT", "from-the-developer")
	var repo *testenv.Repo
	t.Run("use", func(t *testing.T) {
		repo = testenv.NewRepo(t)
		repo.Write("docs/a.md", "text")
		repo.Git("add", ".")
		repo.Git("commit", "-m", "Add a page")
		if got := repo.Git("log", "--format=%s", "main"); got != "Add a page\nStart\n" {
			t.Errorf("the log of main is %q", got)
		}

		out, err := testenv.Output(repo.Program("sh", "-c", `printf %s "$HOME,$COORD_AGENT"`))
		if want := repo.Home + ","; err != nil || string(out) != want {
			t.Errorf("HOME and COORD_AGENT are %q (%v), want %q", out, err, want)
		}
	})

	if _, err := os.Stat(filepath.Dir(repo.Home)); !os.IsNotExist(err) {
		t.Errorf("the folder outlived its test: %v", err)
	}
}

func TestAFleetEndsWithItsTest(t *testing.T) {
	var started []*coordv1.Process
	t.Run("use", func(t *testing.T) {
		e := testenv.New(t)
		e.Run("fleet", "create", "ada", "--", "sh", "-c", "echo $$ > ~/new; mv ~/new ~/pid; exec cat")
		var pid int
		testenv.Eventually(t, "the agent runs", func() bool {
			text, _ := os.ReadFile(filepath.Join(e.Home, "pid"))
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			return pid != 0
		})
		// Above the agent are its supervisor and tmux.
		started = append(started, proc.Ancestors(pid)[:2]...)
		started = append(started, proc.Find(pid))
	})

	testenv.Eventually(t, "all have ended", func() bool { return !slices.ContainsFunc(started, proc.Alive) })
}

func TestOutputOfAFailedCommandIsInItsError(t *testing.T) {
	cmd := exec.Command("sh", "-c", "echo $((1+1))out; echo $((1+2))err >&2; exit 1")
	_, err := testenv.Output(cmd)
	if err == nil || !strings.Contains(err.Error(), "2out\n3err") {
		t.Errorf("got %v, want both outputs", err)
	}
}

func TestServeReportsAServerThatEndsWithoutAURL(t *testing.T) {
	_, err := testenv.StartServer(exec.Command("sh", "-c", "exit 3"))
	if err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("got %v, want the exit status", err)
	}
}

func TestEditorSkipsNotificationsAndChecksResponses(t *testing.T) {
	// The server, cat, sends back each line, so a request serves as its own response.
	editor, err := testenv.StartEditor(exec.Command("cat"))
	if err != nil {
		t.Fatal(err)
	}
	defer editor.Close()

	editor.Call("join", `"agentId":%q`, "ann")
	if _, err := editor.Expect(`"id":2,"method":"tools/call","params":{"name":"join","arguments":{"agentId":"ann"}}`); err != nil {
		t.Error(err)
	}
	editor.Send("ping", "{}")
	if _, err := editor.Expect("pong"); err == nil {
		t.Error("a response without the wanted text was accepted")
	}
}
