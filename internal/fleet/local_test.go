package fleet_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestTasksAreFollowedThroughHooks(t *testing.T) {
	r := newRig(t)
	const spec = "-V; $(touch pwned) #{pane_id}\nC-c;"
	r.create("Ada", spec, "drop-early-input")
	if a := r.await("ada", "idle"); a.GetSpec() != spec || a.GetMetadata()["fleet_mcp_role"] != "coder" {
		t.Errorf("got %v", a)
	}
	r.fails("not busy", "fleet", "cancel", "ada")
	r.fails(`did you mean "ada"`, "fleet", "task", "adda", "x")
	r.fails("control character", "fleet", "task", "ada", "a\x1bb")
	r.fails("already exists", "fleet", "create", "ADA", "--spec", "x", "--", "x")

	r.Run("fleet", "task", "ada", "HANG on")
	r.fails("is busy", "fleet", "task", "ada", "more")
	r.awaitHang("ada")
	r.Run("daemon", "stop")
	r.has(r.Run("fleet", "cancel", "ada"), "canceling")
	r.await("ada", "idle")
	r.Run("fleet", "task", "ada", strings.Repeat("long ", 5000))
	r.await("ada", "idle")

	launches, prompts := r.logged("Ada")
	if len(launches) != 1 || len(prompts) != 3 {
		t.Fatalf("%d launches got %q, want one to get each task once", len(launches), prompts)
	}
	r.has(prompts[0], "You are the agent Ada", fmt.Sprintf("%q", spec))
	r.has(prompts[2], "fetch_status")
	if got, want := r.history("ada"), []string{"completed", "canceled", "completed"}; !slices.Equal(got, want) {
		t.Errorf("history: got %q, want %q", got, want)
	}
	r.has(r.Run("read"), "is completed", "all done")
	r.has(r.Run("--json", "fleet", "log", "ada", "--page-size", "2", "--page", "7"), `"type":"prompt"`, "pwned", `"total_count":13`, `"total_pages":7`)
	r.has(r.Run("fleet", "log", "ada", "--page", "9"), "no page 9; the last is")
}

func TestEveryLaunchIsAlikeAndNoSecretIsStored(t *testing.T) {
	r := newRig(t)
	r.Vars = append(r.Vars, "DAEMON_ONLY=1")
	r.Run("who")
	r.Vars[len(r.Vars)-1] = "API_KEY=hunter2-env"
	r.create("ada", "HANG", "hunter2-arg")
	r.Vars = r.Vars[:len(r.Vars)-1]
	r.awaitHang("ada")
	var launches []*launch
	for n := 1; n < 3; n++ {
		if n == 2 {
			r.Run("daemon", "stop")
		}
		launches, _ = r.logged("ada")
		must(0, syscall.Kill(launches[n-1].PID, syscall.SIGKILL))
		testenv.Eventually(t, "it runs again", func() bool { launches, _ = r.logged("ada"); return len(launches) > n })
		if n == 1 { // The new run is told the task's text, and so hangs too.
			r.awaitPrompt("You were restarted")
			r.Run("fleet", "cancel", "ada")
		}
		r.await("ada", "idle")
	}
	for _, later := range launches[1:] {
		if diff := cmp.Diff(launches[0], later, cmpopts.IgnoreFields(launch{}, "PID", "At")); diff != "" {
			t.Error(diff)
		}
	}
	if env := launches[0].Env; !slices.Contains(env, "API_KEY=hunter2-env") || slices.Contains(env, "DAEMON_ONLY=1") || launches[0].Dir != r.show("ada").GetWorktree() {
		t.Errorf("launched as %+v", launches[0])
	}
	if _, prompts := r.logged("ada"); len(prompts) != 2 || !strings.Contains(prompts[1], "You were restarted") {
		t.Errorf("got %q, want the task and one reminder", prompts)
	}
	must(0, filepath.WalkDir(r.State, func(path string, d fs.DirEntry, _ error) error {
		if !d.Type().IsRegular() {
			return nil // To open a named pipe is to wait for its other end.
		}
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "hunter2") {
			t.Errorf("%s holds a secret", path)
		}
		return nil
	}))
}

