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
	editors.Each(t, func(t *testing.T, w *editors.World, name string) {
		if name == "opencode" {
			t.Skip("it has no trust dialog")
		}
		w.Write(".coord.toml", fmt.Sprintf("[roles.coder]\ncommand = %q\n", strings.Join(w.Command(name), " ")))
		w.Coord("fleet", "trust", "--all")
		w.Coord("fleet", "create", "ada")
		t.Cleanup(func() { w.Coord("fleet", "delete", "ada") })

		atDialog := regexp.MustCompile(`(?s)waiting +ada +the pane shows a dialog.*coord fleet attach ada.*\nada +waiting`)
		w.Until("status shows the dialog", func() bool { return atDialog.MatchString(w.Coord("status")) })
		if list := w.Coord("fleet", "list"); !strings.Contains(list, "starting") {
			t.Errorf("the fleet has %s", list)
		}
	})
}
