//go:build e2e && linux

package editors_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// supervised has the processes of the fleet's only agent. Each leads a process group.
type supervised struct{ Self, Command struct{ PID int } }

func findSupervised(t *testing.T, w *editors.World) (found supervised) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(w.Home, ".local/state/coord/workspaces/*/fleet/*/state.json"))
	if len(files) != 1 {
		t.Fatalf("the supervisors' states are %q", files)
	}
	text, _ := os.ReadFile(files[0])
	if err := json.Unmarshal(text, &found); err != nil || found.Self.PID <= 1 || found.Command.PID <= 1 {
		t.Fatalf("got %s, %v", text, err)
	}
	return found
}

// loseMachine kills the daemon, and the agent's supervisor and editor, as a power cut would. The
// tmux server ends with its last pane.
func loseMachine(t *testing.T, w *editors.World) {
	t.Helper()
	agent := findSupervised(t, w)
	var daemon struct{ PID int }
	if out := w.Coord("daemon", "status", "--json"); json.Unmarshal([]byte(out), &daemon) != nil || daemon.PID <= 1 {
		t.Fatalf("the daemon's status is %s", out)
	}
	// All are stopped first, so that none sees another end.
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range []int{daemon.PID, -agent.Self.PID, -agent.Command.PID} {
			_ = syscall.Kill(pid, signal) // It may have ended with the one before.
		}
	}
	w.Until("the agent shows as stopped", func() bool { return strings.Contains(w.Coord("fleet", "list"), "stopped") })
}

// awaitStored waits until the editor has written text to its own files, which it does a little late.
func awaitStored(w *editors.World, text string) {
	const search = `cd && grep -rls "$0" .claude/projects .codex/sessions .gemini/tmp .local/share/opencode; true`
	w.Until("the editor stores "+text, func() bool { return w.Exec("sh", "-c", search, text) != "" })
}

func TestAnEditorGoesOnAfterACrashAndAReboot(t *testing.T) {
	editors.Each(t, func(t *testing.T, w *editors.World, name string) {
		l := newLead(t, w, name)
		chat := w.Model.Script(
			model.Call("reserve_files", model.Args{"paths": []string{"api/**"}}),
			model.Shell("echo before-$((6*7))"),
			model.Hang(),
			model.Shell("echo between-$((6*7))"),
			model.Hang(),
			model.Say("all done"),
		)
		l.call("create_agent", model.Args{"name": name, "role": name, "spec": chat.Prompt})
		logAgent(t, w, name, chat)
		awaitRequest := func(n int, wanted ...string) {
			t.Helper()
			w.Until("the model gets a request", func() bool { return len(chat.Requests()) > n })
			for _, want := range wanted {
				if !chat.Requests()[n].Has(want) {
					t.Fatalf("request %d lacks %q", n, want)
				}
			}
		}

		awaitRequest(2)
		awaitStored(w, "before-42")
		if err := syscall.Kill(-findSupervised(t, w).Command.PID, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		awaitRequest(3, "before-42", "your last step may not have finished")

		awaitRequest(4)
		awaitStored(w, "between-42")
		loseMachine(t, w)
		if out := w.Coord("fleet", "restart", "--all"); !strings.Contains(out, "resumes its conversation") {
			t.Errorf("restart says %s", out)
		}
		awaitRequest(5, "before-42", "between-42")
		w.Until("the task completes", func() bool { return strings.Contains(w.Coord("fleet", "history", name), "completed") })

		audit := w.Coord("audit", "--json")
		for text, want := range map[string]int{`"agent.crash"`: 2, "resumed its conversation": 2, `"task.claim"`: 1, "reservation.expire": 0} {
			if got := strings.Count(audit, text); got != want {
				t.Errorf("the audit trail has %s %d times: %s", text, got, audit)
			}
		}

		// With no task, it is mail that has to wake the next run.
		w.Coord("fleet", "stop", name)
		w.Coord("fleet", "restart", name)
		w.Coord("send", name, "are you there?")
		if !chat.Await("are you there?").Has("between-42") {
			t.Error("the conversation is lost after a stop")
		}
	})
}

func TestAnEditorWhoseConversationIsGoneStartsAfresh(t *testing.T) {
	editors.Each(t, func(t *testing.T, w *editors.World, name string) {
		l := newLead(t, w, name)
		chat := w.Model.Script(model.Shell("echo before-$((6*7)) | tee half.txt"), model.Hang(), model.Say("all done"))
		l.call("create_agent", model.Args{"name": name, "role": name, "spec": chat.Prompt})
		logAgent(t, w, name, chat)
		w.Until("the model hangs", func() bool { return len(chat.Requests()) == 2 })
		awaitStored(w, "before-42")

		loseMachine(t, w)
		// The editor's own files are there, and it cannot make a conversation of them.
		w.Exec("sh", "-c", `cd && rm -f .local/share/opencode/opencode.db* .codex/*.sqlite* &&
			find .claude .codex .gemini -name '*.jsonl' | while read -r file; do echo damaged > "$file"; done`)
		w.Coord("fleet", "restart", name)
		chat.Await("could not be resumed")
		if audit := w.Coord("audit", "--json"); strings.Count(audit, `"agent.crash"`) != 1 || !strings.Contains(audit, "started afresh") {
			t.Errorf("the audit trail is %s", audit)
		}
	})
}
