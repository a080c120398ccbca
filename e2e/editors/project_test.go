//go:build e2e && linux

package editors_test

// This file has a repository whose fleet lands checked work, and what a person does in it.

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

const (
	firstRules = "Indent with tabs.\n"

	// checkScript runs each test of the project. The lines that it prints are in no file, so a model
	// that has one was sent the output.
	checkScript = `for test in *_test.sh; do
	[ -f "$test" ] || continue
	sh "$test" || { echo "FAIL $test"; exit 1; }
done
`
)

// A project is a repository of shell functions, with a trusted check and a role for each editor.
type project struct {
	t     *testing.T
	w     *editors.World
	chats map[string]*model.Chat // by role
}

func newProject(t *testing.T, w *editors.World, roles ...string) *project {
	t.Helper()
	p := &project{t: t, w: w, chats: map[string]*model.Chat{}}
	var config strings.Builder
	config.WriteString("[land]\ncheck = \"sh check.sh\"\n")
	for _, role := range roles {
		p.chats[role] = w.Model.Script()
		command := strings.Join(w.Command(role), " ")
		fmt.Fprintf(&config, "[roles.%s]\ncommand = %q\nprompt = %q\n", role, command, p.chats[role].Prompt+".")
	}
	p.setUp(config.String(), roles...)
	return p
}

// setUp commits the project's first files, wires the named editors, and trusts the config.
func (p *project) setUp(config string, names ...string) {
	p.t.Helper()
	p.w.Write(".coord.toml", config)
	p.w.Write("check.sh", checkScript)
	p.w.Write("README", "Functions: none\n")
	p.w.Write("AGENTS.md", firstRules)
	p.w.Write("CLAUDE.md", "@AGENTS.md\n")
	setUp(p.t, p.w, names...)
	p.git("add", "--all")
	p.git("commit", "--message=Set the project up")
	p.w.Coord("fleet", "trust", "--all")
}

func (p *project) git(args ...string) string {
	p.t.Helper()
	return strings.TrimSpace(p.w.Exec("git", args...))
}

// decode runs coord with --json, and stores its answer in value.
func (p *project) decode(value any, args ...string) {
	p.t.Helper()
	out := p.w.Coord(append([]string{"--json"}, args...)...)
	if err := json.Unmarshal([]byte(out), value); err != nil {
		p.t.Fatalf("coord %q printed %q: %v", args, out, err)
	}
}

// A task has the keys of `coord task show --json` that these tests read.
type task struct {
	ID, Title, Status, Landed string
	FollowUp                  string `json:"follow_up"`
	Check                     struct{ Failures int }
}

func (p *project) show(id string) task {
	p.t.Helper()
	var shown task
	p.decode(&shown, "task", "show", id)
	return shown
}

// awaitCompleted stops the test unless the task completes.
func (p *project) awaitCompleted(id string) task {
	p.t.Helper()
	var ended task
	p.decode(&ended, "task", "wait", id)
	if ended.Status != "completed" {
		p.t.Fatalf("the task has not completed: %+v", ended)
	}
	return ended
}

func (p *project) awaitLanded(id string) {
	p.t.Helper()
	p.w.Until("task "+id+" has landed", func() bool { return p.show(id).Landed != "" })
}

// awaitOutput waits until a command of coord's prints text.
func (p *project) awaitOutput(text string, args ...string) {
	p.t.Helper()
	what := fmt.Sprintf("coord %q prints %q", args, text)
	p.w.Until(what, func() bool { return strings.Contains(p.w.Coord(args...), text) })
}

// pause returns a function for [model.Step.After] that holds the answer back, and one that lets it go.
func (p *project) pause() (wait, resume func()) {
	resumed := make(chan struct{})
	wait = func() {
		select {
		case <-resumed:
		case <-p.t.Context().Done():
		}
	}
	return wait, func() { close(resumed) }
}

// A worker is an agent of the project's fleet, with the script of its model.
type worker struct {
	*model.Chat
	p        *project
	name     string
	worktree string
}

// create starts an agent that waits for work.
func (p *project) create(name, role string) *worker {
	p.t.Helper()
	p.w.Coord("fleet", "create", name, "--role", role)
	var shown struct{ Worktree string }
	p.decode(&shown, "fleet", "show", name)

	chat := p.chats[role]
	logAgent(p.t, p.w, name, chat)
	return &worker{Chat: chat, p: p, name: name, worktree: shown.Worktree}
}

// logAgent logs what a fleet agent's model was sent, once the test ends. After a failure it adds the pane.
func logAgent(t *testing.T, w *editors.World, name string, chat *model.Chat) {
	t.Cleanup(func() {
		t.Logf("what the model of %s was sent:\n%s", name, chat.Transcript())
		logPane(t, w, name)
	})
}

// logPane logs a fleet agent's state and screen, if the test has failed.
func logPane(t *testing.T, w *editors.World, name string) {
	var pane struct{ Socket, Target string }
	if !t.Failed() || json.Unmarshal([]byte(w.Coord("--json", "fleet", "attach", name)), &pane) != nil {
		return
	}
	t.Log(w.Coord("fleet", "show", name), w.Coord("activity", name))
	t.Log(w.Exec("tmux", "-S", pane.Socket, "capture-pane", "-p", "-t", pane.Target))
}

// script has the model take some steps once it has been sent the cue.
func (wk *worker) script(cue string, first model.Step, rest ...model.Step) {
	wk.Then(first.When(cue))
	wk.Then(rest...)
}

// send gives the worker a task, and returns its id. Flags are those of `coord task send`.
func (wk *worker) send(title string, flags ...string) string {
	wk.p.t.Helper()
	var sent task
	wk.p.decode(&sent, append([]string{"task", "send", wk.name, title}, flags...)...)
	return sent.ID
}

// write is the step that makes a new file in the worker's worktree.
func (wk *worker) write(name, content string) model.Step {
	return model.Write(filepath.Join(wk.worktree, name), content)
}

// checkToldOnce checks that text has reached the model, and no more than once.
func (wk *worker) checkToldOnce(text string) {
	wk.p.t.Helper()
	wk.Await(text)
	requests := wk.Requests()
	if n := strings.Count(requests[len(requests)-1].Text, text); n != 1 {
		wk.p.t.Errorf("%q reached the model of %s %d times", text, wk.name, n)
	}
}

// checkNeverTold checks that text has not reached the model so far.
func (wk *worker) checkNeverTold(text string) {
	wk.p.t.Helper()
	for _, req := range wk.Requests() {
		if req.Has(text) {
			wk.p.t.Errorf("%q reached the model of %s in request %d", text, wk.name, req.Index)
			return
		}
	}
}

// complete is the step that completes the last task that the model was handed.
func complete() model.Step { return completeWith("") }

// completeWith is [complete] with a summary as the result, unless that is empty.
func completeWith(summary string) model.Step {
	handOver := regexp.MustCompile(`Task (\S+) (?:from \S+ )?is yours`)
	return model.CallWith("update_task", func(req model.Request) model.Args {
		args := model.Args{"status": "completed"}
		if summary != "" {
			args["result"] = model.Args{"summary": summary}
		}
		for _, match := range handOver.FindAllStringSubmatch(req.Text, -1) {
			args["task_id"] = match[1]
		}
		return args
	})
}
