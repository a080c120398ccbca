package promises

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/testenv"
)

// A release is a folder with what one released binary wrote, untouched.
type release string

// The files of a release.
const (
	checkoutFile = "checkout.zip"     // a repository's files, with their coord.lock
	daemonFile   = "daemon.sqlite.gz" // the store of its workspace
	backupFile   = "backup.jsonl"     // the export of that
	hubFile      = "hub.postgres.gz"  // the database of a hub that it was then linked to
	answersFile  = "answers.json"     // what the binary said of that history

	machineFile        = "machine.tar.gz" // a home with its state folder, and a repository with a fleet
	machineAnswersFile = "machine.json"   // what the binary said on that machine
)

// hubWorkspace is the name under which the history is on the hub.
const hubWorkspace = "shop"

// An answer is what a command printed with --json.
type answer struct {
	Args   []string `json:"args"`
	Output any      `json:"output"`
}

func (r release) path(name string) string { return filepath.Join(string(r), name) }

func TestWhatReleasesWroteOpensWhole(t *testing.T) {
	if *record {
		recordRelease(t)
	}
	for _, folder := range must(os.ReadDir("releases")) {
		r := release(must(filepath.Abs(filepath.Join("releases", folder.Name()))))
		t.Run(folder.Name()+"/lock", r.testLock)
		t.Run(folder.Name()+"/daemon", r.testDaemon)
		t.Run(folder.Name()+"/backup", r.testBackup)
		t.Run(folder.Name()+"/hub", r.testHub)
		if folder.Name() != "1" { // No machine of the first release was recorded.
			t.Run(folder.Name()+"/machine", r.testMachine)
		}
	}
}

func (r release) testLock(t *testing.T) {
	e := testenv.New(t)
	checkout := must(zip.OpenReader(r.path(checkoutFile)))
	defer checkout.Close()
	must(0, os.CopyFS(e.Dir, checkout))
	e.Run("context", "check")

	e.Run("context", "pin")
	got := must(os.ReadFile(filepath.Join(e.Dir, "coord.lock")))
	if want := must(fs.ReadFile(checkout, "coord.lock")); !bytes.Equal(got, want) {
		t.Errorf("the same files are now pinned as:\n%s\nwant:\n%s", got, want)
	}
}

func (r release) testDaemon(t *testing.T) {
	e := testenv.New(t)
	ws := must(workspace.ResolveIn(e.State, e.Dir))
	must(0, ws.Create())
	must(0, os.Rename(restore(t, store.SQLite, r.path(daemonFile)).address, ws.StorePath()))
	r.answersHold(t, e)
}

func (r release) testBackup(t *testing.T) {
	e := testenv.New(t)
	e.Run("import", r.path(backupFile))
	r.answersHold(t, e)
}

func (r release) testHub(t *testing.T) {
	e := testenv.New(t)
	e.Vars = append(e.Vars, "COORD_HUB_DB="+restore(t, store.Postgres, r.path(hubFile)).address)
	url := serveHub(t, e.Command("hub", "serve", "--listen", "127.0.0.1:0"))
	token := strings.TrimSpace(e.Run("hub", "token", "create", "jo", "--person"))
	e.Run("hub", "link", url, "--name", hubWorkspace, "--token", token)
	r.answersHold(t, e)
}

// answersHold asks what the release was asked, and then does what its users would do next.
func (r release) answersHold(t *testing.T, e *testenv.Env) {
	r.askAgain(t, e, answersFile)

	e.Run("--as", "bob", "send", "ann", "After the upgrade")
	if mail := e.Run("--as", "ann", "read"); !strings.Contains(mail, "After the upgrade") {
		t.Errorf("new mail does not arrive: %s", mail)
	}
}

func (r release) askAgain(t *testing.T, e *testenv.Env, file string) {
	var answers []answer
	must(0, json.Unmarshal(must(os.ReadFile(r.path(file))), &answers))
	for _, a := range answers {
		got := parseOutput(e.Run(append([]string{"--json"}, a.Args...)...))
		if !holds(got, a.Output) {
			t.Errorf("coord %s says:\n%s\nThe release said:\n%s", a.Args, must(json.Marshal(got)), must(json.Marshal(a.Output)))
		}
	}
}

// parseOutput returns the JSON values of a text, since some commands print one a line.
func parseOutput(text string) []any {
	var values []any
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var value any
		must(0, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

// holds reports whether a JSON value is an older one, apart from keys that were added.
func holds(now, old any) bool {
	switch old := old.(type) {
	case map[string]any:
		object, ok := now.(map[string]any)
		for key, value := range old {
			ok = ok && holds(object[key], value)
		}
		return ok
	case []any:
		list, ok := now.([]any)
		return ok && slices.EqualFunc(list, old, holds)
	}
	return now == old
}
