//go:build e2e && linux

package editors_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/agentcoord/coord/e2e/editors"
)

func TestAnEditorAtItsTrustDialogWaitsForThePerson(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini"} { // opencode has no such dialog.
		t.Run(name, func(t *testing.T) {
			editors.Isolated(t, func(t *testing.T, w *editors.World) { wantWaitingAtTrustDialog(t, w, name) })
		})
	}
}

func wantWaitingAtTrustDialog(t *testing.T, w *editors.World, name string) {
	w.Write(".coord.toml", fmt.Sprintf("[roles.coder]\ncommand = %q\n", strings.Join(w.Command(name), " ")))
	w.Coord("fleet", "trust", "--all")
	w.Coord("fleet", "create", "ada")

	atDialog := regexp.MustCompile(`(?s)waiting +ada +the pane shows a dialog.*coord fleet attach ada.*\nada +waiting`)
	w.Until("status shows the dialog", func() bool { return atDialog.MatchString(w.Coord("status")) })
	if list := w.Coord("fleet", "list"); !strings.Contains(list, "starting") {
		t.Errorf("the fleet has %s", list)
	}
}
