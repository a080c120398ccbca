package local

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/editors"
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