func TestCrashesBackOffAndEndInFailed(t *testing.T) {
	r := newRig(t)
	r.Vars = append(r.Vars, "API_KEY=hunter2-env")
	r.create("ada", "x", "crash")
	a := r.await("ada", "failed")
	r.has(a.GetReason()+a.GetLastOutput(), "status 1", "flux capacitor with the key *** in "+a.GetWorktree())
	launches, _ := r.logged("ada")
	if len(launches) != 5 {
		t.Fatalf("%d launches, want 5", len(launches))
	}
	for i, l := range launches[1:] {
		if gap, least := l.At.Sub(launches[i].At), 500*time.Millisecond<<i; gap < least {
			t.Errorf("pause %d took %v, want %v or more", i, gap, least)
		}
	}
	r.fails("offline", "fleet", "task", "ada", "x")
	testenv.Eventually(t, "its task fails", func() bool { return slices.Equal(r.history("ada"), []string{"failed"}) })

	r.fails("give it again", "fleet", "restart", "ada")
	r.Run(append([]string{"fleet", "restart", "ada", "--"}, r.mockCommand("ada")...)...)
	r.await("ada", "idle")
}

func TestACommandThatCannotStartLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.Write("plain", "#!/bin/sh\n")
	must(0, os.Chmod(r.Write("orphan", "#!/no/such/shell\n"), 0o700))
	r.Git("add", ".")
	r.Git("commit", "-m", "Scripts")
	for command, want := range map[string]string{
		"no-such-editor": `"no-such-editor" is not on the PATH`,
		"./missing":      "no such file",
		"./plain":        "permission denied",
		"./orphan":       "#! line",
	} {
		r.fails(want, "fleet", "create", "ada", "--spec", "x", "--", command)
		r.leftNothing()
	}
	r.has(r.Run("--json", "task", "list"), `"tasks":[]`)
}

func TestVanishedPane(t *testing.T) {
	r := newRig(t)
	r.create("ada", "x")
	pane := r.await("ada", "idle").GetPane()
	must(0, r.Program("tmux", "-S", pane.GetSocket(), "kill-pane", "-t", pane.GetTarget()).Run())
	r.has(r.await("ada", "stopped").GetReason(), "pane")
	r.fails("has no pane", "fleet", "attach", "ada")
	r.fails("not on the PATH", "fleet", "restart", "ada", "--", "no-such-editor")
	r.fails("could not start", "fleet", "restart", "ada", "--", "./missing")
	r.has(r.Run("fleet", "delete", "ada"), "changed nothing")
	r.leftNothing()
}

func (r *rig) leftNothing() {
	r.t.Helper()
	folders, _ := filepath.Glob(filepath.Join(r.State, "worktrees", "*", "*"))
	left := r.Git("branch", "--list", "fleet/*") + strings.Join(folders, " ")
	if left != "" || strings.Count(r.Git("worktree", "list"), "\n") != 1 || strings.Contains(r.Run("--json", "who"), `"ada"`) {
		r.t.Errorf("left behind: %s %s %s", left, r.Git("worktree", "list"), r.Run("who"))
	}
	r.has(r.Run("--json", "fleet", "list"), `"agents":[]`)
}

func TestStallIsFlaggedAndToldOnce(t *testing.T) {
	r := newRig(t)
	r.Write(".coord.toml", "[fleet]\nstall_after = \"1s\"\nmax_agents = 1\n")
	r.create("ada", "HANG")
	r.awaitHang("ada")
	r.fails("the cap", "fleet", "create", "bob", "--spec", "x", "--", "x")
	testenv.Eventually(t, "it is flagged", func() bool { return r.show("ada").GetStalled() })
	r.Run("daemon", "stop")
	r.Run("fleet", "cancel", "ada")
	if r.await("ada", "idle").GetStalled() {
		t.Error("it is still flagged")
	}
	if mail := r.Run("read"); strings.Count(mail, "seems stalled") != 1 {
		t.Errorf("the sender got %q", mail)
	}
}

