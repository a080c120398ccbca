package landing_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/testenv"
)

// state returns all that the person could lose in the main checkout.
func (r *rig) state() string {
	return r.Git("status", "--porcelain", "--ignored", "-uall") + r.Git("diff") + r.Git("diff", "--cached") +
		revision(r.Repo, "main")
}

func TestThePersonsOtherWorkStaysAsItIs(t *testing.T) {
	r := newRig(t)
	id := r.done("Change a", files{"a.txt": "ada\n", "dir/new": "new"})
	r.Write("b.txt", "staged\n")
	r.Git("add", "b.txt")
	r.Write("b.txt", "edited\n")
	r.Write("dir/untracked", "mine")
	touched := time.Now().Add(-time.Hour)
	if err := os.Chtimes(filepath.Join(r.Dir, "a.txt"), touched, touched); err != nil {
		t.Fatal(err)
	}

	r.land("landed", id)

	bustest.Equal(t, r.Git("status", "--porcelain"), "MM b.txt\n?? dir/untracked\n")
	bustest.Equal(t, r.Git("show", ":b.txt", "main:b.txt")+r.read("b.txt")+r.read("a.txt"), "staged\nb\nedited\nada\n")
}

func TestFilesInTheWayAreNamedAndNotTouched(t *testing.T) {
	r := newRig(t)
	commit(r.Repo, files{"deleted": "x", "doomed": "x", "old/tracked": "x"})
	id := r.done("Touch all", files{"a.txt": "ada\n", "b.txt": "ada\n", "deleted": "ada", "doomed": "", "new": "ada",
		"out.log": "ada", "folder": "ada", "file/below": "ada", "old/tracked": "", "old": "ada"})

	obstacles := map[string]func(path string){
		"a.txt":         func(path string) { r.Write(path, "mine") },
		"b.txt":         func(path string) { r.Git("add", r.Write(path, "mine")) },
		"deleted":       func(path string) { _ = os.Remove(filepath.Join(r.Dir, path)) },
		"doomed":        func(path string) { r.Write(path, "mine") },
		"new":           func(path string) { r.Write(path, "mine") },
		"out.log":       func(path string) { r.Write(path, "mine") },
		"folder/in.log": func(path string) { r.Write(path, "mine") },
		"file":          func(path string) { r.Write(path, "mine") },
		"old/kept.log":  func(path string) { r.Write(path, "mine") },
	}
	for path, place := range obstacles {
		r.stop()
		r.Git("reset", "-q", "--hard")
		r.Git("clean", "-qfdx")
		place(path)
		before := r.state()
		r.start()

		contains(t, r.land("waiting", id).GetReason(), r.Dir+": "+path+";")
		bustest.Equal(t, r.state(), before)
		bustest.Equal(t, r.task(id).GetLanded(), "")
	}

	r.land("landed", r.done("Unrelated", files{"z": "z"}))
	r.Git("stash", "-q", "--all")
	r.awaitLanded(id)
	bustest.Equal(t, r.Git("status", "--porcelain")+r.read("old"), "ada")
}

func TestANewFileThatOnlyTheIndexHasIsNotOverwritten(t *testing.T) {
	r := newRig(t)
	id := r.done("Add two", files{"c.txt": "ada\n", "d.txt": "ada\n"})
	path := r.Write("d.txt", "mine")
	r.Git("add", path)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	before := r.state()

	contains(t, r.land("waiting", id).GetReason(), "d.txt")
	bustest.Equal(t, r.state(), before)
}

func TestANameWithANewlineIsQuoted(t *testing.T) {
	r := newRig(t)
	id := r.done("Add it", files{"one\ntwo": "ada"})
	r.Write("one\ntwo", "mine")
	contains(t, r.land("waiting", id).GetReason(), `"one\ntwo"`)
}

