package local

import (
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestAnAgentThatGoesOnHearsOnceThatItsTaskIsGone(t *testing.T) {
	r := record{Turn: turn{Step: stepWorking, TaskID: "first"}}
	r.noteLimit(&coordv1.Failure{})
	r.Turn = turn{}
	r.noteLimit(nil)

	prompt := &coordv1.HookEvent{Kind: string(editors.Prompt)}
	if note := r.takeNoteOnTask(prompt); !strings.Contains(note, "first is no longer yours") {
		t.Errorf("it was told %q", note)
	}
	if note := r.takeNoteOnTask(prompt); note != "" {
		t.Errorf("it was told %q again", note)
	}
}

// editorsAgent returns an agent that runs an editor, and a function that fires a hook of that.
func editorsAgent() (*agent, func(*coordv1.HookEvent, *coordv1.ReportTurnResponse)) {
	a := &agent{rec: record{Editor: "claude"}}
	caller := &coordv1.Caller{Origin: &coordv1.Origin{Client: "claude", Conversation: "c"}}
	return a, func(event *coordv1.HookEvent, answer *coordv1.ReportTurnResponse) {
		a.observeHook(&coordv1.HookRequest{Caller: caller, Event: event}, answer)
	}
}

func TestATurnWithoutATaskIsUnfinishedUntilItHasEnded(t *testing.T) {
	limit := &coordv1.Failure{}
	for name, c := range map[string]struct {
		event  *coordv1.HookEvent
		answer *coordv1.ReportTurnResponse
		want   bool
	}{
		"it ends":             {&coordv1.HookEvent{Kind: "stop"}, &coordv1.ReportTurnResponse{}, false},
		"it is interrupted":   {&coordv1.HookEvent{Kind: "idle"}, &coordv1.ReportTurnResponse{}, false},
		"mail keeps it going": {&coordv1.HookEvent{Kind: "stop"}, &coordv1.ReportTurnResponse{MailSeq: 1}, true},
		"it fails":            {&coordv1.HookEvent{Kind: "idle", Failure: limit}, &coordv1.ReportTurnResponse{Limit: limit}, true},
		"it idles at a limit": {&coordv1.HookEvent{Kind: "idle"}, &coordv1.ReportTurnResponse{Limit: limit}, true},
	} {
		a, fire := editorsAgent()
		fire(&coordv1.HookEvent{Kind: "prompt"}, &coordv1.ReportTurnResponse{})
		fire(c.event, c.answer)

		// A fallback takes over, and its editor starts.
		process := supervisor.State{StartedAt: time.Now().Add(-time.Millisecond)}
		a.rec.startAfresh()
		fire(&coordv1.HookEvent{Kind: "start"}, &coordv1.ReportTurnResponse{})
		if got := a.rec.needsFirstTurn(process); got != c.want {
			t.Errorf("%s: the next editor is told to go on: %t", name, got)
		}
	}
}

func TestAHandoverIsToldOfOnceAndItsNamesAreNotTyped(t *testing.T) {
	a, fire := editorsAgent()
	a.rec.Handover = handover{At: time.Now(), NotLoaded: []string{"RULES.md"}}
	a.rec.Turn = turn{TaskID: "first", Step: stepTyped}
	words, texts := a.recap(t.Context(), a.rec, supervisor.State{})
	if words != "" || !strings.Contains(strings.Join(texts, ""), "RULES.md") {
		t.Errorf("got %q and %q", words, texts)
	}

	fire(&coordv1.HookEvent{Kind: "prompt", Text: "Task first"}, &coordv1.ReportTurnResponse{})
	if words, texts := a.recap(t.Context(), a.rec, supervisor.State{}); words != "" || len(texts) > 0 {
		t.Errorf("then got %q and %q", words, texts)
	}
}
