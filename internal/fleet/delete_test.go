package fleet_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
)

func TestDeleteSavesChangesThatGitOverlooks(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"assumed", "skipped", "sparse"} {
		r.Write(name, "old ")
	}
	r.Git("add", ".")
	r.Git("commit", "-m", "Files")
	r.create("ada", "x")
	tree := r.In(r.show("ada").GetWorktree())
	tree.Git("update-index", "--assume-unchanged", "assumed")
	tree.Git("update-index", "--skip-worktree", "skipped", "sparse")
	tree.Write("assumed", "first ")
	tree.Write("skipped", "second ")
	must(0, os.Remove(filepath.Join(tree.Dir, "sparse")))

	r.has(r.Run("fleet", "delete", "ada"), "saved on the branch fleet/ada,")
	r.has(r.Git("show", "fleet/ada:assumed", "fleet/ada:skipped", "fleet/ada:sparse"), "first second old")
}

func TestDeleteNamesEachBranchThatHoldsWork(t *testing.T) {
	r := newRig(t)
	wanderer := func(name string) *testenv.Env {
		r.create(name, "x")
		tree := r.In(r.show(name).GetWorktree())
		tree.Git("commit", "--allow-empty", "-m", "Work")
		tree.Git("checkout", "-q", "--detach", "main")
		return tree
	}
	wanderer("ada")
	r.has(r.Run("fleet", "delete", "ada"), "Its work is on the branch fleet/ada.")
	wanderer("bob").Write("more.txt", "more")
	r.has(r.Run("fleet", "delete", "bob"), "on the branch fleet/bob-saved,", "earlier is on fleet/bob.")
}

func TestNoCallWaitsForASetUp(t *testing.T) {
	r := newRig(t)
	must(0, syscall.Mkfifo(filepath.Join(r.Home, "never"), 0o600))
	r.Write(".coord.toml", "[fleet]\nsetup = \": > ~/begun; read line < ~/never\"\n")
	r.Run("fleet", "trust", "--all")
	var said strings.Builder
	create := r.Command(append([]string{"fleet", "create", "ada", "--spec", "x", "--"}, r.mockCommand("ada")...)...)
	create.Stderr = &said
	must(0, create.Start())
	testenv.Eventually(t, "the set-up runs", func() bool { _, err := os.Stat(filepath.Join(r.Home, "begun")); return err == nil })

	r.fails("offline: it is pending", "fleet", "task", "ada", "x")
	r.fails("not busy but pending", "fleet", "cancel", "ada")
	r.has(r.Run("--json", "fleet", "delete", "ada"), `"status":"deleted"`, "had not started")
	if create.Wait() == nil {
		t.Error("the create succeeded")
	}
	r.has(said.String(), "was deleted while it was being created")
	r.leftNothing()
}

func TestDeleteSetsIgnoredFilesAside(t *testing.T) {
	r := newRig(t)
	r.Write(".gitignore", "*.local\nscratch/\nnode_modules/\ntarget/\n")
	r.Git("add", ".")
	r.Git("commit", "-m", "Ignore")
	r.create("ada", "x")
	tree := r.In(r.show("ada").GetWorktree())
	kept := []string{" odd\n.local", "new/plan.local", "scratch/deep/data.csv"}
	for _, path := range append(kept, "new/code.go", "node_modules/.cache/x", "target/CACHEDIR.TAG") {
		tree.Write(path, "precious")
	}
	tree.Git("init", "-q", "scratch/clone")

	said := r.Run("fleet", "delete", "ada")
	folders := must(filepath.Glob(filepath.Join(r.State, "kept", "*", "ada")))
	r.has(said, "moved to "+folders[0]+".", "Caches (node_modules/, target/) are not kept")
	for _, path := range append(kept, "scratch/clone/.git/HEAD") {
		if _, err := os.Stat(filepath.Join(folders[0], path)); err != nil {
			t.Error(err)
		}
	}
	if got := r.Git("ls-tree", "-r", "--name-only", "fleet/ada"); got != ".gitignore\nnew/code.go\n" {
		t.Errorf("the branch has %q", got)
	}
	if _, err := os.Stat(tree.Dir); err == nil {
		t.Error("the worktree is still there")
	}
}

func TestDeleteSavesWhatLiesOutsideASparseCheckout(t *testing.T) {
	r := newRig(t)
	for _, path := range []string{"in/file", "out/file", "out/untouched"} {
		r.Write(path, "old ")
	}
	r.Git("add", ".")
	r.Git("commit", "-m", "Files")
	r.create("ada", "x")
	tree := r.In(r.show("ada").GetWorktree())
	tree.Git("sparse-checkout", "set", "--cone", "--sparse-index", "in")
	tree.Write("out/file", "changed ")
	tree.Write("far/new", "new ")

	r.has(r.Run("fleet", "delete", "ada"), "saved on the branch fleet/ada,")
	r.has(r.Git("show", "fleet/ada:out/file", "fleet/ada:far/new", "fleet/ada:out/untouched"), "changed new old")
}

func TestWorkLandsOnARenamedTargetAndItsAgentIsThenDeleted(t *testing.T) {
	r := newRig(t)
	r.Git("config", "user.name", "Pat")
	r.Git("config", "user.email", "pat@example.com")
	r.Run("fleet", "create", "ada", "--", "/bin/sh", "-c", mendsOnMail)
	r.Run("task", "send", "ada", "first words")
	testenv.Eventually(t, "it completes", func() bool { return strings.Join(r.history("ada"), " ") == "completed" })
	r.await("ada", "idle")
	r.Git("branch", "-m", "main", "trunk")

	r.Run("land", "ada")
	r.has(r.Run("fleet", "delete", "--landed"), "All its work is on trunk")
}
