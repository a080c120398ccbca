package work

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/host/workspace"
)

func TestAMoveThatFailsHalfwayIsNoPartOfTheNextTask(t *testing.T) {
	// Each of these has the next checkout in ada's worktree stop, and returns the lock that is then left.
	for name, obstruct := range map[string]func(r *rig, ada *agent) (lock string){
		"the branch is locked": func(r *rig, ada *agent) string {
			lock := filepath.Join(".git", "refs", "heads", ada.member().Branch+".lock")
			r.Write(lock, "")
			return filepath.Join(r.Dir, lock)
		},
		"git is killed": func(r *rig, ada *agent) string {
			r.Write(".git/info/attributes", "theirs filter=kill\n")
			r.Git("config", "filter.kill.smudge", "kill -KILL $PPID")
			return filepath.Join(workspace.GitDirOf(ada.Dir), "index.lock")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ada := r.member("ada")
			ada.do("earlier", "1")
			commitFile(r.Repo, "added", "2")
			commitFile(r.Repo, "shared", edited("1", "one"))
			commitFile(r.Repo, "theirs", "3")

			lock := obstruct(r, ada)
			id := r.send("")
			contains(t, ada.claim(id), "could not be made ready")
			if err := os.Remove(lock); err != nil {
				t.Fatal(err)
			}
			bustest.Equal(t, ada.Git("status", "--porcelain"), "")

			ada.Write("own", "4")
			ada.done(id)
			r.wantFiles(id, "own")
		})
	}
}
