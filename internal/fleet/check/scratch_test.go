package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/workspace"
)

func TestTheCheckSeesTheCommitAloneAndLeavesNoTrace(t *testing.T) {
	r := newRig(t, `test "$(cat 'é dir/-a b' link)" = oneone && test ! -e untracked && test -z "$(git status -s)"`)
	bustest.Must(0, os.Symlink("é dir/-a b", filepath.Join(r.Dir, "link")))
	commit := r.commit("é dir/-a b", "one", "binary", "\x00\xff")
	r.Write("é dir/-a b", "staged")
	r.Git("add", "-A")
	r.Write("untracked", "")

	state := func() string {
		return r.Git("status", "-s") + r.Git("for-each-ref") + r.Git("worktree", "list") + r.Git("reflog", "--all")
	}
	before := state()
	r.expectPass(commit)
	bustest.Equal(t, state(), before)
	equalWords(t, bustest.Must(workspace.ResolveIn(r.Home, r.Dir)).Checkouts(), []string{r.Dir})
}

func TestOnlyIgnoredFilesLastFromOneCheckToTheNext(t *testing.T) {
	r := newRig(t, `echo $(cat tracked cache) $(ls) > ~/log; echo dirty > tracked; echo warm > cache; `+
		`rm -f victim; touch left; git init -q nested`)
	first := r.commit(".gitignore", "cache", "tracked", "clean\n", "victim", "", "gone", "")
	r.Git("rm", "-q", "gone")
	second := r.commit()

	r.expectPass(first)
	r.expectPass(second)
	equalWords(t, r.words("log"), []string{"clean", "warm", "cache", "tracked", "victim"})
}

func TestAFileIsNewerInWholeSecondsThanACacheOfItsLastVersion(t *testing.T) {
	r := newRig(t, `echo $PWD > ~/log; test -e cache || touch cache`)
	first := r.commit(".gitignore", "cache", "source", "1")
	second := r.commit("source", "2")
	r.expectPass(first)
	r.expectPass(second)

	secondOf := func(name string) int64 {
		return bustest.Must(os.Stat(filepath.Join(r.words("log")[0], name))).ModTime().Unix()
	}
	if secondOf("source") <= secondOf("cache") {
		t.Error("the cache passes for up to date")
	}
}

func TestAWorktreeThatACheckHasWreckedIsMadeAgain(t *testing.T) {
	for name, wreck := range map[string]string{
		"lock":      `touch "$(git rev-parse --git-dir)/index.lock"`,
		"index":     `echo junk > "$(git rev-parse --git-dir)/index"`,
		"own git":   `rm .git; git init -q`,
		"removed":   `rm -rf "$PWD"`,
		"read-only": `mkdir -p ro/deep; touch ro/deep/f; chmod -R a-w ro`,
		"on branch": `git checkout -q other`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `test -e wreck || { test "$(ls)" = a; exit; }; `+wreck)
			r.Git("branch", "other")
			good := r.commit("a", "1")
			r.expectPass(r.commit("wreck", ""))
			r.expectPass(good)
			bustest.Equal(t, strings.TrimSpace(r.Git("rev-parse", "other")), r.base)
		})
	}
}

func TestACommitThatGitHasPrunedDoesNotStopTheNextCheck(t *testing.T) {
	r := newRig(t, `git status`)
	r.expectPass(r.commit("dir/a", "1", ".gitattributes", "* text"))
	r.Git("reset", "-q", "--hard", r.base)
	r.Git("reflog", "expire", "--expire=now", "--all")
	r.Git("gc", "-q", "--prune=now")
	r.expectPass(r.base)
}

