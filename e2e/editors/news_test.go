//go:build e2e && linux

package editors_test

// These tests show that what happens around a fleet agent's task reaches its model, and gets it going.

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// withEachVendor runs test with a worker in Claude Code, and with one in Codex.
func withEachVendor(t *testing.T, test func(t *testing.T, p *project, ann *worker)) {
	t.Helper()
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			editors.Isolated(t, func(t *testing.T, w *editors.World) {
				p := newProject(t, w, name)
				test(t, p, p.create("ann", name))
			})
		})
	}
}

// commitRules commits an AGENTS.md on main, as the person.
func (p *project) commitRules(rules string) {
	p.t.Helper()
	p.w.Write("AGENTS.md", rules)
	p.git("commit", "--message=Add a rule", "AGENTS.md")
}

func TestARuleOnTheTargetReachesAWorker(t *testing.T) {
	const secondRules = firstRules + "Quote each variable.\n"
	const thirdRules = secondRules + "Print no colours.\n"

	withEachVendor(t, func(t *testing.T, p *project, ann *worker) {
		wait, resume := p.pause()
		ann.script("Write greet",
			ann.write("greet.sh", "greet() { echo Hello; }\n"),
			model.Shell("true").After(wait),
		)
		ann.script("Your context is stale", model.Call("get_context", nil), complete())
		id := ann.send("Write greet")

		// One rule comes in the middle of the task.
		ann.Await("greet() {")
		p.commitRules(secondRules)
		p.awaitOutput(`"stale":true`, "who", "--json")
		resume()
		p.awaitCompleted(id)
		ann.checkToldOnce("Your context is stale")
		ann.checkToldOnce("+Quote each variable.")
		p.awaitOutput(`"status":"idle"`, "fleet", "show", "ann", "--json")

		// Another comes after it, and holds the work until its author has seen that too.
		wait, resume = p.pause()
		ann.script("+Print no colours.", model.Call("get_context", nil).After(wait))
		p.commitRules(thirdRules)
		start := p.git("rev-parse", "main")
		if out := p.w.ExecStatus(1, "coord", "land", id); !strings.Contains(out, "held") {
			t.Fatalf("the work was not held: %s", out)
		}
		resume()
		p.awaitLanded(id)
		p.awaitOutput(`"status":"idle"`, "fleet", "show", "ann", "--json")

		ann.checkNeverTold("coord land --force") // That is not for an agent.
		p.checkTarget(start, []landing{{agent: "ann", tasks: []string{id}, files: "greet.sh"}})
		if got := p.w.Coord("context", "cat", "AGENTS.md", "--at", "main"); got != thirdRules {
			t.Errorf("the commit says that its author was told %q", got)
		}
	})
}

func TestARequestWithNoTaskIDKeepsTheTaskOpen(t *testing.T) {
	withEachVendor(t, func(t *testing.T, p *project, ann *worker) {
		ann.script("Drop the table", model.Call("request_approval", model.Args{"reason": "May I drop it?"}))
		ann.script("It has a backup.", ann.write("dropped", "yes\n"), complete())
		ann.script("Announce the drop", complete())
		id := ann.send("Drop the table")
		dependent := ann.send("Announce the drop", "--after", id)

		// The fleet says this once it has dealt with the end of the turn.
		p.awaitOutput("waits for the decision", "fleet", "show", "ann")
		if status := p.show(id).Status; status != "in_progress" {
			t.Errorf("while the request is open, the task is %s", status)
		}
		ann.checkNeverTold("Announce the drop")

		var open struct{ Approvals []struct{ ID string } }
		p.decode(&open, "approvals")
		if len(open.Approvals) != 1 {
			t.Fatalf("the open requests are %+v", open.Approvals)
		}
		p.w.Coord("approve", open.Approvals[0].ID, "It has a backup.")
		p.awaitCompleted(id)
		p.awaitCompleted(dependent)
		ann.checkToldOnce("It has a backup.")
		ann.checkNeverTold(reminder)
	})
}

func TestASlowCheckThatFailsWakesItsAuthor(t *testing.T) {
	withEachVendor(t, func(_ *testing.T, p *project, ann *worker) {
		gate := filepath.Join(p.w.Home, "gate")
		p.w.Exec("mkfifo", gate)
		ann.script("Write a test", ann.write("slow_test.sh", "cat "+gate+"; false\n"), complete())
		ann.script("FAIL slow_test.sh", model.Shell("echo true > slow_test.sh"), complete())
		id := ann.send("Write a test")

		ann.Await("the check is running")
		p.awaitOutput(`"state":"idle"`, "who", "--json")
		p.w.Exec("tee", gate) // This ends the input for which the check waits.
		p.awaitCompleted(id)
		ann.checkToldOnce("FAIL slow_test.sh")
		ann.checkNeverTold(reminder)
	})
}
