package editors

import (
	"encoding/json"
	"strings"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Event is one call of a hook, in the same form for every editor.
type Event struct {
	// Editor is the one that runs the hook. Some editors also run the hooks that
	// were set up for another. Then it is not the one whose Parse was called.
	Editor *Editor
	Kind   Kind
	// Channel is how the text of a reply to this event gets to the model.
	Channel Channel
	// Conversation is the editor's id for the conversation or thread.
	Conversation string
	// Dir is the folder that the editor works in, if it says.
	Dir string
	// Transcript is the file in which the editor records the conversation, if it says.
	Transcript string
	// Subagent says that a subagent of the conversation acts, not the agent.
	Subagent bool
	// Delegates says that the tool runs a subagent whose events will not be
	// marked as such. They are the tool events from this BeforeTool until its
	// AfterTool, or until the end of the turn.
	Delegates bool
	// Source is why a Start happened: startup, resume, clear, compact or fork.
	// For an End it is the editor's reason. See [IsFinalEnd].
	Source string
	// Continued says that a hook has already kept this turn going.
	Continued bool
	// Text is the prompt of a Prompt, the last reply of a Stop or Idle, or the
	// question of a Waiting.
	Text string
	// Tool is the name of the tool.
	Tool string
	// ToolInput and ToolOutput are its arguments and its result.
	ToolInput, ToolOutput json.RawMessage
	// Edits are the files that the tool writes, moves or deletes. They are
	// absolute if Dir is.
	Edits []string
	// Failure is the error of the model's API that has ended the turn of an Idle, or
	// that a Retrying waits out.
	Failure *coordv1.Failure
	// Truncated says that the input was over [MaxInput], so that the tool's
	// arguments and result, its edits and any long text are missing.
	Truncated bool

	name string // the editor's name for the event, which a reply repeats
}

// subjectKeys are the arguments that can be a tool's subject, the best first.
var subjectKeys = [...]string{"file_path", "filePath", "command", "pattern", "path", "description", "id"}

// Subject returns what the event's tool acts on: a path, a command, a pattern or an id.
// The rest of its arguments can hold whole files, and so secrets.
func (ev Event) Subject() string {
	if len(ev.Edits) > 0 {
		return strings.Join(ev.Edits, " ")
	}
	var args map[string]any
	_ = json.Unmarshal(ev.ToolInput, &args) // What is no object has no subject.
	for _, key := range subjectKeys {
		if text, ok := args[key].(string); ok {
			firstLine, _, _ := strings.Cut(text, "\n")
			return firstLine
		}
	}
	return ""
}
