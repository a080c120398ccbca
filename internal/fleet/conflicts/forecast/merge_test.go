package forecast

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
)

func TestWhatConflicts(t *testing.T) {
	t.Parallel()
	type edit func(*fixture, *testenv.Repo)
	write := func(path, text string) edit {
		return func(_ *fixture, w *testenv.Repo) { w.Write(path, text) }
	}
	move := func(from, to string) edit {
		return func(f *fixture, w *testenv.Repo) {
			f.must(os.Rename(filepath.Join(w.Dir, from), filepath.Join(w.Dir, to)))
		}
	}
	link := func(to string) edit {
		return func(f *fixture, w *testenv.Repo) { f.must(os.Symlink(to, filepath.Join(w.Dir, "link"))) }
	}
	remove := func(f *fixture, w *testenv.Repo) { f.remove(w, "f") }
	const odd = "-a b/:é\n*[x]/\xff"

	for name, c := range map[string]struct {
		ann, bob edit
		paths    string
	}{
		"one line":               {write("f", lines("f", 3, "a")), write("f", lines("f", 3, "b")), "f"},
		"distant lines":          {write("f", lines("f", 2, "a")), write("f", lines("f", 18, "b")), ""},
		"the same edit":          {write("f", lines("f", 3, "a")), write("f", lines("f", 3, "a")), ""},
		"new files":              {write("x/y/z", "a"), write("x/y/z", "b"), "x/y/z"},
		"new files in a folder":  {write("dir/a", "a"), write("dir/b", "b"), ""},
		"an odd name":            {write(odd, "a"), write(odd, "b"), odd},
		"binary files":           {write("f", "\x00a"), write("f", "\x00b"), "f"},
		"links":                  {link("f"), link("nowhere"), "link"},
		"a deletion and an edit": {remove, write("f", lines("f", 3, "b")), "f"},
		"two deletions":          {remove, remove, ""},
		"a rename and an edit":   {move("f", "h"), write("f", lines("f", 3, "b")), ""},
		"two renames":            {move("f", "h"), move("f", "i"), "f h i"},
		"a file and a folder":    {write("x", "a"), write("x/y", "b"), "x"},
		"a folder that moves":    {move("dir", "lib"), write("dir/new", "b"), "lib/new"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			c.ann(f, f.add("ann"))
			c.bob(f, f.add("bob"))
			if c.paths == "" {
				f.expect()
			} else {
				f.expect("ann bob: " + c.paths)
			}
		})
	}
}

func TestAConflictFollowsTheReportedPaths(t *testing.T) {
	f := newFixture(t)
	ann := f.add("ann")
	bob := f.add("bob")
	ann.Write("dir/g", lines("g", 3, "a"))
	commit(ann)
	f.expect()

	bob.Write("dir/g", lines("g", 3, "b"))
	f.expectAfterEdit(bob, "dir/g", "ann bob: dir/g")
	bob.Write("other", "b")
	f.expectAfterEdit(bob, "other", "ann bob: dir/g")
	bob.Git("checkout", "dir/g")
	f.expectAfterEdit(bob, "dir/g")

	// Once HEAD has moved, one path is not enough to go by.
	bob.Write("dir/g", lines("g", 3, "b"))
	bob.Git("commit", "-qm", "nothing", "--allow-empty")
	f.expectAfterEdit(bob, "other", "ann bob: dir/g")
}

func TestAllWhoWorkInAFileThatTheTargetDeletesConflictWithIt(t *testing.T) {
	f := newFixture(t)
	for i, name := range []string{"ann", "bob", "cy"} {
		f.add(name).Write("f", lines("f", 1+8*i, name))
	}
	f.expect()
	f.remove(f.main, "f")
	commit(f.main)
	f.expectAfter(nil, "ann target: f", "bob target: f", "cy target: f")
}

func TestTwoWhoConflictWithTheTargetCanAlsoConflictWithEachOther(t *testing.T) {
	f := newFixture(t)
	f.add("ann").Write("f", lines("f", 3, "a"))
	f.add("bob").Write("f", lines("f", 3, "b"))
	f.add("idle")
	f.main.Write("f", lines("f", 3, "m"))
	commit(f.main)
	f.add("fresh")
	f.expect("ann bob: f", "ann target: f", "bob target: f")
}

