package worktree_test

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/proto/errcode"
)

func (r *rig) commitAll() (string, error) {
	commit, err := worktree.CommitAll(r.t.Context(), r.commitOptions())
	return commit.ID, err
}

func (r *rig) commitOptions() worktree.CommitOptions {
	return worktree.CommitOptions{Env: r.Env, Dir: r.tree.Path, Agent: "ada", Message: "-Save", Since: r.tree.Base}
}

// expect fails unless a script in the worktree prints want.
func (r *rig) expect(script, want string) {
	r.t.Helper()
	if got := strings.TrimSpace(r.sh(r.tree.Path, script)); got != want {
		r.t.Errorf("%s\ngot  %q\nwant %q", script, got, want)
	}
}

func TestCommitAllLeavesTheWorktreeAtItsCommit(t *testing.T) {
	const changed = "git diff --name-only main HEAD; git status --porcelain"
	for name, tc := range map[string]struct{ script, question, answer string }{
		"nothing": {"", "git rev-list --count main..HEAD", "0"},
		"all kinds of change": {
			"echo x > file; rm other; echo x > 'é -a'; echo x > a.local; ln -sf src link",
			"git config core.quotePath false; " + changed, "file\nlink\nother\né -a",
		},
		"staged, then changed": {"echo staged > file; git add file; echo later > file", "git show HEAD~:file HEAD:file", "staged\nlater"},
		"hidden change":        {"git update-index --assume-unchanged file; echo x > file", changed, "file"},
		"sparse checkout":      {"git sparse-checkout set --sparse-index none; mkdir new; echo x > new/a", changed, "new/a"},
		"nested repository":    {"git init -q a; git -C a commit -q --allow-empty -m A; echo x > file", changed, "file\n?? a/"},
		"nested and empty":     {"git init -q a; echo x > file", changed, "file\n?? a/"},
		"lock of a killed git": {"echo x > file; touch " + gitDir + "/index.lock", changed, "file"},
		"signing and a hook": {
			`git config commit.gpgsign true; git config gpg.program false; echo x > file
			mkdir hooks.local; ln -s /bin/false hooks.local/reference-transaction; git config core.hooksPath hooks.local`,
			"git log -1 '--format=%an %s' fleet/ada", "agent ada -Save",
		},
		"resolved merge": {
			conflict + "git merge side || echo both > file",
			"git log -1 --format=%s HEAD^2; git show HEAD:file; git status --porcelain; test ! -e " + gitDir + "/MERGE_HEAD", "Side\nboth",
		},
		"resolved cherry-pick": {
			conflict + "git cherry-pick side || rm file",
			changed + "; test ! -e " + gitDir + "/CHERRY_PICK_HEAD", "file",
		},
		"detached":       {"git checkout -q --detach; echo x > file", changed, "file"},
		"someone else's": {"git checkout -qb release; echo x > file", changed + "; git rev-list main..release", "file"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.tree.Path, tc.script)
			commit := must(r.commitAll())
			r.expect("git rev-parse HEAD", commit)
			r.expect(tc.question, tc.answer)
			if again := must(r.commitAll()); again != commit {
				t.Errorf("a second call made %s", again)
			}
		})
	}
}

func TestCommitAllRefusesWithTheCauseAndChangesNothing(t *testing.T) {
	const state = "git rev-parse fleet/ada; git status"
	for name, tc := range map[string]struct{ script, says string }{
		"rebase":     {conflict + "git rebase side || echo both > file", "middle of a rebase"},
		"bisection":  {"git bisect start; echo x > file", "git bisect reset"},
		"markers":    {conflict + "git merge side || echo x > other", "not resolved, in file;"},
		"no history": {"git checkout -q --orphan new", "on no commit"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.tree.Path, tc.script)
			before := strings.TrimSpace(r.sh(r.tree.Path, state))
			_, err := r.commitAll()
			if errcode.Of(err) != errcode.Refused || !strings.Contains(err.Error(), tc.says) {
				t.Errorf("got %v", err)
			}
			r.expect(state, before)
		})
	}
}

func TestNoSaveTakesBackASubmoduleThatCouldNotFollow(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, `git submodule -q update --init
		git update-index --cacheinfo "160000,$(git rev-parse HEAD),vendor/lib"; git commit -qm Bump; echo x > file`)
	snapshot := must(worktree.Snapshot(t.Context(), r.commitOptions()))
	r.expect("git diff --name-only HEAD "+snapshot, "file")
	must(r.commitAll())
	r.expect("git diff --name-only HEAD~ HEAD; echo x > other", "file")

	r.remove()
	if changed := r.sh(r.repo, "git diff --name-only fleet/ada~ fleet/ada"); changed != "other\n" {
		t.Errorf("the removal has saved %q", changed)
	}
}

func TestNoSaveTakesInACopyThatIsNoLongerIgnored(t *testing.T) {
	r := newRig(t)
	r.sh(r.repo, "echo secret > env.local; echo env.local > .worktreeinclude")
	r.expectWarnings(worktree.Prepare(t.Context(), r.Env, r.repo, r.tree.Path))
	r.sh(r.tree.Path, "echo node_modules > .gitignore; echo more >> env.local")
	snapshot := must(worktree.Snapshot(t.Context(), r.commitOptions()))
	r.expect("git diff --name-only HEAD "+snapshot, ".gitignore")
	must(r.commitAll())

	r.remove()
	if changed := r.sh(r.repo, "git diff --name-only main fleet/ada"); changed != ".gitignore\n" {
		t.Errorf("the branch changes %q", changed)
	}
	if !strings.Contains(r.textBelow(r.Kept), "secret\nmore") {
		t.Error("the edited copy is lost")
	}
}
