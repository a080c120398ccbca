//go:build e2e && linux

package sync

// This file runs the commands whose writes go to git or to files of their own.

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/testenv"
)

// agentScript commits one file as any agent would, with no sync, and leaves another uncommitted.
const agentScript = `set -e
coord task claim "$1"
mkdir api
echo "$2" >api/committed.txt
git add api
git commit --quiet --message Begin
echo "$2 too" >uncommitted.txt
coord task done "$1" --result "$3"
echo "$2 later" >later.txt
echo "$2" >ignored.txt
coord send user finished
exec cat
`

// landWork has a fleet agent complete a task, lands that, and deletes the agent with its later work.
func landWork(sh *shell, e *testenv.Env) []promise {
	text := rand.Text()
	result := rand.Text()
	e.Write(".git/info/exclude", "ignored.txt\n")
	start := revision(e, "main")

	var task struct{ ID string }
	e.JSON(&task, "task", "send", "ada", "Write two files")
	script := e.Write(filepath.Join(e.Home, "agent.sh"), fmt.Sprintf("set -- %s %s %s\n%s", task.ID, text, result, agentScript))
	sh.run("coord fleet create ada -- sh %s", script)
	testenv.Eventually(sh.t, "the agent has finished", func() bool { return strings.Contains(e.Run("search", "finished"), "ada") })

	ref := "refs/coord/tasks/" + task.ID + "/commit"
	completion := promise{what: "a task's code", mention: revision(e, ref), stored: true, files: gitFiles(e, ref, start)}

	sh.run("coord land %s", task.ID)
	landing := promise{what: "a landing", mention: revision(e, "main"), stored: true, files: gitFiles(e, "refs/heads/main", start)}
	landing.files[filepath.Join(e.Dir, "api", "committed.txt")] = text
	landing.files[filepath.Join(e.Dir, ".git", "index")] = "uncommitted.txt"

	sh.run("coord fleet delete ada")
	deletion := promise{what: "a deleted agent's work", request: "/DeleteFleetAgent", files: gitFiles(e, "refs/heads/fleet/ada", start)}
	kept := must(filepath.Glob(filepath.Join(e.State, "kept", "*", "ada", "ignored.txt")))
	deletion.files[kept[0]] = text

	return []promise{completion, {what: "a result", request: result, mention: result, stored: true}, landing, deletion}
}

func revision(e *testenv.Env, name string) string { return strings.TrimSpace(e.Git("rev-parse", name)) }

// gitFiles returns the file of a ref, and those of the objects that it has added since a commit.
// Objects are compressed, so their names are their markers.
func gitFiles(e *testenv.Env, ref, since string) map[string]string {
	files := map[string]string{filepath.Join(e.Dir, ".git", ref): revision(e, ref)}
	for id := range strings.FieldsSeq(e.Git("rev-list", "--objects", "--no-object-names", ref, "--not", since)) {
		files[filepath.Join(e.Dir, ".git", "objects", id[:2], id[2:])] = ""
	}
	return files
}

// pruneAndExport archives an old message, and then saves a backup.
func pruneAndExport(sh *shell, e *testenv.Env) []promise {
	marker := rand.Text()
	old := filepath.Join(e.Home, "old")
	mail := fmt.Sprintf(`{"id":"a1","ts":1000000000000,"from":"bob","to":"ann","text":"%s %[1]s"}`+"\n", marker)
	e.Write(filepath.Join(old, "inbox", "ann.jsonl"), mail)
	_, imported := sh.run("coord import agent-coord %s", old)
	sh.run("coord prune --keep-orphans")

	backup := filepath.Join(e.Home, "backup.jsonl")
	_, exported := sh.run("coord export >%s", backup)
	return []promise{
		{what: "an import", mention: marker, end: imported, stored: true},
		{what: "a prune", request: "ArchiveService/Prune", mention: marker, stored: true},
		{what: "an export", end: exported, files: map[string]string{backup: marker}},
	}
}

// saveSettings runs the commands that rename a file into place.
func saveSettings(sh *shell, e *testenv.Env) []promise {
	marker := rand.Text()
	e.Write(filepath.Join(marker, "AGENTS.md"), "Use tabs.\n")

	var promises []promise
	for _, command := range []struct{ line, file, text string }{
		{"coord init --client claude", filepath.Join(e.Home, ".claude", "settings.json"), "hook claude"},
		{"coord reservations hook", filepath.Join(e.Dir, ".git", "hooks", "pre-commit"), "coord"},
		{"coord context pin", filepath.Join(e.Dir, "coord.lock"), marker},
		{"coord alerts set true " + marker, filepath.Join(e.State, "alerts.json"), marker},
	} {
		_, end := sh.run("%s", command.line)
		promises = append(promises, promise{what: command.line, end: end, files: map[string]string{command.file: command.text}})
	}
	return promises
}

// joinWorkspace makes the state folder, and the file that says where the repository belongs.
func joinWorkspace(sh *shell, e *testenv.Env) promise {
	_, end := sh.run("coord workspaces join shop")
	member := must(filepath.Glob(filepath.Join(e.State, "repositories", "*.json")))[0]
	name := must(workspace.ResolveIn(e.State, e.Dir)).Name
	return promise{what: "a workspace's name", end: end, files: map[string]string{member: `"` + name + `"`}}
}
