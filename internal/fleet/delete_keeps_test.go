package fleet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
)

// addSubmodule gives the repository the submodule vendor/lib.
func (r *rig) addSubmodule() {
	r.t.Helper()
	r.Vars = append(r.Vars, "PATH="+r.bin+":/usr/bin:/bin") // git submodule is a shell script
	r.Git("config", "--global", "protocol.file.allow", "always")
	lib := filepath.Join(r.Home, "lib")
	r.Git("clone", "-q", ".", lib)
	r.Git("submodule", "add", lib, "vendor/lib")
	r.Git("commit", "-m", "Submodule")
}

// withSubmodule adds the submodule, and returns the worktree of a new agent, ada.
func (r *rig) withSubmodule() *testenv.Env {
	r.t.Helper()
	r.addSubmodule()
	r.create("ada", "x")
	return r.In(r.show("ada").GetWorktree())
}

// kept returns a file from the kept folder of ada.
func (r *rig) kept(name string) string {
	r.t.Helper()
	files := must(filepath.Glob(filepath.Join(r.State, "kept", "*", "ada", name)))
	if len(files) != 1 {
		r.t.Fatalf("%s is not kept", name)
	}
	return string(must(os.ReadFile(files[0])))
}

func TestDeleteKeepsFilesInASubmoduleThatWasNeverInitialised(t *testing.T) {
	r := newRig(t)
	r.addSubmodule()
	r.Git("submodule", "deinit", "vendor/lib") // Otherwise a new worktree gets it.
	r.create("ada", "x")
	r.In(r.show("ada").GetWorktree()).Write("vendor/lib/fix.go", "precious")
	if said := r.Run("fleet", "delete", "ada"); strings.Contains(said, "changed nothing") || !strings.Contains(said, "(vendor/lib/) is moved") {
		t.Errorf("it said %q", said)
	}
	r.has(r.kept("vendor/lib/fix.go"), "precious")
}

func TestDeleteKeepsTheCommitsOfASubmoduleAfterDeinit(t *testing.T) {
	r := newRig(t)
	tree := r.withSubmodule()
	tree.Git("submodule", "update", "--init")
	tree.Git("-C", "vendor/lib", "commit", "--allow-empty", "-m", "Precious")
	tree.Git("commit", "-am", "Pointer")
	tree.Git("submodule", "deinit", "vendor/lib")

	r.has(r.Run("fleet", "delete", "ada"), "is kept at "+tree.Dir, "the submodule vendor/lib has")
	tree.Git("submodule", "update", "--init")
	r.has(tree.Git("-C", "vendor/lib", "log"), "Precious")
}

func TestAnUntouchedSubmoduleKeepsNothing(t *testing.T) {
	r := newRig(t)
	r.withSubmodule().Git("submodule", "update", "--init")
	if said := r.Run("fleet", "delete", "ada"); said != "Deleted ada. It had changed nothing that git tracks, so no branch is kept.\n" {
		t.Errorf("it said %q", said)
	}
	r.leftNothing()
}

func TestDeleteKeepsOwnFilesInAVirtualEnvironment(t *testing.T) {
	r := newRig(t)
	r.Write(".git/info/exclude", "scratch/\n")
	r.create("ada", "x")
	tree := r.In(r.show("ada").GetWorktree())
	tree.Write("scratch/pyvenv.cfg", "home = /usr/bin\n")
	tree.Write("scratch/analysis.py", "precious")
	r.has(r.Run("fleet", "delete", "ada"), "(scratch/) is moved")
	r.has(r.kept("scratch/analysis.py"), "precious")
}

func TestAgentsFollowARepositoryThatMoves(t *testing.T) {
	r := newRig(t)
	r.Run("fleet", "create", "ada", "--spec", "x", "--", "/bin/sh", "-c", "exit 0")
	r.await("ada", "stopped")
	moved := r.Dir + "-moved"
	must(0, os.Rename(r.Dir, moved))
	r.Dir = moved
	restart := append([]string{"fleet", "restart", "ada", "--"}, r.mockCommand("ada")...)
	r.fails("git worktree repair", restart...)
	r.Git("worktree", "repair")

	r.Run(restart...)
	r.has(r.Run("fleet", "delete", "ada"), "changed nothing")
	r.leftNothing()
}

func TestAFailedCreateKeepsWhatWasWrittenMeanwhile(t *testing.T) {
	r := newRig(t)
	r.Write(".git/info/exclude", "*.local\n")
	r.Write(".coord.toml", "[fleet]\nsetup = \"echo first > notes.local; echo second > new.go; exit 1\"\n")
	r.Run("fleet", "trust", "--all")
	r.fails("(notes.local) is moved", append([]string{"fleet", "create", "ada", "--spec", "x", "--"}, r.mockCommand("ada")...)...)
	r.has(r.kept("notes.local")+r.Git("log", "--patch", "--glob=refs/coord/kept/ada"), "first", "+second")
	r.leftNothing()
}
