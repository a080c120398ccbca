package cli

import (
	"testing"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestALongTextIsCutAfterAWord(t *testing.T) {
	for text, want := range map[string]string{"land it now": "land it now", "land it with coord": "land it…", "ääääääääääääää": "äääääääääää…"} {
		if got := shorten(text, 11); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCrashesThatAreAlikeShareARow(t *testing.T) {
	rows := groupCrashes([]*coordv1.DigestEntry{{Agent: "ann", Text: "reboot"}, {Agent: "bob", Text: "bug"}, {Agent: "cy", Text: "reboot"}})
	if len(rows) != 2 || rows[0].GetAgent() != "bob" || rows[1].GetAgent() != "cy (+1)" {
		t.Errorf("got %v", rows)
	}
}
