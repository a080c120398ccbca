//go:build e2e && linux

package editors_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/e2e/editors"
	"github.com/agentcoord/coord/e2e/editors/model"
)

// lead steers a fleet through coord's MCP tools.
type lead struct {
	t       *testing.T
	w       *editors.World
	session *mcp.ClientSession
}

// newLead gives the repository one role for each editor, and trusts them as a person would.
func newLead(t *testing.T, w *editors.World, names ...string) *lead {
	t.Helper()
	var config strings.Builder
	for _, name := range names {
		fmt.Fprintf(&config, "[roles.%s]\ncommand = %q\n", name, strings.Join(w.Command(name), " "))
	}
	w.Write(".coord.toml", config.String())
	w.Init(names...)
	w.Coord("fleet", "trust", "--all")
	if slices.Contains(names, "gemini") { // the others trust a worktree with its repository
		w.Trust("gemini", filepath.Join(w.Home, ".local/state/coord/worktrees"))
	}
	bridge := exec.CommandContext(t.Context(), "coord", "mcp", "--tools", "core,fleet", "--as", "lead")
	bridge.Dir = w.Repo
	session, err := mcp.NewClient(&mcp.Implementation{Name: "lead", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: bridge}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return &lead{t, w, session}
}

func (l *lead) call(tool string, args model.Args, wanted ...string) string {
	l.t.Helper()
	result, err := l.session.CallTool(l.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		l.t.Fatal(err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	for _, want := range append(wanted, `"ok":true`) {
		if !strings.Contains(text, want) {
			l.t.Fatalf("%s: no %s in %s", tool, want, text)
		}
	}
	return text
}

func named(name string) model.Args { return model.Args{"agent_name": name} }

// create starts an editor as the agent of its own name, with a spec that has it write a file.
// The script does not end that task, so it completes after a reminder.
func (l *lead) create(name string) *model.Chat {
	l.t.Helper()
	chat := l.w.Model.Script(model.Shell("echo "+name+" > work.txt"), model.Say("wrote it"))
	l.call("create_agent", model.Args{"name": name, "role": name, "spec": chat.Prompt + "\nThen stop."}, `"status":"starting"`)
	logAgent(l.t, l.w, name, chat)
	return chat
}

func (l *lead) await(name, status string) {
	l.t.Helper()
	l.w.Until(name+" is "+status, func() bool { return strings.Contains(l.call("show_agent", named(name)), `"status":"`+status+`"`) })
}

// startTask starts a task, and returns once the model has it.
func (l *lead) startTask(name string, chat *model.Chat, task string, steps ...model.Step) {
	l.t.Helper()
	chat.Then(steps...)
	l.call("start_agent_task", model.Args{"agent_name": name, "task_description": task}, `"status":"busy"`)
	chat.Await(task)
}

func (l *lead) cancel(name string) {
	l.t.Helper()
	l.call("show_agent", named(name), `"status":"busy"`)
	l.call("cancel_agent_task", named(name), `"status":"canceling"`)
	l.await(name, "idle")
	l.call("show_agent_task_history", named(name), `"status":"canceled"`)
}

// deleteAgent checks the agent's log, deletes the agent, and checks that its work was saved.
func (l *lead) deleteAgent(name string, chat *model.Chat, logged ...string) {
	l.t.Helper()
	log := l.call("show_agent_log", model.Args{"agent_name": name, "page_size": 50}, append(logged, `"type":"tool"`, "wrote it", "is still open")...)
	if n := strings.Count(log, chat.Prompt); n != 1 {
		l.t.Errorf("%s got its spec %d times: %s", name, n, log)
	}
	l.call("show_agent_task_history", named(name), `"status":"completed"`)
	l.call("delete_agent", named(name), "is on the branch fleet/"+name, "has not landed")
	if work := l.w.Exec("git", "show", "fleet/"+name+":work.txt"); work != name+"\n" {
		l.t.Errorf("the branch of %s holds %q", name, work)
	}
}

func TestALeadRunsTwoEditors(t *testing.T) {
	editors.Isolated(t, func(t *testing.T, w *editors.World) {
		l := newLead(t, w, "claude", "codex")
		claude, codex := l.create("claude"), l.create("codex")
		l.await("claude", "idle")
		l.await("codex", "idle")

		proceed := make(chan struct{})
		l.startTask("claude", claude, "Think for ever", model.Hang())
		l.startTask("codex", codex, "Sum it up", model.Say("summed up").After(func() { <-proceed }))
		l.call("show_agent", named("codex"), `"status":"busy"`)
		close(proceed)
		l.await("codex", "idle")
		l.cancel("claude")

		l.deleteAgent("claude", claude, "Think for ever")
		l.deleteAgent("codex", codex, "summed up")
	})
}

func TestAFleetAgentWorksOnAfterACancel(t *testing.T) {
	editors.Each(t, func(t *testing.T, w *editors.World, name string) {
		l := newLead(t, w, name)
		chat := l.create(name)
		l.await(name, "idle")
		l.startTask(name, chat, "Think for ever", model.Hang())
		l.cancel(name)
		l.startTask(name, chat, "Try again", model.Say("second wind"))
		l.await(name, "idle")
		l.deleteAgent(name, chat, "second wind")
	})
}
