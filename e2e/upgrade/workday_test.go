//go:build e2e && history

package upgrade

import (
	"bufio"
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/agentcoord/coord/internal/testenv"
)

// A workday is a machine in the middle of its work.
type workday struct {
	*machine

	ann agent // an editor that was started by hand, and is idle
	ben agent // another, in a turn, with a task, a reservation and a request
	ada agent // of the fleet: in a turn, with a task and work that is not committed
	eve agent // of the fleet: idle, with the uncommitted work of a completed task

	paging  string // ada's task
	review  string // ben's task
	request string // ben's request for approval
	page    string // the address of "coord ui"
}

// startWorking does only what the last release can do.
func startWorking(m *machine) *workday {
	d := &workday{machine: m, ada: m.agent("ada"), eve: m.agent("eve")}
	d.Write("AGENTS.md", "Use tabs.\n")
	d.Git("add", ".")
	d.Git("commit", "--quiet", "--message", "Add instructions")
	d.run("init", "--client", "claude")
	d.run("reservations", "strict", "on")
	d.run("context", "share", "auth", "Tokens last a week")
	d.run("join", "cy")
	d.run("send", "cy", "Unread since before the upgrade")
	d.page, _ = d.serve("ui", "--no-open")

	d.ann = d.openEditor("ann")
	d.ben = d.openEditor("ben")
	d.review = d.field("id", "task", "send", "ben", "Review the schema")
	d.ben.hears("Review the schema")
	d.ben.use("claim_task", "")
	d.ben.use("reserve_files", `"paths":["schema.sql"]`)
	d.ben.use("request_approval", `"reason":"Drop the index","timeoutMs":0`)
	d.request = idIn(d.run("--json", "approvals"))

	d.startFleet()
	return d
}

func (d *workday) startFleet() {
	d.run("fleet", "create", "ada", "--spec", "Add paging")
	socket := d.field("agent.pane.socket", "fleet", "show", "ada")
	d.t.Cleanup(func() { d.endFleet(socket) })
	d.ada.hears("Add paging")
	d.paging = idIn(d.run("--json", "task", "list", "--agent", "ada"))
	d.ada.use("reserve_files", `"paths":["paging.go"]`)
	d.ada.do("Edit", "committed.go")
	worktree := d.In(d.worktree("ada"))
	worktree.Git("add", ".")
	worktree.Git("commit", "--quiet", "--message", "Begin")
	d.ada.do("Edit", "paging.go")

	d.run("fleet", "create", "eve", "--spec", "Add sorting")
	d.eve.hears("Add sorting")
	d.eve.do("Edit", "sorting.go")
	d.eve.do("EndTurn", "Sorted")
	d.await("completed", "fleet", "history", "eve")
}

// endFleet works with either release. What it ends may be gone already, so it ignores errors.
func (d *workday) endFleet(tmuxSocket string) {
	ctx := context.WithoutCancel(d.t.Context())
	m := testenv.Machine{Bin: d.coord, Dir: d.Dir, Env: d.Vars}
	_ = m.Coord(ctx, "fleet", "delete", "ada")
	_ = m.Coord(ctx, "fleet", "delete", "eve")
	_ = m.Command(ctx, "tmux", "-S", tmuxSocket, "kill-server").Run()
}

func (d *workday) worktree(name string) string {
	return d.field("agent.worktree", "fleet", "show", name)
}

// idIn returns the first id in a command's JSON.
func idIn(text string) string {
	return regexp.MustCompile(`"id": ?"([^"]+)"`).FindStringSubmatch(text)[1]
}

// checkNothingIsLost runs while the editors still have the old bridges and the old waiting hooks.
func (d *workday) checkNothingIsLost() {
	t := d.t
	d.run("status") // The first command replaces the daemon.
	d.checkMailArrives("with the new daemon")
	contains(t, d.run("--as", "cy", "read"), "Unread since before the upgrade")
	contains(t, d.run("context", "cat", "auth"), "Tokens last a week")

	contains(t, d.run("task", "show", d.paging), "in_progress", "ada")
	contains(t, d.run("task", "show", d.review), "in_progress", "ben")
	contains(t, d.run("reservations"), "schema.sql", "paging.go")
	contains(t, d.ann.do("Edit", "schema.sql"), `"deny"`, "ben")
	d.run("approve", d.request)
	contains(t, d.ben.use("fetch_status", `"task_id":"`+d.request+`"`), "approved")
	d.ben.use("update_task", `"task_id":"`+d.review+`","status":"completed"`)

	if who := d.run("who"); strings.Contains(who, "stale") || strings.Contains(who, "gone") {
		t.Errorf("the upgrade has changed an agent:\n%s", who)
	}
	d.ada.do("Edit", "later.go")
	d.await("busy", "fleet", "show", "ada")
	d.await("idle", "fleet", "show", "eve")
	d.checkPageIsLive()
}

