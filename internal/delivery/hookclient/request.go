package hookclient

import (
	"cmp"
	"fmt"

	"github.com/agentcoord/coord/internal/bus/activity"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxPathBytes keeps all the paths of one tool call within what a request can carry.
const maxPathBytes = rpc.MaxMessageSize * 3 / 4

// Request describes the event, the editor that runs the hook, and how to wake that editor.
// Checkout is the root of the checkout that [Call.Folder] is in.
func (c Call) Request(checkout string) *coordv1.HookRequest {
	editor := c.Event.Editor
	origin := proc.Origin(c.Getenv)
	origin.Checkout = checkout
	origin.Client = editor.Name
	origin.Lineage = proc.AncestorsToStarter(c.PID)
	origin.Conversation = activity.Clip(cmp.Or(c.Event.Conversation, "-"))

	req := &coordv1.HookRequest{
		Caller:     &coordv1.Caller{Name: c.As, Origin: origin},
		Event:      c.hookEvent(),
		Routes:     &coordv1.WakeRoutes{},
		PatienceMs: c.Timeout().Milliseconds(),
	}
	if editor.WakeRoute == editors.Queue {
		origin.Thread = origin.GetConversation()
		req.Routes = c.queueRoute()
	}
	if editor.Failures.InTranscript != nil && !c.Event.Subagent {
		req.Routes.Transcript = req.GetEvent().GetTranscript()
	}
	if isSharedProcess(editor, origin.GetLineage()) {
		return req
	}

	req.Caller.Bound = cmp.Or(c.Getenv("AGENT_COORD_BOUND_AGENT"), c.Getenv("COORD_AGENT"))
	if c.Getenv("TMUX_PANE") != "" {
		req.Routes.Pane = tmux.Locate(c.Getenv, "")
	}
	return req
}

// isSharedProcess reports whether a hook's lineage ends in a process that the editor's
// conversations share. That gives each of them the environment of the first, so the agent's
// name and the tmux pane in it may be another conversation's.
func isSharedProcess(editor *editors.Editor, lineage []*coordv1.Process) bool {
	if editor.SharedProcessArgument == "" || len(lineage) == 0 {
		return false
	}
	return proc.HasArgument(lineage[len(lineage)-1], editor.SharedProcessArgument)
}

// hookEvent returns the event as a request carries it, with each text cut to a bounded size.
func (c Call) hookEvent() *coordv1.HookEvent {
	ev := c.Event
	files, _ := c.editedFiles() // A call that exceeds a limit has been denied before this.
	return &coordv1.HookEvent{
		Kind:      string(ev.Kind),
		Source:    activity.Clip(ev.Source),
		Channel:   ev.Channel.String(),
		Subagent:  ev.Subagent,
		Delegates: ev.Delegates,
		Dir:       activity.Clip(c.projectDir()),
		Tool:      activity.Clip(ev.Tool),
		Text:      activity.Clip(cmp.Or(ev.Text, ev.Subject())),
		Edits:     files,
		Edited:    c.writtenFiles(),

		Transcript: activity.Clip(ev.Transcript),
		Failure:    ev.Failure,
	}
}

// writtenFiles returns the absolute paths of the files that a tool has just changed. If the
// call is too large for that, the project's folder stands for them.
func (c Call) writtenFiles() []string {
	if c.Event.Kind != editors.AfterTool {
		return nil
	}
	paths, exceeded := c.toolFiles()
	if exceeded != "" {
		return []string{activity.Clip(c.projectDir())}
	}
	return paths
}

// editedFiles returns the absolute paths of the files that a tool is about to change. If
// the call is too large for that, it describes the limit that is exceeded.
func (c Call) editedFiles() (paths []string, exceeded string) {
	if c.Event.Kind != editors.BeforeTool {
		return nil, ""
	}
	return c.toolFiles()
}

// toolFiles is [Call.editedFiles] for an event either before or after the tool.
func (c Call) toolFiles() (paths []string, exceeded string) {
	if c.Event.Truncated {
		return nil, fmt.Sprintf("%d MiB of input", editors.MaxInput>>20)
	}
	size := 0
	for _, path := range c.Event.Edits {
		path = activity.Clip(c.abs(path))
		size += len(path)
		if size > maxPathBytes {
			return nil, fmt.Sprintf("%d MiB of paths", maxPathBytes>>20)
		}
		paths = append(paths, path)
	}
	return paths, ""
}

// queueRoute returns the program and the environment with which the daemon can run the
// editor's queue command. Both are empty if the program is not on the hook's PATH.
func (c Call) queueRoute() *coordv1.WakeRoutes {
	editor := c.Event.Editor
	routes := &coordv1.WakeRoutes{Program: proc.LookPath(c.Getenv("PATH"), editor.Programs[0])}
	if routes.GetProgram() == "" {
		return routes
	}
	for _, name := range []string{"HOME", "PATH", "XDG_RUNTIME_DIR", editor.Dir.Var} {
		if value := c.Getenv(name); value != "" {
			routes.Env = append(routes.Env, name+"="+value)
		}
	}
	return routes
}
