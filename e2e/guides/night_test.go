//go:build e2e && linux

package guides

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

var (
	sentTask   = regexp.MustCompile(`"task_id":"([^"]+)","trace_id"`)
	handedTask = regexp.MustCompile(`Task (\S+) (?:from \S+ )?is yours`)
)

func TestNight(t *testing.T) {
	editors.Isolated(t, func(t *testing.T, w *editors.World) {
		r := newReader(t, w, "pat")
		r.trustAfterInit("claude", "codex")
		// The page's roles have to bring all the permissions that Claude Code needs.
		w.Write(filepath.Join(w.Home, ".claude", "settings.json"), "{}")

		const lastResult = "Both scripts work."
		greet := w.Model.ScriptTask(
			model.Shell(`echo 'echo "Hello, $1"' > greet.sh`),
			model.Shell(`echo '[ "$(sh greet.sh Pat)" = "Hello, Pat" ]' > greet_test.sh`),
			complete("greet.sh works."),
		)
		// The first try at the second task fails the check, and is mended once the output has come.
		shout := w.Model.ScriptTask(
			model.Shell(`echo 'sh greet.sh "$1"' > shout.sh`),
			model.Shell(`echo '[ "$(sh shout.sh Pat)" = "HELLO, PAT" ]' > shout_test.sh`),
			complete("shout.sh is written."),
			model.Shell(`echo 'sh greet.sh "$1" | tr a-z A-Z' > shout.sh`).When("FAIL shout_test.sh"),
			complete(lastResult),
		)
		lead := w.Model.Script(
			model.Shell("cat PLAN.md"),
			model.Call("create_agent", model.Args{"name": "ada", "role": "coder"}).When("in capitals"),
			model.Call("create_agent", model.Args{"name": "bob", "role": "codex-coder"}),
			sendTask("coder", "Write greet.sh", greet),
			sendTask("codex-coder", "Write shout.sh", shout),
			complete("The plan is done.").When(lastResult),
		)
		lead.Prompt = "Do what PLAN.md says"
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(lead.Transcript(), greet.Transcript(), shout.Transcript())
			}
		})
		r.follow("night.md")
	})
}

// sendTask is the step that sends a task, which depends on all that were sent before.
func sendTask(role, title string, work *model.Chat) model.Step {
	return model.CallWith("send_task", func(req model.Request) model.Args {
		earlier := []string{}
		for _, match := range sentTask.FindAllStringSubmatch(req.Text, -1) {
			earlier = append(earlier, match[1])
		}
		task := model.Args{"title": title, "description": work.Prompt + "."}
		return model.Args{"target": role, "task": task, "depends_on": earlier}
	})
}

// complete is the step that completes the last task that the fleet handed over.
func complete(summary string) model.Step {
	return model.CallWith("update_task", func(req model.Request) model.Args {
		args := model.Args{"status": "completed", "result": model.Args{"summary": summary}}
		for _, match := range handedTask.FindAllStringSubmatch(req.Text, -1) {
			args["task_id"] = match[1]
		}
		return args
	})
}