func TestLandedWorkIsNoConflict(t *testing.T) {
	f := newFixture(t)
	ann := f.add("ann")
	ann.Write("f", lines("f", 3, "a"))
	commit(ann)
	f.land(ann)

	bob := f.add("bob")
	bob.Write("f", lines("f", 3, "b"))
	f.expect()

	ann.Write("f", lines("f", 3, "a again"))
	f.expect("ann bob: f")
}

func TestAConflictPassesToTheTargetWhenOneSideLands(t *testing.T) {
	f := newFixture(t)
	ann := f.add("ann")
	ann.Write("f", lines("f", 3, "a"))
	commit(ann)
	f.add("bob").Write("f", lines("f", 3, "b"))
	f.expect("ann bob: f")
	f.land(ann)
	f.expectAfter(nil, "bob target: f")
}

func TestASharedDependencyIsNoConflict(t *testing.T) {
	f := newFixture(t)
	ann := f.add("ann")
	ann.Write("new", lines("n", 0, ""))
	ann.Write("f", lines("f", 3, "a"))
	commit(ann)
	bob := f.add("bob", "ann")
	bob.Write("new", lines("n", 3, "b"))
	f.main.Write("f", lines("f", 3, "m"))
	commit(f.main)
	f.expect("ann target: f", "bob target: f")

	// To the target, ann now does nothing to that file. But bob builds on it.
	f.remove(ann, "new")
	f.expect("ann bob: new", "ann target: f", "bob target: f")
}

func TestOnlyTheMainCheckoutsAttributesDecideAMerge(t *testing.T) {
	f := newFixture(t)
	ann := f.add("ann")
	bob := f.add("bob")
	ann.Write(".gitattributes", "f merge=union\n")
	ann.Write("f", lines("f", 3, "a"))
	bob.Write("f", lines("f", 3, "b"))
	f.expect("ann bob: f")

	f.main.Write(".gitattributes", "f merge=union\n")
	commit(f.main)
	f.expect()
}

func TestCheckoutsWithOtherTargetsAreNotMerged(t *testing.T) {
	f := newFixture(t)
	f.main.Git("branch", "release")
	f.add("ann").Write("f", lines("f", 3, "a"))
	f.add("bob").Write("f", lines("f", 3, "b"))
	f.checkouts[1].Target = "release"
	f.expect()

	for _, none := range []string{"", "deleted"} {
		f.checkouts[0].Target = none
		f.checkouts[1].Target = none
		f.expect("ann bob: f")
	}
}

// Each agent edits the changelog, in a place of its own.
func TestAnEditMergesOnlyWhatItCanAffect(t *testing.T) {
	f := newFixture(t)
	var last *testenv.Repo
	for i := range 5 {
		last = f.add(fmt.Sprint("w", i))
		last.Write("f", lines("f", 1+4*i, "news"))
	}
	f.expect()

	last.Write("dir/g", "mine")
	f.expectAfterEdit(last, "dir/g")
	if reads, merges := f.runs("status"), f.runs("merge-tree"); reads != 1 || merges != 1 {
		t.Errorf("it read %d checkouts and made %d merges; want one, and the merge with the target", reads, merges)
	}

	f.main.Write("unrelated", "m")
	commit(f.main)
	f.expectAfter(nil)
	if merges := f.runs("merge-tree"); merges != 5 {
		t.Errorf("after the target moved it made %d merges; want one for each checkout", merges)
	}

	f.expect()
	if writes := f.runs("merge-tree") + f.runs("mktree"); writes != 0 {
		t.Errorf("with nothing changed, it made %d trees", writes)
	}
}

func TestWholeReadsTakeTurns(t *testing.T) {
	f := newFixture(t)
	f.add("ann").Write("f", "a")
	f.add("bob").Write("f", "b")
	first := f.Update(t.Context(), f.checkouts, nil, 1)
	if !first.More || len(first.Unknown) != 1 {
		t.Errorf("the first update gave %+v, and should have left one checkout", first)
	}

	// The one that was read cannot keep the other waiting.
	changes := map[string]Change{f.checkouts[0].Path: {Everything: true}, f.checkouts[1].Path: {Everything: true}}
	if second := f.Update(t.Context(), f.checkouts, changes, 1); len(second.Conflicts) != 1 {
		t.Errorf("the second update gave %+v, and should have found the conflict", second)
	}
}
