package typist

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
)

// wantNoKey checks that a target refuses a line and a single key, and that its program, which
// has to print what it reads, gets neither.
func wantNoKey(t *testing.T, target Target, want Held) {
	t.Helper()
	if err := target.Type(t.Context(), "hello"); !errors.Is(err, want) {
		t.Errorf("a line: got %v", err)
	}
	if err := target.Press(t.Context(), '\r'); !errors.Is(err, want) {
		t.Errorf("a key: got %v", err)
	}
	tmuxtest.Run(t, target.Server, "send-keys", "-t", target.Pane, "later", "Enter")
	tmuxtest.Shows(t, target.Server, target.Pane, "later>")
	if screen := tmuxtest.Run(t, target.Server, "capture-pane", "-p", "-t", target.Pane); strings.Count(screen, "got") != 1 || !strings.Contains(screen, "<later>") {
		t.Errorf("the pane shows:\n%s", screen)
	}
}

const printLines = `echo ready; while read -r l; do echo "got <$l>"; done`

func TestOneTypistAtATime(t *testing.T) {
	t.Parallel()
	target := start(t, "ready", "sh", "-c", printLines)
	release, err := target.takeKeyboard(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	wantNoKey(t, target, heldInUse)

	release()
	if err := target.Type(t.Context(), "hello"); err != nil {
		t.Errorf("once the keyboard is free: got %v", err)
	}
}

func TestNoKeyOnceTheProgramThatItIsMeantForHasEnded(t *testing.T) {
	t.Parallel()
	target := start(t, "ready", "sh", "-c", printLines)
	other, err := target.Server.Describe(t.Context(), tmuxtest.Pane(t, target.Server, "cat", "-"))
	if err != nil {
		t.Fatal(err)
	}
	target.Process = proc.Find(other.PID)
	if err := syscall.Kill(other.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	proc.AwaitExit(t.Context(), target.Process)
	wantNoKey(t, target, heldNoInput)
}

func TestADraftOfLineBreaksCountsAsEmpty(t *testing.T) {
	for picture, want := range map[string]Held{
		"────\n›\n  ‸\n────\n  a footer":   "",
		"────\n❯\u00a0\n\n  ‸\n────":       "",
		"╭────╮\n│ >  │\n│   « »│\n╰────╯": "",
		"› fix\n\n  ‸\n────":               heldUnknown,
		"›\n  fix\n  ‸\n────":              heldUnknown,
		"›\n  ‸fix\n────":                  heldDraft,
		"›\n  ‸\n  fix\n────":              heldDraft,
		"›\n     ‸\n────":                  heldUnknown,
		"›\n────\n  ‸":                     heldUnknown,
		"Overwrite? [y/N]\n›\n  ‸":         HeldDialog,
	} {
		if got := readScreen(pane(picture)).inputHold(false); got != want {
			t.Errorf("%q: got %q, want %q", picture, got, want)
		}
	}
}
