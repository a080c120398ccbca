package forecast

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASnapshotHasWhatGitWouldCommit(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"was-file", "was-folder/a", "emptied/deep/a", "unstaged", "run", "kept.log", "a.b", "a/b"} {
		f.main.Write(path, path)
	}
	f.main.Write("crlf", "old\r\n")
	commit(f.main)
	f.main.Write(".gitignore", "*.log\n")
	f.main.Write(".gitattributes", "*.up filter=upper\ncrlf text=auto\n")
	f.main.Git("config", "filter.upper.clean", "tr a-z A-Z")
	commit(f.main)

	w := f.add("ann")
	for _, path := range []string{"was-file", "was-folder", "emptied"} {
		f.remove(w, path)
	}
	for path := range strings.FieldsSeq("was-file/a was-folder kept.log new.log x.up staged both intended a/c") {
		w.Write(path, "new "+path)
	}
	for i := range 250 {
		w.Write(fmt.Sprintf("many/%d/file", i), "x")
	}
	w.Write("crlf", "old\r\nnew\r\n")
	w.Git("add", "staged", "both")
	w.Git("add", "-N", "intended")
	w.Git("rm", "-q", "--cached", "unstaged")
	w.Write("both", "newer")
	f.must(os.Chmod(filepath.Join(w.Dir, "run"), 0o700))
	f.must(os.Symlink("dir", filepath.Join(w.Dir, "link")))
	f.expect()

	repo, err := f.scratches[f.main.Dir].openForMerges(t.Context(), f.checkouts[0].Env(t.Context()))
	f.must(err)
	got, err := repo.Git.Output(t.Context(), "ls-tree", "-r", "-t", f.worktrees[w.Dir].snapshot.commit)
	f.must(err)
	commit(w)
	if want := w.Git("ls-tree", "-r", "-t", "HEAD"); string(got) != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestLookingLeavesTheRepositoryAsItIs(t *testing.T) {
	f := newFixture(t)
	f.main.Git("config", "core.splitIndex", "true")
	f.main.Git("config", "core.untrackedCache", "true")
	ann := f.add("ann")
	bob := f.add("bob")
	ann.Write("dir/g", lines("g", 0, "")) // Git would like to refresh the index for this.
	ann.Write("f", "a")
	bob.Write("f", "b")
	bob.Write("new", "b")

	// Neither a lock that an agent's git holds, nor the repository's programs, come into it.
	f.main.Write(".git/worktrees/bob/index.lock", "")
	program := f.main.Write(".git/hooks/post-index-change", "#!/bin/sh\ntouch "+f.main.Dir+"/ran\n")
	f.must(os.Chmod(program, 0o700))
	f.main.Git("config", "core.fsmonitor", program)

	before := f.files()
	f.expect("ann bob: f")
	if after := f.files(); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(path, content string) bool { return before[path] == content })
		t.Errorf("it wrote %q", after)
	}

	f.Close()
	if _, err := os.Stat(f.dir); err == nil {
		t.Error("the scratch folder is still there")
	}
}

// files returns the content of each file in the repository and its worktrees.
func (f *fixture) files() map[string]string {
	all := map[string]string{}
	top := os.DirFS(filepath.Dir(f.main.Dir))
	f.must(fs.WalkDir(top, ".", func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		content, err := fs.ReadFile(top, path)
		all[path] = "=" + string(content)
		return err
	}))
	return all
}

func TestIgnoredNestedAndHugeFilesAreLeftOut(t *testing.T) {
	f := newFixture(t)
	f.main.Write(".git/info/exclude", "out\n")
	for _, name := range []string{"ann", "bob"} {
		w := f.add(name)
		w.Write("out", name)
		w.Write("nested/file", name)
		w.Git("init", "-q", "nested")
		f.must(os.Truncate(w.Write("huge", name), maxFileSize+1))
	}
	f.expect()
	f.expectAfterEdit(f.sibling("ann"), "out")
}

func TestCheckoutsInUnusualStates(t *testing.T) {
	f := newFixture(t)
	detached := f.add("detached")
	detached.Git("checkout", "-q", "--detach")
	detached.Write("f", "d")
	sparse := f.add("sparse")
	sparse.Git("sparse-checkout", "set", "--sparse-index", "elsewhere")
	sparse.Write("f", "s")
	f.add("inside").Write("dir/g", "what the sparse one lacks is not deleted")
	f.add("unborn").Git("checkout", "-q", "--orphan", "nothing")
	f.expect("detached sparse: f", "unborn? its branch has no commit yet")
}

func TestAMergeCountsAsDoneAndARebaseIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	ann := f.add("ann")
	ann.Write("f", "a\n")
	commit(ann)
	f.main.Write("f", "m\n")
	commit(f.main)
	f.expect("ann target: f")

	for command, want := range map[string][]string{"merge": nil, "rebase": {"ann? it is in the middle of a rebase"}} {
		if ann.Program("git", command, "main").Run() == nil {
			t.Fatalf("the %s should have stopped", command)
		}
		ann.Write("f", "both\n")
		f.expect(want...)
		ann.Git("add", "f")
		ann.Git(command, "--abort")
		f.expect("ann target: f")
	}
}

func TestOtherKindsOfRepository(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{
		"bare":    {"--bare"},
		"shallow": {"--depth=1"},
		"partial": {"--filter=blob:none"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.main.Git("config", "uploadpack.allowFilter", "true")
			clone := f.sibling("a clone: é")
			f.main.Git(append(append([]string{"clone", "-q"}, options...), "file://"+f.main.Dir, clone.Dir)...)
			f.main = clone
			f.add("ann").Write("f", lines("f", 3, "a"))
			f.add("bob").Write("f", lines("f", 3, "b"))
			f.expect("ann bob: f")
		})
	}
}

func TestAFailureLeavesOutOnlyItsCheckout(t *testing.T) {
	f := newFixture(t)
	f.main.Git("config", "filter.broken.clean", "false")
	f.main.Git("config", "filter.broken.required", "true")
	f.add("ann").Write("f", "a")
	f.add("bob").Write("f", "b")
	cy := f.add("cy")
	cy.Write(".gitattributes", "new filter=broken\n")
	cy.Write("new", "c")

	result := f.Update(t.Context(), f.checkouts, nil, len(f.checkouts))
	if reason := fmt.Sprint(result.Unknown[cy.Dir]); !strings.Contains(reason, "broken") || len(result.Conflicts) != 1 {
		t.Errorf("got %+v", result)
	}
	f.remove(cy, ".gitattributes")
	f.expectAfterEdit(cy, ".gitattributes", "ann bob: f")
}

func TestAFullScratchFolderIsMadeAnew(t *testing.T) {
	f := newFixture(t)
	f.add("ann").Write("f", "a")
	f.add("bob").Write("f", "b")
	f.expect("ann bob: f")

	full := f.scratches[f.main.Dir]
	full.growth.Store(maxGrowth + 1)
	f.expectAfter(nil, "ann bob: f")
	if _, err := os.Stat(full.dir); err == nil {
		t.Error("the full folder is still there")
	}
}