func TestDeleteKeepsWork(t *testing.T) {
	for name, tc := range map[string]struct {
		do     func(tree *testenv.Env)
		branch string
		kept   bool
	}{
		"uncommitted": {do: func(*testenv.Env) {}, branch: "fleet/ada"},
		"detached": {branch: "fleet/ada", do: func(e *testenv.Env) {
			e.Git("checkout", "-q", "--detach")
			e.Git("commit", "--allow-empty", "-m", "Loose")
		}},
		"diverged": {branch: "fleet/ada-saved", do: func(e *testenv.Env) {
			e.Git("commit", "--allow-empty", "-m", "Ahead")
			e.Git("checkout", "-q", "--detach", "main")
		}},
		"ignored worktree": {branch: "fleet/ada", kept: true, do: func(e *testenv.Env) {
			e.Write(".gitignore", ".wt/\n")
			e.Git("worktree", "add", "--detach", ".wt/sub")
		}},
		"nested repository": {branch: "fleet/ada", kept: true, do: func(e *testenv.Env) {
			e.Git("init", "-q", "lib")
			e.Git("-C", "lib", "commit", "--allow-empty", "-m", "Own")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.create("ada", "HANG")
			r.awaitHang("ada")
			r.Run("--as", "ada", "reserve", "src/**")
			tree := r.In(r.show("ada").GetWorktree())
			tc.do(tree)
			tree.Write("work.txt", "staged")
			tree.Git("add", "work.txt")
			tree.Write("work.txt", "precious")
			for _, hook := range []string{"pre-commit", "reference-transaction"} {
				must(0, os.Chmod(r.Write(".git/hooks/"+hook, "#!/bin/sh\nexit 1\n"), 0o700))
			}
			r.Write(".git/worktrees/ada/index.lock", "")
			r.Write(filepath.Join(r.Home, ".gitconfig"), "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n")
			r.Vars = slices.DeleteFunc(r.Vars, func(v string) bool { return strings.Contains(v, "_NAME=") || strings.Contains(v, "_EMAIL=") })

			var resp coordv1.DeleteFleetAgentResponse
			r.JSON(&resp, "fleet", "delete", "ada")
			r.has(resp.GetMessage(), "branch "+tc.branch+",")
			r.has(r.Git("show", tc.branch+":work.txt", tc.branch+"~:work.txt"), "preciousstaged")
			if _, err := os.Stat(tree.Dir); (err == nil) != tc.kept || (resp.GetAgent().GetWorktree() != "") != tc.kept {
				t.Errorf("the worktree: %v; %v", err, &resp)
			}
			if launches, _ := r.logged("ada"); syscall.Kill(launches[0].PID, 0) == nil {
				t.Error("its editor still runs")
			}
			r.has(r.Run("--json", "task", "list"), `"status":"canceled"`)
			r.Run("--as", "bob", "reserve", "src/**")

			r.create("ada", "again")
			if a := r.await("ada", "idle"); a.GetBranch() != "fleet/ada-2" || len(r.history("ada")) != 1 || strings.Contains(r.Run("fleet", "log", "ada"), "HANG") {
				t.Errorf("a namesake inherits something: %v", a)
			}
		})
	}
}

func TestRolesNeedTrust(t *testing.T) {
	r := newRig(t)
	r.Write(".coord.toml", fmt.Sprintf("[servers.x]\ncommand = \"x\"\n[fleet]\nsetup = \"/bin/sh setup.sh\"\n[roles.Reviewer]\nprompt = \"Be blunt.\"\ncommand = %q\n",
		strings.Join(r.mockCommand("ada"), " ")))
	r.Vars = append(r.Vars, "NPM_TOKEN=hunter2-env")
	r.Write("setup.sh", "echo no disk left for $NPM_TOKEN; exit 3")
	create := []string{"fleet", "create", "ada", "--spec", "x", "--role", "reviewer"}
	r.fails("coord fleet trust Reviewer", create...)
	r.has(r.Run("fleet", "trust", "reviewer"), "/bin/sh setup.sh")
	r.fails("commit it", create...)
	r.Git("add", ".")
	r.Git("commit", "-m", "Roles")
	r.fails("no disk left for ***", create...)
	r.leftNothing()

	r.Write("setup.sh", `echo "$COORD_AGENT" > made`)
	r.Git("commit", "-am", "Mend")
	r.fails("setup.sh changed", create...)
	r.Run("fleet", "trust", "--all")
	r.Run(create...)
	r.has(string(must(os.ReadFile(filepath.Join(r.await("ada", "idle").GetWorktree(), "made")))), "ada")
	_, prompts := r.logged("ada")
	r.has(prompts[0], "role Reviewer", "Be blunt.")
	r.Run("fleet", "untrust", "reviewer")
	r.has(r.Run("fleet", "roles"), "need trust")
}

