//go:build e2e && linux

package editors_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// limit is an agent's limit, as `coord who` shows it.
type limit struct {
	Cause    string
	ResetsAt int64 `json:"resets_at"`
}

// awaitLimit waits until an agent of the editor is limited for the cause.
func awaitLimit(t *testing.T, w *editors.World, cause string) (found limit) {
	t.Helper()
	w.Until("an agent is limited for "+cause, func() bool {
		var who struct {
			Agents []struct {
				State string
				Limit limit
			}
		}
		if err := json.Unmarshal([]byte(w.Coord("who", "--json")), &who); err != nil {
			t.Fatal(err)
		}
		for _, agent := range who.Agents {
			if agent.State == "limited" && agent.Limit.Cause == cause {
				found = agent.Limit
				return true
			}
		}
		return false
	})
	return found
}

// untilMended repeats a step until mend is called.
func untilMended(step model.Step) (_ model.Step, mend func()) {
	var mended atomic.Bool
	return step.While(func(model.Request) bool { return !mended.Load() }), func() { mended.Store(true) }
}

func TestAFleetAgentKeepsItsTaskThroughErrorsOfTheAPI(t *testing.T) {
	editors.Each(t, func(t *testing.T, w *editors.World, name string) {
		w.Init(name)
		if name == "gemini" { // The others trust a worktree with its repository.
			w.Trust(name, filepath.Join(w.Home, ".local/state/coord/worktrees"))
		}
		shows := func(command, want string) bool { return strings.Contains(w.Coord("fleet", command, name), want) }
		reset := time.Now().Add(time.Hour)
		limited, endLimit := untilMended(model.UsageLimit(reset))
		signedOut, signIn := untilMended(model.SignedOut())
		chat := w.Model.Script(limited, signedOut, model.Say("back at work"))
		w.Coord(append([]string{"fleet", "create", name, "--spec", chat.Prompt, "--"}, w.Command(name)...)...)
		logAgent(t, w, name, chat)

		got := awaitLimit(t, w, "usage_limit")
		// With an API key, Claude Code does not say when.
		if off := time.UnixMilli(got.ResetsAt).Sub(reset); name != "claude" && off.Abs() > 2*time.Minute {
			t.Errorf("the reset is off by %v", off)
		}
		w.Until("the fleet shows the limit", func() bool { return shows("show", "limited by a usage limit") })
		w.Coord("send", name, "the schema moved")
		endLimit()
		w.Coord("resume", name)

		awaitLimit(t, w, "sign_in")
		if !shows("history", "in_progress") {
			t.Error("it has not kept its task")
		}
		if mail := w.Coord("read"); strings.Count(mail, "is stopped by a sign-in error") != 1 {
			t.Errorf("the person got %q", mail)
		}
		signIn()
		w.Coord("resume", name)

		// The reminder shows that the turn which has worked counts as the first.
		last := chat.Await("is still open")
		for _, want := range []string{"back at work", "the schema moved", "Go on where you left off"} {
			if !last.Has(want) {
				t.Errorf("the model lacks %q", want)
			}
		}
		w.Until("its task completes", func() bool { return shows("history", "completed") })
	})
}

func TestAnEditorStartedByHandGoesOnByItself(t *testing.T) {
	for name, fail := range map[string]func() model.Step{
		"claude": model.Overloaded,
		"codex":  func() model.Step { return model.UsageLimit(time.Now().Add(10 * time.Second)) },
	} {
		t.Run(name, func(t *testing.T) {
			editors.Isolated(t, func(t *testing.T, w *editors.World) {
				w.Init(name)
				pane := w.Launch(name)
				failing, mend := untilMended(fail())
				chat := w.Model.Script(failing, model.Say("back at work"))
				pane.Type(chat.Prompt)
				w.Until("the limit is on record", func() bool { return strings.Contains(w.Coord("audit"), "agent.limited") })
				mend()

				pane.Await("back at work")
				w.Until("the limit is over", func() bool { return strings.Contains(w.Coord("audit"), "agent.unlimited") })
				if !chat.Await("Go on where you left off").Has(chat.Prompt) {
					t.Error("the model has lost its prompt")
				}
			})
		})
	}
}