func TestAnOperationOnTheTargetIsWaitedFor(t *testing.T) {
	operations := map[string]struct{ begin, end []string }{
		"rebase":      {[]string{"rebase", "other"}, []string{"rebase", "--abort"}},
		"merge":       {[]string{"merge", "other"}, []string{"merge", "--abort"}},
		"cherry-pick": {[]string{"cherry-pick", "other"}, []string{"cherry-pick", "--abort"}},
		"bisection":   {[]string{"bisect", "start", "main", "main~2"}, []string{"bisect", "reset"}},
	}
	t.Parallel()
	for name, operation := range operations {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			id := r.done("Add c", files{"c.txt": "c\n"})
			r.Git("branch", "other", r.work("main", files{"a.txt": "other\n"}).GetCommit())
			commit(r.Repo, files{"a.txt": "pat\n"})
			_ = r.Program("git", operation.begin...).Run() // Most stop at a conflict.
			before := r.state()

			contains(t, r.land("waiting", id).GetReason(), "middle of a "+name)
			bustest.Equal(t, r.state(), before)

			r.stop()
			r.Git(operation.end...)
			r.start()
			r.awaitLanded(id)
			bustest.Equal(t, r.Git("status", "--porcelain")+r.read("c.txt"), "c\n")
		})
	}
}

func TestOnlyTheCheckoutThatHasTheTargetFollowsIt(t *testing.T) {
	r := newRig(t)
	r.Git("checkout", "-q", "--detach")
	r.land("landed", r.done("Add c", files{"c.txt": "c\n"}))

	elsewhere := r.In(filepath.Join(r.Home, "else where"))
	r.Git("worktree", "add", "-q", elsewhere.Dir, "main")
	r.land("landed", r.done("Add d", files{"d.txt": "d\n"}))

	bustest.Equal(t, r.Git("status", "--porcelain")+r.read("c.txt")+r.read("d.txt"), "")
	bustest.Equal(t, elsewhere.Git("status", "--porcelain")+elsewhere.Git("ls-files", "d.txt"), "d.txt\n")
}

func TestKindsOfRepository(t *testing.T) {
	kinds := map[string]func(origin *testenv.Repo, dir string){
		"shallow": func(origin *testenv.Repo, dir string) {
			origin.Git("clone", "-q", "--depth=1", "file://"+origin.Dir, dir)
		},
		"sparse": func(origin *testenv.Repo, dir string) { origin.Git("clone", "-q", "--sparse", origin.Dir, dir) },
		"git folder apart": func(origin *testenv.Repo, dir string) {
			origin.Git("clone", "-q", "--separate-git-dir", dir+".git", origin.Dir, dir)
		},
		"bare": func(origin *testenv.Repo, dir string) {
			origin.Git("clone", "-q", "--bare", origin.Dir, dir+".git")
			origin.In(dir+".git").Git("worktree", "add", "-q", dir, "main")
		},
	}
	t.Parallel()
	for name, clone := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin := newRepo(t)
			commit(origin, files{"deep/old": "old"})
			dir := filepath.Join(origin.Home, "clone")
			clone(origin, dir)
			r := rigIn(t, origin.In(dir))
			id := r.done("Change much", files{"a.txt": "ada\n", "deep/old": "new", "deep/new": "new"})
			commit(r.Repo, files{"b.txt": "pat\n"})

			r.land("landed", id)

			bustest.Equal(t, r.Git("status", "--porcelain")+r.read("a.txt")+r.Git("show", "main:deep/old"), "ada\nnew")
			bustest.Equal(t, r.read("deep/new") == "", name == "sparse")
			bustest.Equal(t, origin.Git("show", "main:a.txt"), "a\n")
		})
	}
}

