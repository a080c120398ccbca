//go:build e2e && linux

package editors_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// No editor records what a request without tools has used, such as that for a title.
func checkUsage(t *testing.T, w *editors.World, name, when string) {
	t.Helper()
	var usage struct {
		Rows []struct {
			model.Tokens
			Key string
		}
		Warnings []string
	}
	out := w.Coord("usage", "--by", "editor", "--json")
	if err := json.Unmarshal([]byte(out), &usage); err != nil {
		t.Fatal(err)
	}
	want := w.Model.UsageOf(func(c model.Charge) bool { return !c.Side })
	if len(usage.Rows) != 1 || usage.Rows[0].Key != name || usage.Rows[0].Tokens != want || len(usage.Warnings) > 0 {
		t.Errorf("%s the model has reported %+v, and coord says %s", when, want, out)
	}
}

// runSubagent returns the steps that run a subagent to its end.
func runSubagent(name, prompt string) []model.Step {
	if name != "codex" {
		return []model.Step{delegate(name, prompt)}
	}
	id := regexp.MustCompile(`"agent_id":"([^"]+)"`)
	return []model.Step{
		model.Tool("multi_agent_v1__spawn_agent", model.Args{"message": prompt}),
		model.ToolWith("multi_agent_v1__wait_agent", func(req model.Request) model.Args {
			return model.Args{"targets": id.FindStringSubmatch(req.Text)[1:]}
		}),
	}
}

func TestUsageIsWhatTheModelReported(t *testing.T) {
	editors.Each(t, func(t *testing.T, w *editors.World, name string) {
		w.Init(name)
		sub := w.Model.Script(model.Write(filepath.Join(w.Repo, "a"), "x"), model.Say("helped"))
		chat := w.Model.Script(runSubagent(name, sub.Prompt)...)
		w.Run(name, chat.Prompt)
		if len(sub.Requests()) < 2 {
			t.Fatalf("the subagent made %d requests:\n%s", len(sub.Requests()), chat.Transcript())
		}
		checkUsage(t, w, name, "after a turn with a subagent")

		switch name {
		case "claude":
			w.Run(name, "Go on", "--continue", "--fork-session")
		case "codex":
			w.Exec(name, "exec", "resume", "--last", "Go on")
		case "gemini":
			w.Run(name, "Go on", "--resume", "latest")
		case "opencode":
			w.Run(name, "Go on", "--continue", "--fork")
		}
		checkUsage(t, w, name, "after a second conversation that brings the first one's history")
	})
}
