package local

import (
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// ObserveHook is called for each hook of any editor, with the bus's answer to it. If the editor is
// one of the fleet's, the hook moves that agent's turn on. If it is the prompt that hands over a
// peer's task, the task's text is added to the answer's recap. It does not block.
func (f *Fleet) ObserveHook(hook *coordv1.HookRequest, answer *coordv1.ReportTurnResponse) {
	for _, a := range f.all() {
		a.observeHook(hook, answer)
	}
}

func (a *agent) observeHook(hook *coordv1.HookRequest, answer *coordv1.ReportTurnResponse) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.rec.ID != answer.GetAgentId() {
		return
	}

	event := hook.GetEvent()
	answer.Recap = append(answer.Recap, a.quotations.take(event)...)

	before := a.rec
	hasMail := answer.GetMailSeq() != 0
	answer.Recap = append(answer.Recap, a.rec.briefing(hook)...)
	a.rec.noteLimit(answer.GetLimit())
	a.rec.applyHook(hook, hasMail)
	a.rec.noteConversation(hook)
	a.rec.noteHandover(event)
	if note := a.rec.takeNoteOnTask(event); note != "" {
		answer.Recap = append(answer.Recap, note)
	}

	// The many tool events of a turn are not worth a write or a poll each.
	isNews := a.rec.Turn != before.Turn || a.rec.MidTurn != before.MidTurn || a.rec.Limit != before.Limit || event.GetTool() == ""
	if isNews || a.rec.Stalled {
		a.dirty = true
		a.notify()
	}
}

// isPromptFor reports whether an event is a prompt that names a task.
func isPromptFor(event *coordv1.HookEvent, taskID string) bool {
	return editors.Kind(event.GetKind()) == editors.Prompt && strings.Contains(event.GetText(), taskID)
}

// applyHook moves the turn to the step that a hook shows. If the hook's answer has mail,
// a stop does not end the turn, since the mail keeps the editor going.
func (r *record) applyHook(hook *coordv1.HookRequest, hasMail bool) {
	r.LastHookCaller = hook.GetCaller()
	r.LastHookAt = time.Now()
	event := hook.GetEvent()
	if event.GetSubagent() {
		return
	}
	if (r.isLimited() || event.GetFailure() != nil) && r.Turn.Step != stepCanceling {
		r.MidTurn = true // A turn that has failed counts as open, since it is to go on.
		return
	}

	t := &r.Turn
	kind := editors.Kind(event.GetKind())
	stopped := kind == editors.Stop && !hasMail
	// A known editor fires a hook for each prompt, so a stop before that is a late one of an earlier turn.
	underWay := t.Step == stepWorking || (t.Step == stepTyped && !r.runsEditor())
	client := hook.GetCaller().GetOrigin().GetClient()
	active := kind == editors.Prompt || kind == editors.AfterTool
	started := kind == editors.Start && event.GetSource() != "compact"
	cleared := started && event.GetSource() == "clear"
	if cleared {
		r.IntroducedAt = time.Time{}
	}

	switch {
	case active:
		r.MidTurn = true
	case stopped, started, kind == editors.Idle, kind == editors.End:
		r.MidTurn = false
	}

	switch {
	case t.Step == stepCanceling && (stopped || kind == editors.Idle):
		t.begin(stepInterrupted)
	case t.Step == stepWorking && kind == editors.Idle:
		// A person interrupted it.
		t.begin(stepInterrupted)
	case t.Step == stepWorking && cleared:
		// Some editors fire no hook when a person interrupts them. The new conversation knows nothing of the task.
		*t = turn{TaskID: t.TaskID, Claimed: true, Resumed: true}
		t.begin(stepQueued)
	case underWay && stopped:
		t.begin(stepEnded)
		t.Reply = event.GetText()
	case t.Step == stepTyped && kind == editors.Start && t.TypedEarly && !startsLate(client):
		// It was not listening yet, and has thrown the text away.
		t.begin(stepQueued)
		r.IntroducedAt = time.Time{}
	case t.awaitsReminder() && isPromptFor(event, t.TaskID) && !strings.Contains(event.GetText(), reminderStart):
		// The task's own line arrives only now, so the turn that has ended was about something else.
		t.beginFirstTurn()
	case t.Step == stepTyped && active:
		t.begin(stepWorking)
	case t.Step == stepQueued && t.Claimed && isPromptFor(event, t.TaskID):
		// The text was queued again as lost, but has arrived after all.
		t.begin(stepWorking)
		r.IntroducedAt = t.Since
	case t.Step == stepQueued && t.PromptKind != promptTask && active:
		// Mail or a person has set it going. It has had no reminder, so this turn's end counts as the first.
		t.beginFirstTurn()
	}
}

// beginFirstTurn has the agent working on the task, with its reminder still to come.
func (t *turn) beginFirstTurn() {
	*t = turn{TaskID: t.TaskID, Claimed: true, PromptKind: promptContinue}
	t.begin(stepWorking)
}
