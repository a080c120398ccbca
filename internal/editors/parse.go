package editors

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/text/failure"
	"github.com/agentcoord/coord/proto/errcode"
)

// MaxInput is the most that a hook parses. A tool's whole result is part of it.
const MaxInput = 32 << 20

// hookInput holds every editor's spelling of each field. They do not collide, so
// one pass decodes the input before it is known which editor sent it.
type hookInput struct {
	Event      string `json:"hook_event_name"`
	CamelEvent string `json:"hookEventName"`
	ShortEvent string `json:"event"`

	Session      string `json:"session_id"`
	CamelSession string `json:"sessionId"`
	Conversation string `json:"conversation_id"`
	Subagent     string `json:"agent_id"`
	Timestamp    any    `json:"timestamp"`
	Transcript   string `json:"transcript_path"`

	Cwd        string   `json:"cwd"`
	WorkingDir string   `json:"working_dir"`
	Roots      []string `json:"workspace_roots"`

	Source       string `json:"source"`
	Reason       string `json:"reason"`
	Status       string `json:"status"`
	Notification string `json:"notification_type"`
	Continued    bool   `json:"stop_hook_active"`
	Loops        int    `json:"loop_count"`

	Prompt         string `json:"prompt"`
	Message        string `json:"message"`
	LastReply      string `json:"last_assistant_message"`
	PromptResponse string `json:"prompt_response"`

	Error        string `json:"error"`
	ErrorDetails string `json:"error_details"`
	ErrorStatus  int    `json:"error_status"`
	RetryAt      int64  `json:"retry_at"`

	Tool         string          `json:"tool_name"`
	ToolInput    json.RawMessage `json:"tool_input"`
	ToolResponse json.RawMessage `json:"tool_response"`
	ToolOutput   json.RawMessage `json:"tool_output"`
}

// Read is [Editor.Parse] for input of any size, which it reads to its end.
func (e *Editor) Read(r io.Reader) (Event, error) {
	data, _ := io.ReadAll(io.LimitReader(r, MaxInput+1)) // Input that was cut short does not parse.
	if len(data) <= MaxInput {
		return e.Parse(data)
	}
	var truncated jsonTruncator
	_, _ = io.Copy(&truncated, io.MultiReader(bytes.NewReader(data), r))
	ev, err := e.Parse(truncated.kept)
	ev.Truncated = true
	return ev, err
}

// Parse reads what the editor wrote to the standard input of a hook.
func (e *Editor) Parse(data []byte) (Event, error) {
	if len(data) > MaxInput {
		return Event{}, errcode.TooLarge.Errorf("hook input is over the limit of %d MiB", MaxInput>>20)
	}
	var in hookInput
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &in)
	// A field that changes its type in some release must not cost the others.
	if err != nil && !isMistypedField(err) {
		return Event{}, errcode.Invalid.Errorf("hook input is not the JSON object that %s sends: %w", e.Title, err)
	}

	sender := e.senderOf(&in)
	hook := sender.findHook(cmp.Or(in.Event, in.CamelEvent, in.ShortEvent))
	ev := Event{
		Editor:       sender,
		Kind:         hook.Kind,
		Channel:      hook.Channel,
		Conversation: cmp.Or(in.Conversation, in.Session, in.CamelSession),
		Dir:          cmp.Or(in.Cwd, in.WorkingDir, cmp.Or(in.Roots...)),
		Transcript:   in.Transcript,
		Subagent:     in.Subagent != "",
		name:         hook.Event,
	}
	ev.fillForKind(&in)
	if hook.Fails {
		ev.fillFailure(&in)
	}

	// Refusing invalid bytes would let an edit pass unchecked, so the text is only marked.
	if strings.ContainsRune(ev.Text, utf8.RuneError) && !utf8.Valid(data) {
		ev.Text = "[invalid bytes were replaced] " + ev.Text
	}
	return ev, nil
}

// isMistypedField reports whether err is about one field, and not the whole input.
func isMistypedField(err error) bool {
	mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err)
	return ok && mistyped.Field != ""
}

// senderOf returns the editor that runs a hook which was set up for e.
func (e *Editor) senderOf(in *hookInput) *Editor {
	for _, other := range all {
		if other.borrowsHooks.from == e && other.borrowsHooks.isOwnInput(in) {
			return other
		}
	}
	return e
}

// findHook returns the hook for an event, or the zero Hook if coord does not listen to it.
func (e *Editor) findHook(event string) Hook {
	for _, hook := range e.Hooks {
		if strings.EqualFold(hook.Event, event) {
			return hook
		}
	}
	return Hook{}
}

// fillForKind fills in the fields that belong to the event's kind. The input can
// also show the event to be of another kind than its name says.
func (ev *Event) fillForKind(in *hookInput) {
	switch ev.Kind {
	case Start:
		ev.Source = in.Source
		if ev.Source == "" || ev.Source == "new" {
			ev.Source = "startup"
		}
	case Prompt:
		ev.Text = cmp.Or(in.Prompt, in.Message)
	case BeforeTool, AfterTool:
		ev.fillTool(in)
	case Waiting:
		ev.Tool = in.Tool
		if in.Notification == "idle_prompt" { // The editor waits for a prompt, not for an answer.
			ev.Kind = Idle
		} else {
			ev.Text = in.Message
		}
	case Stop, Idle:
		ev.Text = cmp.Or(in.LastReply, in.PromptResponse)
		ev.Continued = in.Continued || in.Loops > 0
		if in.Status == "aborted" { // The person stopped the turn, so it must not be kept going.
			ev.Kind = Idle
			ev.Channel = Mute
		}
	case End:
		ev.Source = in.Reason
	}
}

func (ev *Event) fillFailure(in *hookInput) {
	text := cmp.Or(in.LastReply, in.ErrorDetails, in.Error)
	format := &ev.Editor.Failures
	f := newFailure(format.causes[in.Error], in.ErrorStatus, text, time.Now())
	switch {
	case in.RetryAt != 0:
		f.RetryAt = in.RetryAt
		if f.GetCause() == failure.UsageLimit {
			f.ResetsAt = in.RetryAt // The editor waits for as long as the API has told it to.
		}
	case f.GetResetsAt() != 0:
		f.RetryAt = f.GetResetsAt() + format.goesOnWithin.Milliseconds()
	}
	ev.Failure = f
	ev.Text = "" // The error is no reply of the model.
}

func (ev *Event) fillTool(in *hookInput) {
	ev.Tool = in.Tool
	ev.ToolInput = in.ToolInput
	ev.ToolOutput = in.ToolResponse
	if ev.ToolOutput == nil {
		ev.ToolOutput = in.ToolOutput
	}
	if in.Tool == "" {
		return
	}
	ev.Delegates = in.Tool == ev.Editor.tools.subagent
	ev.Edits = editedFiles(ev.Dir, in.Tool, in.ToolInput)

	// wait_for_message and `coord wait` must not wait for mail that this hook has taken.
	mayWaitForMail := CoordToolName(in.Tool) != "" || in.Tool == ev.Editor.tools.muteBefore
	if ev.Kind == BeforeTool && mayWaitForMail {
		ev.Channel = Mute
	}
}
