//go:build e2e && linux

package editors_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// reminder is in the line that an agent gets when its turn ends with its task open.
const reminder = "is still open"

func TestTwoEditorsLandTheirWork(t *testing.T) {
	editors.Isolated(t, func(t *testing.T, w *editors.World) {
		p := newProject(t, w, "claude", "codex")
		start := p.git("rev-parse", "HEAD")
		ann := p.create("ann", "claude")
		bob := p.create("bob", "codex")

		module, dependent := p.buildOnAModule(ann, bob)
		clashing := p.writeAClash(ann)
		w.Coord("land", dependent) // The module goes first, unasked.
		followUp := p.mendTheClash(ann, clashing)
		mended := p.mendAFailedCheck(bob)
		w.Coord("land", mended)

		p.checkTarget(start, []landing{
			{agent: "ann", tasks: []string{module}, files: "greet.sh greet_test.sh"},
			{agent: "bob", tasks: []string{dependent}, files: "README welcome.sh welcome_test.sh"},
			{agent: "ann", tasks: []string{clashing, followUp}, files: "README shout.sh"},
			{agent: "bob", tasks: []string{mended}, files: "leave.sh leave_test.sh"},
		})
		if got := p.git("show", "main:README"); got != "Functions: shout welcome" {
			t.Errorf("the README on main is %q", got)
		}
		ann.checkToldOnce("would conflict with the work of bob in README")
		bob.checkToldOnce("FAIL leave_test.sh")
		ann.checkNeverTold(reminder)
		bob.checkNeverTold(reminder)
	})
}

// buildOnAModule has one worker write a function, and another call it. Neither runs git.
func (p *project) buildOnAModule(author, user *worker) (module, dependent string) {
	wait, resume := p.pause()
	author.script("Write greet",
		author.write("greet.sh", `greet() { echo "Hello, $1"; }`+"\n").After(wait),
		author.write("greet_test.sh", `. ./greet.sh; [ "$(greet you)" = "Hello, you" ]`+"\n"),
		complete(),
	)
	user.script("Write welcome",
		model.Shell(". ./greet.sh && greet builder"),
		user.write("welcome.sh", ". ./greet.sh\nwelcome() { greet everyone; }\n"),
		user.write("welcome_test.sh", `. ./welcome.sh; [ "$(welcome)" = "Hello, everyone" ]`+"\n"),
		model.Shell("echo 'Functions: welcome' > README"),
		complete(),
	)

	module = author.send("Write greet")
	dependent = user.send("Write welcome", "--after", module)
	resume() // The module does not exist until the task that needs it has been sent.
	p.awaitCompleted(module)
	p.awaitCompleted(dependent)
	user.checkToldOnce("Hello, builder")
	return module, dependent
}

// writeAClash has a worker change the line of the README that another has changed.
func (p *project) writeAClash(author *worker) (id string) {
	wait, resume := p.pause()
	author.script("Write shout",
		author.write("shout.sh", `shout() { echo "$1!"; }`+"\n"),
		model.Shell("echo 'Functions: shout' > README"),
		model.Shell("true").After(wait),
		complete(),
	)
	id = author.send("Write shout")

	// Status lists only what is known, so the hook of the uncommitted edit has set the forecast off.
	p.awaitOutput(`"paths":["README"]`, "status", "--json")
	resume()
	p.awaitCompleted(id)
	return id
}

// mendTheClash tries to land work that conflicts, and returns once its follow-up has landed.
func (p *project) mendTheClash(author *worker, id string) (followUp string) {
	wait, resume := p.pause()
	author.script("Follow-up: Write shout",
		model.Shell("cat README").After(wait),
		model.Shell("echo 'Functions: shout welcome' > README"),
		complete(),
	)

	before := p.git("rev-parse", "main")
	if out := p.w.ExecStatus(1, "coord", "land", id); !strings.Contains(out, "sent back") {
		p.t.Fatalf("the work was not sent back: %s", out)
	}
	if p.git("rev-parse", "main") != before {
		p.t.Error("main has moved for work that was sent back")
	}
	resume()

	followUp = p.show(id).FollowUp
	p.awaitCompleted(followUp)
	author.Await("=======\nFunctions: shout\n>>>>>>> ")
	p.awaitLanded(id)
	return followUp
}

