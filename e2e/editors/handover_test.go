//go:build e2e && linux

package editors_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// trustRoles gives each role the command of an editor, and trusts them as a person would.
func trustRoles(w *editors.World, editorOfRole map[string]string) {
	var config strings.Builder
	for role, editor := range editorOfRole {
		fmt.Fprintf(&config, "[roles.%s]\ncommand = %q\n", role, strings.Join(w.Command(editor), " "))
	}
	w.Write(".coord.toml", config.String())
	w.Coord("fleet", "trust", "--all")
	w.Trust("gemini", filepath.Join(w.Home, ".local/state/coord/worktrees"))
}

func TestAnotherVendorsEditorTakesOverATask(t *testing.T) {
	editors.Isolated(t, func(t *testing.T, w *editors.World) {
		w.Write("CLAUDE.md", "Use tabs.\n")
		w.Exec("git", "add", ".")
		w.Exec("git", "commit", "--message=Add rules")
		w.Init("claude", "codex")
		trustRoles(w, map[string]string{"coder": "claude", "spare": "codex"})

		chat := w.Model.Script(
			model.Shell("echo first half > work.txt"),
			model.Call("reserve_files", model.Args{"paths": []string{"work.txt"}}),
			model.Say("I have written one half"),
			model.Hang().While(func(r model.Request) bool { return r.Editor == "claude" }),
			model.Shell("echo second half >> work.txt"),
			model.Hang(),
		)
		w.Coord("fleet", "create", "ada", "--spec", chat.Prompt)
		logAgent(t, w, "ada", chat)
		chat.Await("is still open")

		if out := w.Coord("fleet", "handover", "ada", "--role", "spare"); !strings.Contains(out, "  CLAUDE.md\n") {
			t.Errorf("got %q", out)
		}
		first := chat.Await("You take it over from Claude Code")
		for _, want := range []string{"> I have written one half", "> +first half", "CLAUDE.md"} {
			if first.Editor != "codex" || !first.Has(want) {
				t.Errorf("the first request of %s lacks %q", first.Editor, want)
			}
		}
		w.Until("both halves are there", func() bool {
			return strings.Contains(w.Coord("fleet", "diff", "ada"), "+first half\n+second half")
		})
		if out := w.Coord("reservations"); !strings.Contains(out, "work.txt") {
			t.Errorf("the reservation is gone: %s", out)
		}
		if out := w.Coord("fleet", "history", "ada"); !strings.Contains(out, "in_progress") {
			t.Errorf("the task is not hers any more: %s", out)
		}
	})
}

// approveCoordTools takes the step that lets Codex create agents without asking.
func approveCoordTools(w *editors.World, name string) {
	if name == "codex" {
		w.Set(".codex/config.toml", "approve", "mcp_servers", "coord", "default_tools_approval_mode")
	}
}

// The entry has core alone, so the lead's tools come from its role. Its worker needs a key that
// Codex and Gemini CLI keep from their bridges.
func TestALeadInTheFleetRunsAWorker(t *testing.T) {
	editors.Each(t, func(t *testing.T, w *editors.World, name string) {
		w.Init(name)
		approveCoordTools(w, name)
		trustRoles(w, map[string]string{"lead": name, "coder": name})

		// The task completes with the reply to its reminder.
		work := w.Model.ScriptTask(model.Shell("echo paged > work.txt"), model.Say("wrote it"), model.Say("paging is in"))
		plan := w.Model.Script(
			model.Call("send_task", model.Args{"target": "coder", "task": model.Args{"description": work.Prompt}}),
			model.Call("create_agent", model.Args{"name": "wes"}),
			model.Say("planned"),
			model.Call("show_diff", model.Args{"agent_name": "wes"}).When("paging is in"),
			model.Call("land", model.Args{"names": []string{"wes"}}),
		)
		w.Coord("fleet", "create", "boss", "--role", "lead", "--spec", plan.Prompt)
		logAgent(t, w, "boss", plan)
		logAgent(t, w, "wes", work)

		plan.Await("+paged")
		w.Until("the lead asks to land", func() bool { return strings.Contains(w.Coord("approvals"), "boss") })
		if !plan.Requests()[0].Has("You lead") {
			t.Error("the lead did not get its role's prompt")
		}
	})
}

func TestAnEditorThatIsWiredAsALeadRunsAWorker(t *testing.T) {
	for _, name := range []string{"codex", "gemini"} {
		t.Run(name, func(t *testing.T) {
			editors.Isolated(t, func(t *testing.T, w *editors.World) {
				w.Coord("init", "--client", name, "--tools", "core,fleet")
				w.Trust(name, w.Repo)
				approveCoordTools(w, name)
				trustRoles(w, map[string]string{"coder": name})

				work := w.Model.ScriptTask(model.Say("ready"))
				plan := w.Model.Script(model.Call("create_agent", model.Args{"name": "wes", "spec": work.Prompt}))
				logAgent(t, w, "wes", work)
				w.Run(name, plan.Prompt)
				if first := work.Await(work.Prompt); first.Offers("create_agent") || !first.Offers("update_task") {
					t.Errorf("the worker is offered %v", first.Tools)
				}
			})
		})
	}
}
