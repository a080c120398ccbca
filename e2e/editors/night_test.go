//go:build e2e && linux

package editors_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// nightWorkers are those that the lead creates. Each role is an editor.
var nightWorkers = []struct{ name, role string }{
	{"ann", "claude"},
	{"bob", "codex"},
	{"cy", "gemini"},
	{"di", "opencode"},
}

// A night is a project whose person gives one command, and leaves.
type night struct {
	*project
	start string // the target's commit in the evening
	jobs  []*job

	lead     *model.Chat
	followUp *model.Chat
}

func TestANight(t *testing.T) {
	editors.Isolated(t, func(t *testing.T, w *editors.World) {
		n := newNight(t, w)
		n.planJobs()
		n.scriptLead()
		t.Cleanup(n.log)

		w.Coord("fleet", "create", "lead", "--role", "lead", "--spec", n.lead.Prompt+".")
		// Until the morning the test only watches git and the model: even a command that
		// only reads would start the daemon again.
		for landed := range len(n.jobs) {
			w.Until(fmt.Sprintf("more than %d tasks have landed", landed), func() bool { return len(n.commits()) > landed })
		}
		n.lead.Await(`"cache_read"`)

		n.awaitQuiet()
		n.checkLandedOnce()
		n.checkFaults()
		n.checkWords()
		n.checkUsage()
		n.checkDigest()
	})
}

func newNight(t *testing.T, w *editors.World) *night {
	t.Helper()
	var config strings.Builder
	var names []string
	config.WriteString("[land]\ncheck = \"sh check.sh\"\nauto = true\n")
	fmt.Fprintf(&config, "[roles.lead]\ncommand = %q\n", strings.Join(w.Command("claude"), " "))
	for _, wk := range nightWorkers {
		names = append(names, wk.role)
		fmt.Fprintf(&config, "[roles.%s]\ncommand = %q\n", wk.role, strings.Join(w.Command(wk.role), " "))
	}

	p := &project{t: t, w: w}
	w.Write("GEMINI.md", "@./AGENTS.md\n")
	p.setUp(config.String(), names...)
	w.Trust("gemini", filepath.Join(w.Home, ".local/state/coord/worktrees"))
	return &night{project: p, start: p.git("rev-parse", "main"), lead: w.Model.Script()}
}

// commits returns those that the target has gained, the oldest first.
func (n *night) commits() []string {
	return strings.Fields(n.git("rev-list", "--reverse", n.start+"..main"))
}

// awaitOnMain holds a step back until the task with that title has landed.
func (n *night) awaitOnMain(title string) {
	n.hold(func() bool { return strings.Contains(n.git("log", "--format=%s", "main"), title) })
}

// awaitInTranscript holds a step back until Claude Code has saved text, which it does a little late.
func (n *night) awaitInTranscript(text string) {
	folder := filepath.Join(n.w.Home, ".claude", "projects")
	n.hold(func() bool { return exec.CommandContext(n.t.Context(), "grep", "-rqF", text, folder).Run() == nil })
}

// hold is [editors.World.Until] for a step of the model, which must not stop the test.
func (n *night) hold(isOver func() bool) {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for !isOver() {
		select {
		case <-ticker.C:
		case <-n.t.Context().Done():
			return
		}
	}
}

// awaitQuiet waits until no task is open, and every agent is idle with no mail to wake it.
func (n *night) awaitQuiet() {
	n.w.Until("the fleet is quiet", func() bool {
		var open struct{ Tasks []task }
		n.decode(&open, "task", "list", "--status", "open")
		var fleet struct{ Agents []struct{ Status string } }
		n.decode(&fleet, "fleet", "list")
		isBusy := func(a struct{ Status string }) bool { return a.Status != "idle" }
		return len(open.Tasks) == 0 && len(fleet.Agents) == 1+len(nightWorkers) && !slices.ContainsFunc(fleet.Agents, isBusy)
	})
}