// mendAFailedCheck has a worker write a wrong function, and mend it once the check's output has come.
func (p *project) mendAFailedCheck(author *worker) (id string) {
	author.script("Write leave",
		author.write("leave_test.sh", `. ./leave.sh; [ "$(leave)" = Goodbye ]`+"\n"),
		author.write("leave.sh", "leave() { echo Hello; }\n"),
		complete(),
	)
	author.script("FAIL leave_test.sh",
		model.Shell("echo 'leave() { echo Goodbye; }' > leave.sh"),
		complete(),
	)
	id = author.send("Write leave")
	if failures := p.awaitCompleted(id).Check.Failures; failures != 1 {
		p.t.Errorf("the check has failed %d times, want once", failures)
	}
	return id
}

// A landing is what one commit on the target should be.
type landing struct {
	agent string
	// tasks has the id of a task, and then those of its follow-ups.
	tasks []string
	files string
}

// checkTarget checks that main has gained these commits since start, in order, and so none
// that only saved an agent's work.
func (p *project) checkTarget(start string, want []landing) {
	p.t.Helper()
	commits := strings.Fields(p.git("rev-list", "--reverse", start+"..main"))
	if len(commits) != len(want) {
		p.t.Fatalf("main has not gained %d commits:\n%s", len(want), p.git("log", "--stat", start+"..main"))
	}
	for i, commit := range commits {
		p.checkCommit(commit, want[i])
		p.checkPasses(commit)
		if got := p.w.Coord("context", "--at", commit); !strings.Contains(got, "AGENTS.md") {
			p.t.Errorf("the context of commit %d lacks AGENTS.md:\n%s", i, got)
		}
	}
	if changes := p.git("status", "--porcelain"); changes != "" {
		p.t.Errorf("the person's checkout has not followed main:\n%s", changes)
	}
}

func (p *project) checkCommit(commit string, want landing) {
	p.t.Helper()
	title := p.show(want.tasks[0]).Title
	for format, value := range map[string]string{
		"%s":                                    title,
		"%an, %cn":                              "Pat, Pat",
		"%(trailers:key=Coord-Task,valueonly)":  strings.Join(want.tasks, "\n"),
		"%(trailers:key=Coord-Agent,valueonly)": want.agent,
	} {
		if got := p.git("log", "-1", "--format="+format, commit); got != value {
			p.t.Errorf("the commit of %q has %q for %s, want %q", title, got, format, value)
		}
	}

	var told struct {
		Hash string `json:"aggregate_hash"`
	}
	p.decode(&told, "context", "--at", commit)
	trailer := p.git("log", "-1", "--format=%(trailers:key=Coord-Context,valueonly)", commit)
	if trailer == "" || trailer != told.Hash {
		p.t.Errorf("the commit of %q names the context %q, and coord shows %q", title, trailer, told.Hash)
	}

	files := strings.Fields(p.git("show", "--format=", "--name-only", commit))
	if !slices.Equal(files, strings.Fields(want.files)) {
		p.t.Errorf("the commit of %q changes %q, want %s", title, files, want.files)
	}
	for _, id := range want.tasks {
		if landed := p.show(id).Landed; landed != commit {
			p.t.Errorf("task %s is recorded as landed in %q, want %s", id, landed, commit)
		}
	}
}

// checkPasses runs the project's check on a commit, in a clone that coord has never seen.
func (p *project) checkPasses(commit string) {
	p.t.Helper()
	clone := p.t.TempDir()
	p.git("clone", "--quiet", ".", clone)
	p.git("-C", clone, "checkout", "--quiet", commit)
	p.w.Exec("env", "--chdir", clone, "sh", "check.sh")
}