func TestWithNoConfigAnInstalledEditorStarts(t *testing.T) {
	r := newRig(t)
	create := []string{"fleet", "create", "ada", "--spec", "x"}
	r.fails("install one", create...)
	for _, name := range []string{"../x", "a b", "#{pid}", "é", strings.Repeat("a", 21)} {
		r.fails("letters, digits and hyphens", "fleet", "create", name, "--spec", "x")
	}
	r.fails("no role", append(create, "--role", "x")...)
	r.fails("no project", append(create, "--project", "x")...)
	r.leftNothing()

	must(0, os.Chmod(r.Write(filepath.Join(r.bin, "claude"), "#!/bin/sh\nexec "+strings.Join(r.mockCommand("ada", "drop-line-and-enter"), " ")), 0o700))
	r.Run(append(create, "--project", "repo")...)
	r.await("ada", "idle")
	if _, prompts := r.logged("ada"); len(prompts) != 1 || strings.Count(prompts[0], "You are the agent") != 1 {
		t.Errorf("it got %q, want its spec once", prompts)
	}
	r.has(string(must(os.ReadFile(filepath.Join(r.Home, ".claude/settings.json")))), "hook claude")
}

func TestACommandWithoutHooksGetsItsSpecButAShellDoesNot(t *testing.T) {
	r := newRig(t)
	r.Run("fleet", "create", "sh", "--spec", "x", "--", "/bin/sh")
	r.Run("fleet", "create", "ada", "--spec", "plain words", "--", "/bin/sh", "-c", `while read -r line; do echo "$line" >> ~/got; done`)
	testenv.Eventually(t, "ada is idle", func() bool { return r.show("ada").GetStatus() == "idle" })
	if got := string(must(os.ReadFile(filepath.Join(r.Home, "got")))); strings.Count(got, "plain words") != 1 {
		t.Errorf("it got %q", got)
	}
	testenv.Eventually(t, "the shell is held", func() bool { return strings.Contains(r.show("sh").GetReason(), "shell's prompt") })
}

func TestACommandWithoutHooksCannotGrantTrust(t *testing.T) {
	r := newRig(t)
	r.Write(".coord.toml", "[roles.x]\ncommand = 'x'\n[servers.x]\ncommand = 'x'\n")
	r.Git("add", ".")
	r.Git("commit", "-m", "Settings")
	r.Run("fleet", "create", "ada", "--spec", "x", "--", "/bin/sh", "-c", "coord fleet trust x; coord servers trust x; exit 0")
	if said := r.await("ada", "stopped").GetLastOutput(); strings.Count(said, "only the person can grant trust") != 2 {
		t.Errorf("it was told %q", said)
	}
	r.has(r.Run("fleet", "roles"), "need trust")
}

func TestTasksReachTheEditorWhileAnotherWindowIsOpen(t *testing.T) {
	r := newRig(t)
	r.create("ada", "x")
	pane := r.await("ada", "idle").GetPane()
	must(0, r.Program("tmux", "-S", pane.GetSocket(), "new-window", "-t", "agent-ada:", "/bin/cat", "-").Run())
	r.Run("fleet", "task", "ada", "HANG")
	r.awaitHang("ada")
	r.Run("fleet", "cancel", "ada")
	r.await("ada", "idle")
}
