//go:build e2e && linux

package guides

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
	"github.com/agentcoord/coord/internal/testenv"
)

// lookAgain is the time after which the reader repeats a command that only looks.
const lookAgain = 500 * time.Millisecond

var (
	// onlyLooks matches the commands that change nothing. Agents work at their own pace, so the
	// reader repeats such a command until it shows what the page does.
	onlyLooks = regexp.MustCompile(
		`^(cat|git log|coord (who|status|approvals|reservations|tail|(task|fleet) list|hub (workspaces|diff)))\b`)
	startsEditor = regexp.MustCompile(`^(claude|codex)\b`)
	// loginName is that of the test's user, who is root inside the namespace.
	loginName = regexp.MustCompile(`\broot\b`)
)

// A reader follows one guide.
type reader struct {
	t *testing.T
	w *editors.World
	// name is the reader's on the page. That machine is the world's, and has the editors.
	name string
	// local holds pairs of a text on the page, such as an address, and what stands for it here.
	local []string
	// after holds what the reader does, as the prose says, after a command that has the key in it.
	after map[string]func()

	ids    ids
	shells map[string]*shell
	panes  map[string]*editors.Pane
}

func newReader(t *testing.T, w *editors.World, name string) *reader {
	t.Helper()
	t.Setenv("COORD_HOOK_TIMEOUT", "9s") // A busy machine can be slower than the default allows.
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(w.Home, ".gitconfig"))
	r := &reader{
		t:      t,
		w:      w,
		name:   name,
		after:  map[string]func(){},
		ids:    ids{},
		shells: map[string]*shell{},
		panes:  map[string]*editors.Pane{},
	}
	// Editors get their machine's name from the tmux server.
	r.shell(name).mustRun("tmux new-session -d")
	return r
}

// answer scripts the model for the prompt or the task that has the given words.
func (r *reader) answer(words string, steps ...model.Step) {
	chat := r.w.Model.ScriptTaskWith(words, steps...)
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("what the model was sent for %q:\n%s", words, chat.Transcript())
		}
	})
}

// trustAfterInit has the reader answer the questions that editors ask in a new folder.
func (r *reader) trustAfterInit(names ...string) {
	r.after["coord init"] = func() {
		for _, name := range names {
			r.w.Trust(name, r.shell(r.name).folder())
		}
	}
}

// follow takes each step of a page in docs/guides.
func (r *reader) follow(name string) {
	r.t.Helper()
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "guides", name))
	must(r.t, err)
	steps, err := readSteps(strings.NewReplacer(r.local...).Replace(string(page)))
	must(r.t, err)
	if len(steps) == 0 {
		r.t.Fatal("the page has no steps")
	}

	for _, s := range steps {
		r.w.Dir = r.shell(r.name).folder()
		switch s := s.(type) {
		case file:
			r.w.Write(s.path, s.text)
		case prompt:
			r.tell(s)
		case *command:
			r.run(s)
		}
	}
}

// shell returns the terminal on a machine.
func (r *reader) shell(machine string) *shell {
	machine = cmp.Or(machine, r.name)
	if r.shells[machine] == nil {
		home := r.w.Home
		if machine != r.name {
			home = filepath.Join(filepath.Dir(home), machine)
		}
		r.shells[machine] = newShell(r.t, machine, home)
	}
	return r.shells[machine]
}

func (r *reader) tell(p prompt) {
	r.t.Helper()
	pane := r.panes[p.editor]
	if pane == nil {
		r.t.Fatalf("the page has not started %s", p.editor)
	}
	pane.Type(p.text)
}

func (r *reader) run(c *command) {
	r.t.Helper()
	if editor := startsEditor.FindString(c.line); editor != "" {
		r.panes[editor] = r.w.Launch(editor, strings.Fields(c.line)[1:]...)
		return
	}

	r.expect(c)
	for words, then := range r.after {
		if strings.Contains(c.line, words) {
			then()
		}
	}
}

// expect runs a command, and stops the test unless it succeeds and prints what the page shows.
func (r *reader) expect(c *command) {
	r.t.Helper()
	sh := r.shell(c.machine)
	deadline := time.Now().Add(model.Timeout)
	for {
		printed, err := sh.run(r.ids.fill(c.line))
		for _, each := range r.shells {
			printed = strings.ReplaceAll(printed, each.home, "/home/"+each.host)
		}
		printed = loginName.ReplaceAllString(printed, sh.host)

		switch {
		case err == nil && r.ids.match(c.output, printed):
			r.t.Logf("\n%s$ %s\n%s", c.machine, c.line, printed)
			return
		case !onlyLooks.MatchString(c.line) || time.Now().After(deadline):
			r.t.Fatalf("%s ended with %v, and printed:\n%s\nThe page shows:\n%s", c.line, err, printed, c.output)
		}
		time.Sleep(lookAgain)
	}
}
