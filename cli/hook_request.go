package cli

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/agentcoord/coord/internal/activity"
	"github.com/agentcoord/coord/internal/editor"
	"github.com/agentcoord/coord/internal/proc"
	"github.com/agentcoord/coord/internal/tmux"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxEdits bounds the files of one tool call that are checked for reservations.
const maxEdits = 500

// projectDir is where the editor started. Claude Code's own cwd follows its shell.
func projectDir(ev editor.Event) string {
	dir := ev.Dir
	if ev.Editor.Name == "claude" {
		dir = cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), dir)
	}
	dir, _ = filepath.Abs(dir) // left empty, it means the working folder all the same
	return dir
}

// hookRequest describes an event, and the editor that this process runs in.
func (a *app) hookRequest(ev editor.Event) *coordv1.HookRequest {
	origin := &coordv1.Origin{
		Client: ev.Editor.Name, Conversation: activity.Clip(cmp.Or(ev.Conversation, "-")), Lineage: proc.UpToStarter(os.Getpid()),
	}
	req := &coordv1.HookRequest{
		Caller: &coordv1.Caller{Name: a.as, Origin: origin},
		Routes: &coordv1.WakeRoutes{},
		Event: &coordv1.HookEvent{
			Kind: string(ev.Kind), Source: activity.Clip(ev.Source), Channel: ev.Channel.String(), Subagent: ev.Subagent, Delegates: ev.Delegates,
			Dir: activity.Clip(projectDir(ev)), Tool: activity.Clip(ev.Tool), Text: activity.Clip(cmp.Or(ev.Text, ev.Subject())),
		},
	}
	if ev.Kind == editor.BeforeTool {
		for _, path := range ev.Edits[:min(len(ev.Edits), maxEdits)] {
			path, _ = filepath.Abs(path)
			req.Event.Edits = append(req.Event.Edits, activity.Clip(path))
		}
	}
	if ev.Editor.Wake == editor.Queue {
		origin.Thread, req.Routes = origin.GetConversation(), queueRoute(ev.Editor)
		// Codex's shared process hands every conversation the first one's environment.
		if n := len(origin.GetLineage()); n > 0 && proc.HasArgument(origin.GetLineage()[n-1], "app-server") {
			return req
		}
	}
	req.Caller.Bound = cmp.Or(os.Getenv("AGENT_COORD_BOUND_AGENT"), os.Getenv("COORD_AGENT"))
	if os.Getenv("TMUX_PANE") != "" {
		req.Routes.Pane = tmux.Locate(os.Getenv, "")
	}
	return req
}

func queueRoute(ed *editor.Editor) *coordv1.WakeRoutes {
	program, err := exec.LookPath(ed.Programs[0])
	if err != nil {
		return &coordv1.WakeRoutes{}
	}
	routes := &coordv1.WakeRoutes{Program: program}
	for _, name := range []string{"HOME", "PATH", "XDG_RUNTIME_DIR", ed.Dir.Var} {
		if value := os.Getenv(name); value != "" {
			routes.Env = append(routes.Env, name+"="+value)
		}
	}
	return routes
}
