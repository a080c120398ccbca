package local

// This file follows, by its hooks, which conversation an agent's editor has open.

import (
	"cmp"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A conversation is the latest one of an agent's editor.
type conversation struct {
	Bookmark supervisor.Bookmark `json:"bookmark,omitzero"`
	// Editor is the process that has it open.
	Editor *coordv1.Process `json:"editor,omitempty"`
	// HasTurns says that there is something in it to go on with.
	HasTurns bool `json:"has_turns,omitempty"`
	// ActiveAt is when a hook last showed its model at work.
	ActiveAt time.Time `json:"active_at,omitzero"`
	// Unfinished says that a turn without a task has not ended. Unlike [record.MidTurn], it
	// outlasts the editor's exit and its next start.
	Unfinished bool `json:"unfinished,omitempty"`
	// LeftTaskID is the task of a turn that a failure or a stop has cut short, until the model works again.
	LeftTaskID string `json:"left_task_id,omitempty"`
}

// noteConversation keeps what a hook shows of the editor's conversation. Call it after [record.applyHook].
func (r *record) noteConversation(hook *coordv1.HookRequest) {
	event := hook.GetEvent()
	c := &r.Conversation
	if !r.isOwnHook(hook) {
		return
	}

	switch editors.Kind(event.GetKind()) {
	case editors.Start:
		c.open(hook, r.Restarts.EditorFolder)
		switch event.GetSource() {
		case "resume", "compact", "fork":
			c.HasTurns = true
		case "clear":
			c.Unfinished = false
		}
	case editors.Prompt, editors.AfterTool:
		c.open(hook, r.Restarts.EditorFolder)
		c.HasTurns = true
		c.ActiveAt = time.Now()
		c.Unfinished = r.Turn.Step == stepNone
	case editors.Stop, editors.Idle:
		c.Unfinished = c.Unfinished && r.MidTurn // The turn may have failed, or mail may keep it going.
	default:
	}
}

// isOwnHook reports whether a hook is the agent's editor's, and neither a subagent's nor that of
// an editor which the agent runs in its shell.
func (r record) isOwnHook(hook *coordv1.HookRequest) bool {
	origin := hook.GetCaller().GetOrigin()
	if hook.GetEvent().GetSubagent() || !r.runsEditor() || origin.GetClient() != r.Editor {
		return false
	}
	c := r.Conversation
	return origin.GetConversation() == c.Bookmark.ID || proc.EditorOf(origin).GetPid() == c.Editor.GetPid() || !proc.Alive(c.Editor)
}

// open makes c the conversation of a hook. Folder is where the editor keeps it.
func (c *conversation) open(hook *coordv1.HookRequest, folder string) {
	origin := hook.GetCaller().GetOrigin()
	if origin.GetConversation() != c.Bookmark.ID {
		c.Bookmark = supervisor.Bookmark{}
		c.HasTurns = false
	}
	c.Editor = proc.EditorOf(origin)
	c.Bookmark.ID = origin.GetConversation()
	// An editor that resumes can name a file at its start that it then drops for the earlier one.
	if event := hook.GetEvent(); c.Bookmark.Transcript == "" || editors.Kind(event.GetKind()) != editors.Start {
		c.Bookmark.Transcript = cmp.Or(event.GetTranscript(), c.Bookmark.Transcript)
	}
	c.Bookmark.Folder = folder
	c.Bookmark.SeenAt = time.Now()
}

// forget keeps the next run from resuming the conversation.
func (c *conversation) forget() { *c = conversation{Unfinished: c.Unfinished} }

// toResume returns the zero Bookmark if the next run may as well start afresh.
func (c *conversation) toResume() supervisor.Bookmark {
	if !c.HasTurns {
		return supervisor.Bookmark{}
	}
	return c.Bookmark
}

// updateBookmark tells the supervisor of a new conversation, and that this run has opened one.
func (a *agent) updateBookmark(r record, process supervisor.State) error {
	if !r.runsEditor() {
		return nil
	}
	want := r.Conversation.toResume()
	stored := supervisor.ReadBookmark(a.supervisorDir)
	isNewlyOpen := want.SeenAt.After(process.StartedAt) && !stored.SeenAt.After(process.StartedAt)
	if want.Conversation == stored.Conversation && !isNewlyOpen {
		return nil
	}
	return supervisor.SetBookmark(a.supervisorDir, want)
}
