//go:build e2e && linux

package editors_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// The repository's AGENTS.md is too long for one editor, another does not read it, and a third
// misses its skill. Each editor gets just what the lint says, before the repairs and after them.
func TestTheLintAgreesWithTheEditors(t *testing.T) {
	editors.Each(t, func(t *testing.T, w *editors.World, name string) {
		w.Write("AGENTS.md", "first-words\n"+strings.Repeat("Keep each function short.\n", 1300)+"last-words\n")
		w.Exec("ln", "-s", "AGENTS.md", "CLAUDE.md")
		// The marker is the skill's name, since Codex gives the scripted model no descriptions.
		w.Write(".agents/skills/skill-words/SKILL.md", "---\nname: skill-words\ndescription: Use it to ship.\n---\nTag it.\n")
		w.Trust(name, w.Repo)
		status := 0
		if name == "codex" {
			status = 1
		}

		want := map[string][]string{"claude": {"unseen-skills"}, "codex": {"cut-off"}, "gemini": {"unseen-instructions"}}[name]
		found := lintRules(t, w, status, name)
		if !slices.Equal(found, want) {
			t.Errorf("the lint found %q, want %q", found, want)
		}
		checkModelGets(t, w, name, found)

		left := lintRules(t, w, status, name, "--fix")
		if slices.ContainsFunc(left, func(rule string) bool { return rule != "cut-off" }) {
			t.Errorf("the repairs left %q", left)
		}
		if len(left) < len(found) {
			checkModelGets(t, w, name, left)
		}
	})
}

// lintRules returns the rules of the findings for one editor.
func lintRules(t *testing.T, w *editors.World, status int, name string, flags ...string) []string {
	t.Helper()
	out := w.ExecStatus(status, "coord", append([]string{"context", "lint", "--json", "--client", name}, flags...)...)
	var report struct {
		Findings []struct{ Rule, Client string }
	}
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var rules []string
	for _, f := range report.Findings {
		if f.Client == name {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

func checkModelGets(t *testing.T, w *editors.World, name string, rules []string) {
	t.Helper()
	chat := w.Model.Script(model.Say("Done."))
	w.Run(name, chat.Prompt)
	request := chat.Await(chat.Prompt)
	getsInstructions := !slices.Contains(rules, "unseen-instructions")
	for words, want := range map[string]bool{
		"first-words": getsInstructions,
		"last-words":  getsInstructions && !slices.Contains(rules, "cut-off"),
		"skill-words": !slices.Contains(rules, "unseen-skills"),
	} {
		if request.Has(words) != want {
			t.Errorf("with the findings %q, the model got %s: %t", rules, words, !want)
		}
	}
}
