package promises

// This file records and opens a whole machine: the state folder, the fleet's worktrees, and the refs in git.

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/testenv"
)

// machineTop is where a recorded machine lies. Its state holds absolute paths and hashes of them, so it
// cannot move.
const machineTop = "/tmp/coord-release"

// emptyMachine returns an environment whose home and repository are yet to be made. Tests take turns with it.
func emptyMachine(t *testing.T) *testenv.Env {
	lock := flock.New(machineTop+".lock", flock.SetPermissions(0o644))
	must(0, lock.Lock())
	t.Cleanup(func() { _ = lock.Close() })

	e := testenv.New(t)
	e.Home = filepath.Join(machineTop, "home")
	e.Dir = filepath.Join(machineTop, "repo")
	e.State = filepath.Join(e.Home, ".local", "state", "coord")
	e.Vars = append(e.Vars, "HOME="+e.Home)

	remove := func() {
		must(0, testenv.StopDaemons(e.State))
		must(0, workspace.RemoveAll(machineTop))
	}
	remove() // A test that was killed has left its files.
	t.Cleanup(remove)
	must(0, os.Mkdir(machineTop, 0o700))
	return e
}

// recordMachine leaves a stopped fleet agent with a task that has landed, and with later work. A task that
// had yet to land would be tied to the name of the host.
func (r recorder) recordMachine() {
	e := r.env
	must(0, os.Mkdir(e.Home, 0o700))
	e.Write("AGENTS.md", "Use tabs.\n")
	e.Write(".coord.toml", settingsText)
	e.Git("init", "--quiet", "--template=", "--initial-branch=main")
	e.Git("add", "--all")
	e.Git("commit", "--quiet", "--message", "Start")

	r.run("workspaces", "join", "shop")
	// The setting keeps the PATH, and the record is to have nothing of this machine's.
	must(testenv.Output(e.Program("env", "PATH=/usr/bin:/bin", testenv.Binary(r.T), "alerts", "set", "true")))
	r.run("context", "add", filepath.Dir(e.Write(filepath.Join(e.Home, "notes", "style.md"), "Be plain.\n")))
	r.run("fleet", "trust", "--all")
	r.run("fleet", "create", "ada", "--role", "writer")
	var shown struct{ Agent struct{ Worktree string } }
	e.JSON(&shown, "fleet", "show", "ada")
	ada := e.In(shown.Agent.Worktree)

	task := r.create("task", "send", "ada", "Write the notes")
	ada.Run("--as", "ada", "task", "claim", task)
	ada.Write("notes.md", "Completed.\n")
	ada.Run("--as", "ada", "task", "done", task)
	r.run("land", task)
	ada.Write("draft.md", "Not committed.\n")
	r.run("fleet", "stop", "ada")

	r.run("daemon", "stop")
	must(testenv.Output(e.Program("tar", "-c", "-z", "-f", must(filepath.Abs(r.release.path(machineFile))),
		"--exclude=daemon.log*", "-C", machineTop, "home", "repo")))
	r.ask(machineAnswersFile, [][]string{
		{"alerts"},
		{"context", "sources"},
		{"fleet", "list"},
		{"land"},
	})
}

func (r release) testMachine(t *testing.T) {
	e := emptyMachine(t)
	must(testenv.Output(e.In(machineTop).Program("tar", "-x", "-z", "--no-same-owner", "-f", r.path(machineFile))))
	r.askAgain(t, e, machineAnswersFile)

	e.Run("fleet", "trust", "--all") // Trust is for one folder on one disk, and this is a copy.
	e.Run("fleet", "restart", "ada")
	e.Run("fleet", "stop", "ada")
	e.Run("land", "ada")
	if files := e.Git("ls-tree", "--name-only", "main"); !strings.Contains(files, "draft.md\nnotes.md") {
		t.Errorf("not all of the agent's work has landed:\n%s", files)
	}
	e.Run("fleet", "delete", "ada")
}
