package promises

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/testenv"
)

// lateSkill is in a place where the first release did not look.
const lateSkill = ".agents/skills/team/db/SKILL.md"

func skillText(description string) string {
	return "---\nname: db\ndescription: " + description + "\n---\n"
}

// firstCheckout returns the first release's checkout, with a skill that it overlooked.
func firstCheckout(t *testing.T) (*testenv.Env, release) {
	r := release(must(filepath.Abs("releases/1")))
	e := testenv.New(t)
	checkout := must(zip.OpenReader(r.path(checkoutFile)))
	defer checkout.Close()
	must(0, os.CopyFS(e.Dir, checkout))
	e.Write(lateSkill, skillText("Query the tables."))
	return e, r
}

func TestACheckSaysThatTheUpgradeFindsMore(t *testing.T) {
	e, _ := firstCheckout(t)
	out, err := e.Command("context", "check").Output()
	if err == nil || !strings.Contains(string(out), "the first release of coord did not look there") {
		t.Errorf("got %v:\n%s", err, out)
	}
}

func TestWhatTheUpgradeFindsIsNoChangeUntilItIsEdited(t *testing.T) {
	e, r := firstCheckout(t)
	ws := must(workspace.ResolveIn(e.State, e.Dir))
	must(0, ws.Create())
	must(0, os.Rename(restore(t, store.SQLite, r.path(daemonFile)).address, ws.StorePath()))

	// The newest version but one is the last of the release, which a running agent works from.
	e.Run("context", "resync")
	_, rest, _ := strings.Cut(e.Run("context", "diff", "--brief"), "From version ")
	baseline, _, _ := strings.Cut(rest, " ")
	if out := e.Run("context", "diff", baseline); !strings.Contains(out, "team/db") {
		t.Fatalf("the upgrade has found no more:\n%s", out)
	}
	if out := e.Run("context", "diff", baseline, "--client", "codex"); !strings.Contains(out, "No change.") {
		t.Errorf("an agent would be stale:\n%s", out)
	}

	e.Write(lateSkill, skillText("Query the views."))
	if out := e.Run("context", "diff", baseline, "--client", "codex"); !strings.Contains(out, "-description: Query the tables.") {
		t.Errorf("the edit does not count as one:\n%s", out)
	}
}