// checkMailArrives wakes an idle editor with a message from another's bridge.
func (d *workday) checkMailArrives(when string) {
	d.t.Helper()
	d.ann.do("EndTurn", "Idle")
	d.ben.use("send_message", `"to":"ann","text":"Mail `+when+`"`)
	if heard := d.ann.hears("Mail " + when); strings.Count(heard, "Mail "+when) != 1 {
		d.t.Errorf("the mail has come twice:\n%s", heard)
	}
}

// checkPageIsLive wants the old "coord ui" to show what has happened under the new daemon.
func (d *workday) checkPageIsLive() {
	d.run("--as", "cy", "approvals", "request", "For the page")
	ctx, cancel := context.WithTimeout(d.t.Context(), testenv.Timeout)
	defer cancel()
	address := must(url.Parse(d.page))
	token := strings.TrimPrefix(address.Fragment, "token=")
	req := must(http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address.Host+"/api/events", http.NoBody))
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	must(0, err)
	defer resp.Body.Close()

	for events := bufio.NewReader(resp.Body); ; {
		line, err := events.ReadString('\n')
		if err != nil {
			d.t.Fatalf("the page does not show the request: %s, %v, %s", resp.Status, err, line)
		}
		if strings.Contains(line, "For the page") {
			return
		}
	}
}

// followChangelog runs the block of commands under "Upgrading" as it is written.
func (d *workday) followChangelog() {
	_, section, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(testenv.Root(), "CHANGELOG.md")))), "## Upgrading")
	_, block, _ := strings.Cut(section, "```sh\n")
	block, _, _ = strings.Cut(block, "```")
	contains(d.t, block, "coord fleet restart")
	out, err := testenv.Output(d.Program("sh", "-e", "-c", block))
	if err != nil {
		d.t.Fatal(err)
	}

	// A hook of ada's has named its conversation to the new daemon.
	contains(d.t, string(out), "It resumes its conversation.")
	d.ada.hears("You are ada")
}

// checkOldHubIsNamed wants no success for what needs a hub of this release.
func (d *workday) checkOldHubIsNamed() {
	d.Write(".coord.toml", "[land]\ncheck = \"false\"\n")
	contains(d.t, d.ada.do("Use", ToolCall{"update_task", `"task_id":"` + d.paging + `","status":"completed"`}), "upgrade the hub")
	contains(d.t, d.run("land"), "Nothing is ready")
	d.await("upgrade the hub", "doctor")
	must(0, os.Remove(filepath.Join(d.Dir, ".coord.toml")))
}

// checkFleetGoesOn runs once all is upgraded.
func (d *workday) checkFleetGoesOn() {
	d.ada.hears("prompt: .*" + d.paging[:8])
	contains(d.t, d.run("reservations"), "schema.sql", "paging.go")
	d.run("doctor")
}

// finishAndLand uses the old fleet's agents as a new fleet's.
func (d *workday) finishAndLand() {
	d.landOldWork()
	task := d.completeNewTask()
	d.await("passed", "--json", "task", "show", task)
	d.landNewTask(task)
}

// landOldWork takes what was written under the last release through a check to the target.
func (d *workday) landOldWork() {
	d.Write(".coord.toml", "[land]\ncheck = \"test -f AGENTS.md\"\n")
	d.run("fleet", "trust", "land")

	d.ada.use("update_task", `"task_id":"`+d.paging+`","status":"completed"`)
	d.ada.do("EndTurn", "Paged")
	d.await("passed", "--json", "task", "show", d.paging)
	d.run("land", d.paging)
	d.run("land", "eve")
	contains(d.t, d.Git("ls-tree", "--name-only", "main"), "committed.go", "paging.go", "later.go", "sorting.go")
}

func (d *workday) completeNewTask() (id string) {
	id = d.field("id", "task", "send", "eve", "Add filters")
	d.eve.hears("prompt: .*Add filters")
	d.eve.do("Edit", "filters.go")
	d.eve.use("update_task", `"task_id":"`+id+`","status":"completed"`)
	d.eve.do("EndTurn", "Filtered")
	return id
}

func (d *workday) landNewTask(id string) {
	d.run("land", id)
	contains(d.t, d.Git("ls-tree", "--name-only", "main"), "filters.go")
	if changed := d.Git("status", "--short", "--untracked-files=no"); changed != "" {
		d.t.Errorf("the checkout has not followed:\n%s", changed)
	}
	contains(d.t, d.run("fleet", "delete", "--all"), "Deleted ada. All its work is on main", "Deleted eve. All its work is on main")
}
