package change

import (
	"strings"
	"sync"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/testenv"
)

// A tipFollower knows of branches only what it has read when a watcher told it to.
type tipFollower struct {
	repo *testenv.Repo
	tips sync.Map
}

func (f *tipFollower) moved(branch Branch) {
	tip, _ := f.repo.Program("git", "rev-parse", "-q", "--verify", "refs/heads/"+branch.Name).Output()
	f.tips.Store(branch.Name, strings.TrimSpace(string(tip)))
}

func (f *tipFollower) waitFor(t *testing.T, branch, want string) {
	t.Helper()
	testenv.Eventually(t, branch+" is known to be at "+want, func() bool {
		tip, _ := f.tips.Load(branch)
		return tip == want
	})
}

func TestAWatcherFollowsABranchWhereverGitStoresIt(t *testing.T) {
	for _, name := range []string{"release", "Team/é/release"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := testenv.NewRepo(t)
			f := &tipFollower{repo: r}
			w := bustest.Must(NewWatcher(t.Context(), f.moved))
			branches := []Branch{{Repository: r.Dir, Name: name}, {Repository: r.Home, Name: "outside-git"}}
			move := func() {
				t.Helper()
				r.Git("commit", "-q", "--allow-empty", "-m", "Go on")
				r.Git("branch", "-f", name)
				f.waitFor(t, name, strings.TrimSpace(r.Git("rev-parse", "HEAD")))
			}

			bustest.Must(0, w.Watch(branches))
			f.waitFor(t, name, "")
			move()
			move()
			r.Git("pack-refs", "--all")
			move()
			r.Git("pack-refs", "--all")
			r.Git("branch", "-D", name)
			f.waitFor(t, name, "")

			bustest.Must(0, w.Watch(nil))
			bustest.Must(0, w.Watch(branches))
			move()
		})
	}
}

func TestAWatcherKeepsQuietAboutOtherBranches(t *testing.T) {
	t.Parallel()
	r := testenv.NewRepo(t)
	reports := make(chan string, 100)
	w := bustest.Must(NewWatcher(t.Context(), func(b Branch) { reports <- b.Name }))
	bustest.Must(0, w.Watch([]Branch{{Repository: r.Dir, Name: "main"}, {Repository: r.Dir, Name: "last"}}))
	<-reports
	<-reports

	r.Git("branch", "fleet/ada")
	r.Git("update-ref", "refs/coord/tasks/1/commit", "HEAD")
	r.Git("branch", "last")
	bustest.Equal(t, <-reports, "last")
}