// checkLandedOnce checks that each job is one commit, after those that it needs, and that all are green.
func (n *night) checkLandedOnce() {
	commits := n.commits()
	titles := strings.Split(n.git("log", "--reverse", "--format=%s", n.start+"..main"), "\n")
	if len(commits) != 12 {
		n.t.Fatalf("main has gained %q", titles)
	}
	for _, j := range n.jobs {
		i := slices.Index(titles, j.title)
		if i < 0 {
			n.t.Fatalf("%q is not among %q", j.title, titles)
		}
		for _, before := range j.after {
			if !slices.Contains(titles[:i], before.title) {
				n.t.Errorf("%q has landed before %q", j.title, before.title)
			}
		}
		if files := strings.Fields(n.git("show", "--format=", "--name-only", commits[i])); strings.Join(files, " ") != j.files {
			n.t.Errorf("the commit of %q changes %q, want %s", j.title, files, j.files)
		}
		for id := range strings.FieldsSeq(n.git("log", "-1", "--format=%(trailers:key=Coord-Task,valueonly)", commits[i])) {
			if landed := n.show(id).Landed; landed != commits[i] {
				n.t.Errorf("task %s is recorded as landed in %q, want %s", id, landed, commits[i])
			}
		}
		n.checkPasses(commits[i])
	}
	if changes := n.git("status", "--porcelain"); changes != "" {
		n.t.Errorf("the person's checkout has not followed main:\n%s", changes)
	}
}

// checkFaults checks the traces of those faults that the landings alone do not prove.
func (n *night) checkFaults() {
	if got := n.git("show", "main:README"); got != "Functions: shout whisper" {
		n.t.Errorf("the README on main is %q", got)
	}
	if !n.anyModelSaw("+" + newRule) {
		n.t.Error("no model was shown the new rule")
	}
	audit := n.w.Coord("audit", "--limit", "1000")
	for _, action := range []string{"agent.limited", "agent.crash"} {
		if got := strings.Count(audit, action); got != 1 {
			n.t.Errorf("the audit trail has %s %d times", action, got)
		}
	}
}

// checkWords checks that no model was told what does not fit its state, or what was not needed.
func (n *night) checkWords() {
	for _, text := range []string{"call join first", reminder, "ignored_arguments"} {
		if n.anyModelSaw(text) {
			n.t.Errorf("a model was told %q", text)
		}
	}
}

func (n *night) chats() []*model.Chat {
	chats := []*model.Chat{n.lead, n.followUp}
	for _, j := range n.jobs {
		chats = append(chats, j.chat)
	}
	return chats
}

func (n *night) anyModelSaw(text string) bool {
	return slices.ContainsFunc(n.chats(), func(chat *model.Chat) bool {
		return slices.ContainsFunc(chat.Requests(), func(req model.Request) bool { return req.Has(text) })
	})
}

// checkUsage compares `coord usage` with what the model reported to each editor. Requests with no
// tools, as for a conversation's title, are left out, since the editors record no counts for them.
func (n *night) checkUsage() {
	var got, want map[string]model.Tokens
	defer func() { n.t.Logf("coord counts %+v, and the model %+v", got, want) }()
	n.w.Until("coord usage equals what the model reported", func() bool {
		var usage struct {
			Rows []struct {
				Key string
				model.Tokens
			}
		}
		n.decode(&usage, "usage", "--by", "editor")
		got = map[string]model.Tokens{}
		for _, row := range usage.Rows {
			got[row.Key] = row.Tokens
		}
		want = map[string]model.Tokens{}
		for _, wk := range nightWorkers {
			want[wk.role] = n.w.Model.UsageOf(func(c model.Charge) bool { return c.Editor == wk.role && !c.Side })
		}
		return maps.Equal(got, want)
	})
}

// checkDigest checks the morning's first screen.
func (n *night) checkDigest() {
	digest := strings.ToLower(n.w.Coord("status", "--since", "8h"))
	for _, want := range []string{"landed", "sent back", "limited", "crashed", "spent"} {
		if !strings.Contains(digest, want) {
			n.t.Errorf("the digest lacks %q", want)
		}
	}
}

// log records the night as the person and the models saw it, and after a failure the panes too.
func (n *night) log() {
	for _, args := range [][]string{{"status", "--since", "8h"}, {"usage"}, {"audit", "--limit", "1000"}} {
		n.t.Logf("coord %s\n%s", strings.Join(args, " "), n.w.Coord(args...))
	}
	n.t.Logf("what the model of the lead was sent:\n%s", n.lead.Transcript())
	logPane(n.t, n.w, "lead")
	for _, wk := range nightWorkers {
		n.t.Logf("what the model of %s was sent:\n%s", wk.name, n.w.Model.TaskTranscript(wk.role))
		logPane(n.t, n.w, wk.name)
	}
}
