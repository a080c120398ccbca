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

// checkUsage compares coord's counts with the model's. The editors record none for a request
// without tools, such as that for a title.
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

// scriptSubagent returns a conversation that runs a subagent to its end.
func scriptSubagent(w *editors.World, name, prompt string) *model.Chat {
	if name != "codex" {
		return w.Model.Script(delegate(name, prompt))
	}
	chat := w.Model.Script(model.Tool("multi_agent_v1__spawn_agent", model.Args{"message": prompt}))
	wait := model.Args{}
	chat.Then(model.Tool("multi_agent_v1__wait_agent", wait).After(func() {
		spawned := regexp.MustCompile(`"agent_id":"([^"]+)"`).FindStringSubmatch(chat.Requests()[1].Text)
		wait["targets"] = spawned[1:]
	}))
	return chat
}

func TestUsageIsWhatTheModelReported(t *testing.T) {
	editors.Each(t, func(t *testing.T, w *editors.World, name string) {
		w.Init(name)
		sub := w.Model.Script(model.Write(filepath.Join(w.Repo, "a"), "x"), model.Say("helped"))
		chat := scriptSubagent(w, name, sub.Prompt)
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