func TestASparseShallowCloneWithAFilterIsCheckedInFull(t *testing.T) {
	r := newRig(t, `test "$(cat in/a out/b)" = ONETWO && test -z "$(git status -s)"`)
	commit := r.commit(".gitattributes", "*/* filter=upper", "in/a", "one", "out/b", "two")
	r.Git("add", "-f", settings.FileName)
	r.commit()

	clone := filepath.Join(r.Home, "clone")
	r.Git("clone", "-q", "--depth=2", "--sparse", "file://"+r.Dir, clone)
	r.Repo = r.In(clone)
	r.Git("config", "filter.upper.smudge", "tr a-z A-Z")
	r.Git("config", "filter.upper.clean", "tr A-Z a-z")
	r.Git("sparse-checkout", "set", "in")
	r.Git("checkout", "-q", "--detach")
	r.trust()
	r.expectPass(commit)
}

func TestAFilterFindsItsKeyAndIncludedFilesAreUpToDate(t *testing.T) {
	r := newRig(t, `cat secret .env > ~/log`)
	commit := r.commit(".gitattributes", "secret filter=vault", "secret", "text\n",
		".gitignore", ".env", ".worktreeinclude", ".env")
	r.Write(".git/vault/key", "key\n")
	r.Git("config", "filter.vault.smudge", `cat "$(git rev-parse --git-dir)/vault/key" -`)

	for _, value := range []string{"old", "newer"} {
		r.Write(".env", value)
		r.expectPass(commit)
		equalWords(t, r.words("log"), []string{"key", "text", value})
	}
}

func TestASubmoduleHasThePinnedCodeOrNone(t *testing.T) {
	r := newRig(t, `cat lib/* > ~/log; echo left > lib/left; echo dirty > lib/code`)
	lib := r.In(filepath.Join(r.Dir, "lib"))
	r.Git("init", "-q", lib.Dir)
	pin := func(code string) string {
		lib.Write("code", code)
		lib.Git("add", "-A")
		lib.Git("-c", "user.name=pat", "-c", "user.email=pat@example.com", "commit", "-qm", "Change")
		return r.commit(".gitmodules", "[submodule \"lib\"]\npath = lib\nurl = ./lib\n")
	}
	first := pin("one")
	second := pin("two")
	r.Git("submodule", "init")
	r.Git("update-index", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",lib")
	r.Git("commit", "-qm", "Pin a commit that is elsewhere")

	r.expectPass(first)
	equalWords(t, r.words("log"), []string{"one"})
	r.expectPass(second)
	equalWords(t, r.words("log"), []string{"two"})
	r.expectPass(r.head())
	equalWords(t, r.words("log"), nil)
}

func TestABareRepositoryIsChecked(t *testing.T) {
	r := newRig(t, `git status && test -e a`)
	r.Git("add", "-f", settings.FileName)
	commit := r.commit("a", "1")

	bare := filepath.Join(r.Home, "bare.git")
	r.Git("clone", "-q", "--bare", r.Dir, bare)
	r.Repo = r.In(bare)
	r.trust()
	r.expectPass(commit)
	r.expect(r.base, commit, Failed, "exit status 1")
}

func TestOutsideGitACheckIsRefusedWithTheCause(t *testing.T) {
	r := newRig(t, "true")
	r.Vars = append(r.Vars, "PATH=/nowhere")
	r.expect(r.base, "", NeedsPerson, "git is not on the PATH")

	bustest.Must(0, os.RemoveAll(filepath.Join(r.Dir, ".git")))
	r.expect(r.base, "", NeedsPerson, "is not a git repository")
}

func TestAWorktreeThatIsNoLongerUsedIsRemoved(t *testing.T) {
	r := newRig(t, `echo $PWD > ~/log`)
	r.expectPass(r.base)
	dir := filepath.Dir(r.words("log")[0])
	r.configure("")

	r.expectPass(r.base)
	bustest.Must(os.Stat(dir))
	longAgo := time.Now().Add(-keepUnused - time.Hour)
	bustest.Must(0, os.Chtimes(dir, longAgo, longAgo))
	r.expectPass(r.base)
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("got %v", err)
	}
}
