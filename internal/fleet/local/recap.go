package local

// This file has what a model is told when it goes on after a restart, a handover or a failure.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxNamedBytes is how much of the answer to a hook can go to the names of instructions that are not loaded.
const maxNamedBytes = 600

// wasRestarted begins the recap of a task that an earlier run of the command has had.
const wasRestarted = "You were restarted while working on it"

// seeWhatIsDone is all of that recap if nothing is known of the conversation.
const seeWhatIsDone = wasRestarted + ", so see what is already done."

// recap returns what a new run of the editor has to be told with the turn's task. Its words are
// coord's own. What agents can have written is in the texts for the answer to that prompt's hook.
func (a *agent) recap(ctx context.Context, r record, process supervisor.State) (words string, texts []string) {
	h := r.Handover
	followsHandover := h.At.After(r.IntroducedAt) && !h.Told
	if followsHandover {
		texts = append(texts, describeNotLoaded(h.NotLoaded))
	}

	isBegun := r.Turn.Resumed || (r.Turn.PromptKind == promptContinue && r.isRestarted(process))
	switch {
	case followsHandover && (isBegun || slices.Contains(h.Begun, r.Turn.TaskID)):
		words = fmt.Sprintf("You take it over from %s, whose work so far is in this worktree. Go on from there.",
			cmp.Or(editorTitle(h.From), "another editor"))
	case !isBegun:
		return "", texts
	case !r.runsEditor():
		return seeWhatIsDone, texts
	case r.hasResumed(process):
		return wasRestarted + ", so your last step may not have finished. Check that, and go on.", texts
	default:
		words = wasRestarted + ", and your conversation could not be resumed. " +
			"Your files are as you left them, so see what is already done, and go on."
	}
	return words, append(texts, a.quoteWorkSoFar(ctx, r))
}

// noteHandover keeps what a hook shows of the editor that has taken over, if one has.
func (r *record) noteHandover(event *coordv1.HookEvent) {
	switch kind := editors.Kind(event.GetKind()); {
	case r.Handover.At.IsZero():
	case r.Turn.TaskID != "" && isPromptFor(event, r.Turn.TaskID):
		r.Handover.Told = true
	case kind == editors.AfterTool, kind == editors.Stop:
		r.Handover.HasWorked = true
	}
}

func describeNotLoaded(sources []string) string {
	if len(sources) == 0 {
		return ""
	}
	var named []string
	size := 0
	for i, source := range sources {
		name := modeltext.QuoteName(source)
		size += len(name)
		if size > maxNamedBytes {
			named = append(named, fmt.Sprintf("%d more that get_context lists", len(sources)-i))
			break
		}
		named = append(named, name)
	}
	return "Your editor does not load these instructions, so read those that bear on your work: " + strings.Join(named, ", ") + "."
}

// restartedLine is for an editor that was restarted in a turn without a task.
func (r record) restartedLine(process supervisor.State) string {
	if r.hasResumed(process) {
		return "You were restarted in the middle of a turn, so your last step may not have finished. Check that, and go on."
	}
	return "You were restarted in the middle of a turn, and your conversation could not be resumed. " +
		"Look at your tasks, your mail and your files, and go on."
}

// briefing returns lines for the answer to a conversation's first prompt, if that is no task's
// line: mail or a person has come first. Call it before [record.noteConversation].
func (r record) briefing(hook *coordv1.HookRequest) []string {
	event := hook.GetEvent()
	origin := hook.GetCaller().GetOrigin()
	c := r.Conversation
	isFirst := !c.HasTurns || origin.GetConversation() != c.Bookmark.ID
	isPrompt := editors.Kind(event.GetKind()) == editors.Prompt
	isTasksLine := r.Turn.TaskID != "" && isPromptFor(event, r.Turn.TaskID)
	if !isPrompt || !isFirst || isTasksLine || !r.isOwnHook(hook) {
		return nil
	}

	lines := []string{r.introduction()}
	if note := describeNotLoaded(r.Handover.NotLoaded); note != "" {
		lines = append(lines, note)
	}
	for _, aside := range r.SetAside {
		lines = append(lines, fmt.Sprintf(
			"You began task %s in an earlier conversation. Read it with fetch_status, and see what is already done.", aside.ID))
	}
	return lines
}

// takeNoteOnTask returns, for the first prompt after a turn that was cut short, how that turn's task stands.
func (r *record) takeNoteOnTask(event *coordv1.HookEvent) string {
	id := r.Conversation.LeftTaskID
	kind := editors.Kind(event.GetKind())
	isAtWork := kind == editors.Prompt || kind == editors.AfterTool || kind == editors.Stop
	if id == "" || !isAtWork || event.GetSubagent() || r.isLimited() {
		return ""
	}
	r.Conversation.LeftTaskID = ""
	switch {
	case kind != editors.Prompt:
		return ""
	case id == r.Turn.TaskID:
		return fmt.Sprintf("Task %s is still yours.", id)
	}
	return fmt.Sprintf("Task %s is no longer yours, so do no more for it.", id)
}
