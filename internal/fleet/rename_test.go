package fleet_test

import (
	"slices"
	"strings"
	"testing"
)

func TestARenamedAgentComesBackAsItself(t *testing.T) {
	r := newRig(t)
	r.create("ada", "first")
	r.await("ada", "idle")
	r.Run("--as", "ada", "rename", "eve")
	r.Run("fleet", "stop", "eve")
	r.Run(append([]string{"fleet", "restart", "eve", "--"}, r.mockCommand("ada")...)...)
	r.await("eve", "idle")
	r.Run("fleet", "task", "eve", "second")
	r.await("eve", "idle")

	if got, want := r.history("ada"), []string{"completed", "completed"}; !slices.Equal(got, want) {
		t.Errorf("history: got %q, want %q", got, want)
	}
	if who := r.Run("who", "--json"); strings.Contains(who, `"name":"ada"`) {
		t.Errorf("it has split in two: %s", who)
	}
}
