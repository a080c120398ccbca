//go:build e2e && history

// Package upgrade sets the last release to work, and installs this tree's build over it. It builds
// that release from git's history, which a clone may lack, so only "make upgrade" runs it.
package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
)

// lastRelease is the commit that users upgrade from.
const lastRelease = "c9ee0b5"

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == editorProgram {
		runEditor()
		return
	}
	m.Run()
}

func TestUpgrade(t *testing.T) {
	builds := builds{old: buildLastRelease(t), new: testenv.Binary(t)}
	for name, test := range map[string]func(*testing.T){
		"without a hub":        builds.testAlone,
		"the hub first":        builds.testHubFirst,
		"the daemons first":    builds.testDaemonsFirst,
		"a fleet left running": builds.testFleetLeftRunning,
	} {
		t.Run(name, test)
	}
}

// builds has the paths of the two binaries.
type builds struct {
	old string
	new string
}

func buildLastRelease(t *testing.T) string {
	dir := t.TempDir()
	archive := filepath.Join(dir, "source.tar")
	if _, err := testenv.Output(exec.Command("git", "-C", testenv.Root(), "archive", "--output", archive, lastRelease)); err != nil {
		t.Fatalf("this test needs the commit %s; in a shallow clone, run: git fetch --unshallow\n%v", lastRelease, err)
	}
	must(testenv.Output(exec.Command("tar", "-x", "-C", dir, "-f", archive)))
	must(testenv.Output(exec.Command("go", "build", "-C", dir, "-trimpath", "-buildvcs=false", "-o", "coord", "./cmd/coord")))
	return filepath.Join(dir, "coord")
}

func (b builds) testAlone(t *testing.T) {
	day := startWorking(newMachine(t, b.old))
	day.install(b.new)
	day.checkNothingIsLost()
	day.followChangelog()
	day.checkFleetGoesOn()
	day.finishAndLand()
}

func (b builds) testHubFirst(t *testing.T) {
	hub := startHub(t, b.old)
	day := startWorking(hub.link(newMachine(t, b.old)))
	other := hub.link(newMachine(t, b.old))

	hub.upgrade(b.new, other)
	day.checkMailArrives("with the new hub")
	day.install(b.new)
	day.checkNothingIsLost()
	day.followChangelog()
	day.checkFleetGoesOn()
	day.finishAndLand()

	// The other machine stays on the old release.
	day.ann.do("EndTurn", "Idle")
	other.run("send", "ann", "From the old machine")
	day.ann.hears("From the old machine")
	contains(t, other.run("task", "show", day.paging), "completed")

	// It cannot take the hub's history, and loses nothing by trying.
	if out, err := other.command("hub", "unlink").CombinedOutput(); err == nil {
		t.Errorf("the changelog's warning is not needed: %s", out)
	}
	other.install(b.new)
	other.run("hub", "unlink")
	contains(t, other.run("search", "machine"), "From the old machine")
}

func (b builds) testDaemonsFirst(t *testing.T) {
	hub := startHub(t, b.old)
	day := startWorking(hub.link(newMachine(t, b.old)))
	other := hub.link(newMachine(t, b.old))

	day.install(b.new)
	day.checkNothingIsLost()
	day.checkOldHubIsNamed()
	day.followChangelog()
	hub.upgrade(b.new, other)
	day.checkFleetGoesOn()
	day.checkMailArrives("with the new hub")
	day.finishAndLand()
}

// The user installs the build, and does none of the changelog's steps.
func (b builds) testFleetLeftRunning(t *testing.T) {
	day := startWorking(newMachine(t, b.old))
	day.install(b.new)
	day.checkNothingIsLost()

	_, _ = day.ada.try("Crash", "") // It cannot answer.
	day.ada.hears("prompt: .*" + day.paging[:8])
	day.landOldWork()

	// An old supervisor cannot give a check its environment, so the person has to.
	task := day.completeNewTask()
	day.await("needs_person", "--json", "task", "show", task)
	day.run("task", "done", task)
	day.landNewTask(task)
}

// A hub is a machine that serves one, on PostgreSQL.
type hub struct {
	*machine

	url  string
	stop func()
}

func startHub(t *testing.T, binary string) *hub {
	pg := must(storetest.StartPostgres(t.Context(), "fsync=off"))
	t.Cleanup(func() { _ = pg.Close() })
	h := &hub{machine: newMachine(t, binary)}
	h.Vars = append(h.Vars, "COORD_HUB_DB="+pg.URL)
	h.url, h.stop = h.serve("hub", "serve", "--listen", "127.0.0.1:0")
	return h
}

func (h *hub) link(m *machine) *machine {
	token := strings.TrimSpace(h.run("hub", "token", "create", filepath.Base(filepath.Dir(m.Home)), "--person"))
	m.run("hub", "link", h.url, "--name", "shop", "--token", token)
	return m
}

// upgrade replaces the replicas one by one. The old one serves on for a while after the migration.
func (h *hub) upgrade(binary string, linked *machine) {
	h.install(binary)
	h.serve("hub", "serve", "--listen", "127.0.0.1:0")
	linked.run("send", "--queue", "nobody", "Between two replicas")
	linked.run("task", "send", "nobody", "Between two replicas")

	h.stop()
	h.serve("hub", "serve", "--listen", strings.TrimPrefix(h.url, "http://"))
	linked.await("Between two replicas", "search", "replicas")
	contains(h.t, linked.run("task", "list"), "Between two replicas")
}
