package worktree_test

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/worktree"
)

// offline checks out the submodules in the main checkout, and then takes their remotes away.
const offline = "git submodule -q update --init --recursive; mv ~/lib ~/lib.away; mv ~/inner ~/inner.away\n"

// prepare fails unless there is one warning for each of wanted, with that text in it.
func (r *rig) prepare(wanted ...string) {
	r.t.Helper()
	r.expectWarnings(worktree.Prepare(r.t.Context(), r.Env, r.repo, r.tree.Path), wanted...)
}

func (r *rig) expectWarnings(warnings []string, wanted ...string) {
	r.t.Helper()
	if len(warnings) != len(wanted) {
		r.t.Fatalf("got the warnings %q, want %q", warnings, wanted)
	}
	for i, want := range wanted {
		if !strings.Contains(warnings[i], want) {
			r.t.Errorf("no %q in %q", want, warnings[i])
		}
	}
}

// expectNothingKept removes the worktree, and fails if any of it stays.
func (r *rig) expectNothingKept() {
	r.t.Helper()
	if outcome := r.remove(); outcome.Leftovers() != "" || outcome.Branch != "" || exists(r.Kept) {
		r.t.Errorf("the removal says: %s", outcome)
	}
}

func TestSubmodulesComeFromTheMainCheckoutsCopies(t *testing.T) {
	r := newRig(t)
	r.sh(r.repo, offline+"cd vendor/lib; git branch unpushed $(git commit-tree -m Mine HEAD^{tree})")
	r.prepare()
	r.prepare()
	r.expect("cat vendor/lib/inner/file; git status --porcelain", "inner")
	r.expect("git submodule status --recursive | grep -c '^ '", "2")
	r.expect("cd vendor/lib; git config remote.origin.url; git branch -r --list '*unpushed'", "home:/lib")
	r.sh(r.tree.Path, "cd vendor/lib; cd "+gitDir+`; mkdir hooks
		printf '#!/bin/sh\ncommand -v git-lfs || exit 2\ngit lfs pre-push "$@"\n' > hooks/pre-push`)
	r.expectNothingKept()
}

func TestASubmoduleThatTheMainCheckoutLacksStaysEmpty(t *testing.T) {
	r := newRig(t)
	r.prepare()
	r.expect("ls -A vendor/lib", "")

	r.sh(r.repo, offline)
	r.sh(r.tree.Path, "git update-index --cacheinfo 160000,$(git rev-parse HEAD),vendor/lib")
	r.prepare("does not have that commit")
	r.expect("ls -A vendor/lib", "")
}

func TestASubmoduleFollowsItsPinButNotOverTheAgentsWork(t *testing.T) {
	const advance = "cd vendor/lib; echo more >> file; git commit -qam More; cd ../..; git commit -qam Pin\n"
	r := newRig(t)
	r.sh(r.repo, offline)
	r.prepare()
	r.sh(r.repo, advance)
	r.sh(r.tree.Path, "git merge -q main")
	r.prepare()
	r.expect("cat vendor/lib/file; git status --porcelain", "lib\nmore")

	r.sh(r.tree.Path, "cd vendor/lib; echo precious > other; git commit -qam Mine")
	r.sh(r.repo, advance)
	r.sh(r.tree.Path, "git merge -q main")
	r.prepare()
	r.expect("cat vendor/lib/other", "precious")
	if outcome := r.remove(); outcome.Worktree == "" {
		t.Errorf("the removal says: %s", outcome)
	}
}

func TestASubmodulesNameCannotLeadOutOfTheGitFolder(t *testing.T) {
	r := newRig(t)
	r.sh(r.repo, offline)
	r.sh(r.tree.Path, "git config -f .gitmodules --rename-section submodule.vendor/lib submodule.../../../out")
	r.prepare("its name leads out")
}

func TestListedFilesAreCopiedIfGitIgnoresThem(t *testing.T) {
	r := newRig(t)
	r.sh(r.repo, `printf '\357\273\277*.local\r\n# Data\r\n!no.local\r\nscratch/\r\nuntracked\r\nfile\r\n' > .worktreeinclude
		mkdir -p scratch/deep target
		for name in ':é a.local' no.local src/b.local scratch/deep/run target/built untracked file; do echo main > "./$name"; done
		chmod 750 scratch/deep/run; ln -s nowhere link.local`)
	r.prepare()
	r.expect("git -c core.quotePath=false ls-files -o; git status --porcelain",
		":é a.local\nlink.local\nscratch/deep/run\nsrc/b.local")
	r.expect("test -x scratch/deep/run; readlink link.local; cat src/b.local", "nowhere\nmain")
	r.expectNothingKept()
}

func TestACopyFollowsItsOriginalUntilTheAgentChangesIt(t *testing.T) {
	r := newRig(t)
	r.sh(r.repo, "echo '*.local' > .worktreeinclude; for name in a b c; do echo old > $name.local; done")
	r.prepare()
	r.sh(r.tree.Path, "echo precious > b.local")
	r.sh(r.repo, "echo newer > a.local; echo newer > b.local; rm c.local")
	r.prepare()
	r.expect("cat a.local b.local", "newer\nprecious")
	if said := r.remove().String(); !strings.Contains(said, "(b.local, c.local) is moved") {
		t.Errorf("the removal says: %s", said)
	}
}

func TestWhatCannotBeCopiedIsSaid(t *testing.T) {
	for name, tc := range map[string]struct{ script, says string }{
		"rule that is not committed": {"echo key | tee -a .gitignore .worktreeinclude > key", "(key) is not copied, since it would be"},
		"repository":                 {"echo scratch > .worktreeinclude; git init -q scratch", "repository of its own"},
		"pipe":                       {"mkfifo .worktreeinclude", "not a regular file"},
		"UTF-16":                     {`printf '\377\376a\0' > .worktreeinclude`, "not UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.repo, tc.script)
			r.prepare(tc.says)
			r.expect("git ls-files -o", "")
		})
	}
}
