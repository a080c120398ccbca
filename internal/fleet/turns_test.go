package fleet_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
)

// mendsOnMail is a command with no hooks. It gets each task wrong at first, and mends it if its mail says so.
const mendsOnMail = `while read -r line; do
	printf '%s\n' "$line" >> ~/got
	id=${line#*Task }; id=${id%% *}
	: > broken
	coord task done "$id"
	case $(coord read) in *"is broken"*) git clean -fq; git rm -qf broken; : > "$id"; coord task done "$id";; esac
done`

func TestACommandWithoutHooksGetsEachTaskInTurnAndItsFailedCheckByMail(t *testing.T) {
	r := newRig(t)
	r.Write(".coord.toml", `land.check = 'if test -e broken; then echo "it is broken"; exit 1; fi'`)
	r.Run("fleet", "trust", "--all")
	r.Run("fleet", "create", "ada", "--", "/bin/sh", "-c", mendsOnMail)
	r.Run("task", "send", "ada", "first words")
	r.Run("task", "send", "ada", "second words")

	testenv.Eventually(t, "both complete", func() bool {
		return slices.Equal(r.history("ada"), []string{"completed", "completed"})
	})
	got := slices.Collect(strings.Lines(string(must(os.ReadFile(filepath.Join(r.Home, "got"))))))
	if len(got) != 2 || !strings.Contains(got[0], "first words") || !strings.Contains(got[1], "second words") {
		t.Errorf("it got %q, want each task once", got)
	}
}
