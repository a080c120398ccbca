package forecast

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/testenv"
)

// fixture is a forecaster of some worktrees. Their repository has the files f and dir/g, of 20 lines each.
type fixture struct {
	*Forecaster

	t         *testing.T
	main      *testenv.Repo
	checkouts []Checkout
	// trace is the file in which the forecaster's gits note their arguments.
	trace string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, main: testenv.NewRepo(t), trace: filepath.Join(t.TempDir(), "trace")}
	f.Forecaster = New(filepath.Join(t.TempDir(), "scratch"))
	f.main.Vars = append(f.main.Vars, "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com",
		"GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com")
	f.main.Write("f", lines("f", 0, ""))
	f.main.Write("dir/g", lines("g", 0, ""))
	commit(f.main)
	return f
}

// lines returns 20 lines that start with prefix, with text in place of the one at index changed.
func lines(prefix string, changed int, text string) string {
	var all strings.Builder
	for i := 1; i <= 20; i++ {
		if i == changed {
			fmt.Fprintln(&all, text)
		} else {
			fmt.Fprintln(&all, prefix, "line", i)
		}
	}
	return all.String()
}

func commit(r *testenv.Repo) {
	r.Git("add", "-A")
	r.Git("commit", "-qm", "work")
}

// sibling returns the folder of that name beside the repository.
func (f *fixture) sibling(name string) *testenv.Repo {
	return f.main.In(filepath.Join(filepath.Dir(f.main.Dir), name))
}

// add makes a worktree on a branch of its name, which starts at main or at start.
func (f *fixture) add(name string, start ...string) *testenv.Repo {
	w := f.sibling(name)
	f.main.Git(append([]string{"worktree", "add", "-q", "-b", name, w.Dir}, start...)...)
	f.include(w)
	return w
}

func (f *fixture) include(w *testenv.Repo) {
	env := proc.EnvOf(w.Vars...).With(proc.Env{"GIT_TRACE": f.trace})
	f.checkouts = append(f.checkouts, Checkout{
		Path:       w.Dir,
		Repository: f.main.Dir,
		Target:     "main",
		Env:        func(context.Context) proc.Env { return env },
	})
}

func (f *fixture) remove(w *testenv.Repo, path string) {
	f.t.Helper()
	f.must(os.RemoveAll(filepath.Join(w.Dir, path)))
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// land puts the commits of a worktree on main as a landing does: as one new commit, with a record.
func (f *fixture) land(w *testenv.Repo) {
	f.t.Helper()
	ctx := f.t.Context()
	repo, err := change.Open(ctx, proc.EnvOf(f.main.Vars...), f.main.Dir)
	f.must(err)
	target, err := repo.Target(ctx, "main")
	f.must(err)
	work := strings.TrimSpace(w.Git("rev-parse", "HEAD"))
	f.main.Git("merge", "-q", "--squash", work)
	f.main.Git("commit", "-qm", "landed")
	record, err := repo.RecordLanding(ctx, target, repo.Git.BranchTip(ctx, "main"), work)
	f.must(err)
	f.must(repo.Git.UpdateRefs(ctx, "test", record))
}

// expect reads everything, and checks the forecast. A conflict is written as "ann bob: f g" or
// "ann target: f", and a checkout that is left out as "ann? why".
func (f *fixture) expect(want ...string) {
	f.t.Helper()
	changes := map[string]Change{}
	for _, c := range f.checkouts {
		changes[c.Path] = Change{Everything: true}
	}
	f.expectAfter(changes, want...)
}

// expectAfterEdit is expect after reading only one path.
func (f *fixture) expectAfterEdit(w *testenv.Repo, path string, want ...string) {
	f.t.Helper()
	f.expectAfter(map[string]Change{w.Dir: {Paths: []string{path}}}, want...)
}

func (f *fixture) expectAfter(changes map[string]Change, want ...string) {
	f.t.Helper()
	f.must(os.RemoveAll(f.trace))
	result := f.Update(f.t.Context(), f.checkouts, changes, len(f.checkouts))
	var got []string
	for _, c := range result.Conflicts {
		other := "target"
		if c.Other != "" {
			other = filepath.Base(c.Other)
		}
		got = append(got, filepath.Base(c.Checkout)+" "+other+": "+strings.Join(c.Paths, " "))
	}
	for path, err := range result.Unknown {
		got = append(got, filepath.Base(path)+"? "+err.Error())
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		f.t.Errorf("got %q, want %q", got, want)
	}
}

// runs returns how often the last update ran a subcommand of git.
func (f *fixture) runs(subcommand string) int {
	f.t.Helper()
	trace, err := os.ReadFile(f.trace)
	f.must(err)
	return strings.Count(string(trace), "built-in: git "+subcommand+" ")
}