func TestARenameOnTheTargetAndASymlinkAreFollowed(t *testing.T) {
	r := newRig(t)
	if err := os.Symlink("b.txt", filepath.Join(r.desk.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	r.desk.Git("add", "link")
	id := r.done("Change a", files{"a.txt": "ada\n"})
	commit(r.Repo, files{"a.txt": "", "renamed.txt": "a\n"})

	r.land("landed", id)

	bustest.Equal(t, r.read("a.txt")+r.read("renamed.txt"), "ada\n")
	bustest.Equal(t, bustest.Must(os.Readlink(filepath.Join(r.Dir, "link"))), "b.txt")
}

func TestAFilterThatFailsLeavesNoHalfCheckout(t *testing.T) {
	r := newRig(t)
	r.Git("config", "filter.rot.clean", "tr a-z n-za-m")
	r.Git("config", "filter.rot.smudge", `test -n "$KEY" && tr a-z n-za-m`)
	r.Git("config", "filter.rot.required", "true")
	commit(r.Repo, files{".gitattributes": "*.secret filter=rot\n"})
	id := r.done("Add a secret", files{"a.txt": "ada\n", "z z.secret": "plain"})
	before := r.state()

	contains(t, r.land("waiting", id).GetReason(), "a filter fails")
	bustest.Equal(t, r.state(), before)

	r.Vars = append(r.Vars, "KEY=yes")
	r.land("landed", id)
	bustest.Equal(t, r.read("z z.secret")+r.Git("show", "main:z z.secret"), "plaincynva")
}

func TestNothingIsRecordedWhileGitIsLocked(t *testing.T) {
	t.Parallel()
	for _, lock := range []string{"index.lock", "refs/heads/main.lock"} {
		t.Run(lock, func(t *testing.T) {
			r := newRig(t)
			id := r.done("Add c", files{"c.txt": "c\n"})
			path := r.Write(".git/"+lock, "")
			before := r.state()

			contains(t, r.land("waiting", id).GetReason(), lock)
			bustest.Equal(t, r.state(), before)
			bustest.Equal(t, r.task(id).GetLanded()+r.Git("for-each-ref", "refs/coord/landed"), "")

			_ = os.Remove(path)
			r.awaitLanded(id)
		})
	}
}

func TestAMovedWorktreeOnTheTargetIsWaitedFor(t *testing.T) {
	r := newRig(t)
	id := r.done("Add c", files{"c.txt": "c\n"})
	r.Git("checkout", "-q", "--detach")
	r.Git("worktree", "add", "-q", filepath.Join(r.Home, "before"), "main")
	moved := r.In(filepath.Join(r.Home, "after"))
	if err := os.Rename(filepath.Join(r.Home, "before"), moved.Dir); err != nil {
		t.Fatal(err)
	}

	contains(t, r.land("waiting", id).GetReason(), "git worktree repair")

	moved.Git("worktree", "repair")
	r.awaitLanded(id)
	bustest.Equal(t, moved.Git("status", "--porcelain"), "")
}

func TestAFilterThatTheTargetHasGainedIsApplied(t *testing.T) {
	r := newRig(t)
	r.Git("config", "filter.rot.clean", "tr a-z n-za-m")
	r.Git("config", "filter.rot.smudge", "tr a-z n-za-m")
	commit(r.Repo, files{".gitattributes": "*.old filter=rot\n"})
	id := r.done("Add secrets", files{"dir/a b.new": "plain", "a.old": "plain", "open": "plain"})
	commit(r.Repo, files{".gitattributes": "*.old filter=rot\n*.new filter=rot\n"})

	r.land("landed", id)

	bustest.Equal(t, r.Git("show", "main:dir/a b.new", "main:open")+r.Git("show", "main:a.old"), "cynvaplaincynva")
	bustest.Equal(t, r.Git("status", "--porcelain")+r.read("dir/a b.new"), "plain")
}

func TestTheTargetsRulesForMergingHoldWhereItIsNotCheckedOut(t *testing.T) {
	r := newRig(t)
	r.Git("branch", "older")
	commit(r.Repo, files{".gitattributes": "a.txt merge=union\n"})
	id := r.done("Change a", files{"a.txt": "a\nada\n"})
	commit(r.Repo, files{"a.txt": "a\npat\n"})
	r.Git("checkout", "-q", "older")

	r.land("landed", id)

	bustest.Equal(t, r.Git("show", "main:a.txt"), "a\npat\nada\n")
}

func TestASubmodulesCommitThatThePersonLacksIsNamed(t *testing.T) {
	r := newRig(t)
	r.desk.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",sub")
	id := r.done("Pin sub", files{"c.txt": "c\n"})
	contains(t, r.land("landed", id).GetReason(), "submodule sub to 111111111111")
}
