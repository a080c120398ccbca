package worktree_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// conflict starts two lines that change the same file, and is on the agent's.
	conflict = "git checkout -qb side; echo side > file; git commit -qam Side; git checkout -q fleet/ada; echo mine > file; git commit -qam Mine\n"
	// inLib checks out the submodules, and goes into the outer one.
	inLib  = "git submodule -q update --init --recursive; cd vendor/lib\n"
	gitDir = "$(git rev-parse --git-dir)"
)

func TestWhatExistsNowhereElseOutlivesTheWorktree(t *testing.T) {
	for name, tc := range map[string]struct{ script, says string }{
		"commit on no branch":     {"git checkout -q --detach; echo precious > file; git commit -qam X; git checkout -q fleet/ada", "refs/coord/kept/ada"},
		"commit that was reset":   {"echo precious > file; git commit -qam X; git reset -q --hard HEAD~", "refs/coord/kept/ada"},
		"ref of the worktree":     {"git update-ref refs/worktree/x $(git commit-tree -m precious HEAD^{tree})", "refs/coord/kept/ada"},
		"blob on such a ref":      {"git update-ref refs/worktree/x $(echo precious | git hash-object -w --stdin)", "refs/coord/kept/ada"},
		"autostash of a rebase":   {conflict + "echo precious > other; ! git rebase --autostash side", "refs/coord/kept/ada"},
		"autostash of a merge":    {conflict + "echo precious > other; ! git merge --autostash side", "refs/coord/kept/ada"},
		"staged beside conflicts": {conflict + "git merge side || echo precious > other; git add other; echo later > other", "refs/coord/kept/ada"},
		"side of a conflict":      {conflict + "echo precious > file; git checkout -m side; echo later > file", "refs/coord/kept/ada"},
		"stash":                   {"echo precious > file; git stash", "git stash list"},
		"patch being applied": {
			`printf 'From: a <a@b.c>\nSubject: x\n\n--- a/file\n+++ b/file\n@@ -1 +1 @@\n-no\n+precious\n' | git am || true`, "rebase-apply/",
		},
		"message that a hook refused": {"git commit -q --allow-empty -m Fine; echo precious > " + gitDir + "/COMMIT_EDITMSG", "COMMIT_EDITMSG"},
		"file in the git folder":      {"echo precious > " + gitDir + "/notes", "git folder (notes)"},
		"what a filter strips":        {"printf 'code\\noutput precious\\n' > a.nb; git add .; git commit -qm X", "(a.nb) is moved"},
		"change that keeps size and time": {
			`git config core.trustctime false; git config core.checkStat minimal; echo harmless > file; touch -t 202001010000 file
			git commit -qam X; echo precious > file; touch -t 202001010000 file`, "(file) is moved",
		},
		"file called .git":               {"echo precious > src/.git", "(src/.git) is moved"},
		"name that is not plain":         {`echo precious > "$(printf -- '-a\n"b.local')"`, "is moved"},
		"ignored link":                   {"ln -s precious a.local", "(a.local) is moved"},
		"ignored file in a submodule":    {inLib + "echo precious > inner/a.local", "(vendor/lib/inner/a.local) is moved"},
		"hidden change in a submodule":   {inLib + "git update-index --assume-unchanged file; echo precious > file", "(vendor/lib/file) is moved"},
		"hook of a submodule":            {inLib + "echo precious > " + gitDir + "/hooks/pre-push", "hooks/pre-push"},
		"script beside packages":         {venv + "echo precious > ../../../bin/run", "(scratch/bin/run) is moved"},
		"patched Python package":         {venv + "echo precious > x.py", "The rest of scratch/ is a cache"},
		"patched Node package":           {packages + "echo precious > x/index.js", "(node_modules/x/index.js) is moved"},
		"patch before another install":   {packages + "echo precious > x/index.js; touch .package-lock.json", "(node_modules/x/index.js) is moved"},
		"patched manifest":               {packages + "echo precious > x/package.json; touch .package-lock.json", "(node_modules/x/package.json) is moved"},
		"package that nothing installed": {"mkdir -p node_modules/x; echo precious > node_modules/x/index.js", "(node_modules/) is moved"},
		"stash on no branch":             {"git checkout -q --detach; echo precious > file; git stash", "no new commit"},
		"note among Node packages":       {packages + "echo precious > notes", "(node_modules/notes) is moved"},
		"clone among Node packages":      {"git init -q node_modules/x; git -C node_modules/x commit --allow-empty -m precious", "(node_modules/) is moved"},
		"source among compiled files":    {"mkdir __pycache__; touch __pycache__/a.pyc; echo precious > __pycache__/a.py", "(__pycache__/a.py) is moved"},
		"note in a tagged cache":         {"mkdir target; echo " + signature + " > target/CACHEDIR.TAG; echo precious > target/notes", "is moved"},
		"tag without a signature":        {"mkdir -p target/a; touch target/CACHEDIR.TAG; echo precious > target/a/b", "(target/) is moved"},
		"staged, and the folder gone":    {`echo precious > file; git add file; rm -r "$PWD"`, "There was no worktree at"},
		"base that main has left":        {"git -C ../../repo commit -q --amend -m Other", "refs/coord/kept/ada"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.tree.Path, tc.script)
			got := r.remove()
			if !strings.Contains(got.String(), tc.says) || strings.Contains(got.String(), "changed nothing") {
				t.Errorf("it says %q, want %q", got, tc.says)
			}
			if got.Worktree != "" || exists(r.tree.Path) || exists(r.repo+"/.git/worktrees/ada") {
				t.Errorf("the worktree stays: %s", got)
			}
			if left := r.keptText(); strings.Contains(tc.script, "precious") && !strings.Contains(left, "precious") || !strings.Contains(left, r.tree.Base) {
				t.Errorf("it is lost: %s", got)
			}
		})
	}
}

func TestAWorktreeThatCannotBeProvenStaysWhole(t *testing.T) {
	for name, tc := range map[string]struct{ script, says string }{
		"change in a submodule":          {inLib + "echo x > inner/new", "the submodule vendor/lib/inner has changes"},
		"commit in an inner one":         {inLib + "cd inner; git commit --allow-empty -m X; git checkout -q HEAD~", "the submodule inner has"},
		"stash in a submodule":           {inLib + "echo x > file; git stash", "remote is not known to have"},
		"tag in a submodule":             {inLib + "git tag -am Notes mine", "remote is not known to have"},
		"packed tag in a submodule":      {inLib + "git tag -am Notes mine; git pack-refs --all", "remote is not known to have"},
		"fetch from itself":              {inLib + "git checkout -q main; git commit --allow-empty -m X; git fetch . main", "remote is not known to have"},
		"staged in a removed one":        {inLib + "echo x > file; git add file; cd ..; rm -r lib", "not committed"},
		"worktree of a submodule":        {inLib + "git worktree add --detach ~/elsewhere", "has a worktree of its own"},
		"clone in place of one":          {"git clone -q ~/lib vendor/lib", "vendor/lib is a repository of its own"},
		"repository with no commit":      {"git init -q new", "new is a repository of its own"},
		"repository in a tracked folder": {"git init -q src", "src is a repository of its own"},
		"another's worktree":             {`git -C ~/lib worktree add --detach "$PWD/scratch/lib"`, "scratch/lib is a repository of its own"},
		"lock":                           {"git worktree lock .", "git worktree unlock"},
		"started anew":                   {"rm .git; git init -q", "no longer the worktree"},
		"moved without a repair":         {"mv ~/repo ~/moved", "git worktree repair"},
		"filter that fails":              {"git config filter.strip.clean false; git config filter.strip.required true; echo x > a.nb", "git add"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.tree.Path, "echo x > a.local\n"+tc.script)
			const listing = "find . -type f -exec cksum {} + | grep -v /.git/ | sort"
			before := r.sh(r.tree.Path, listing)
			got := r.remove()
			if !strings.Contains(got.String(), tc.says) || got.Worktree != r.tree.Path || strings.Contains(got.String(), "Its work is") {
				t.Fatalf("it says %q, want %q", got, tc.says)
			}
			if after := r.sh(r.tree.Path, listing); after != before {
				t.Errorf("it had\n%sand has\n%s", before, after)
			}
		})
	}
}

func TestACommitThatATaskKeepsGetsNoSecondRef(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, `echo work > file; git commit -qam X
		git update-ref refs/coord/tasks/first/commit HEAD; git reset -q --hard HEAD~`)
	repository := r.tree.Repository
	r.remove()
	if kept := r.sh(repository, "git for-each-ref refs/coord/kept"); kept != "" {
		t.Errorf("it has kept %s", kept)
	}
}

func TestWhatCanBeMadeAgainIsNotKept(t *testing.T) {
	for name, script := range map[string]string{
		"nothing":             "",
		"submodules":          inLib,
		"shallow submodules":  "git submodule -q update --init --recursive --depth 1",
		"deinit":              inLib + "cd ../..; git submodule deinit --all",
		"pushed submodule":    inLib + "git commit --allow-empty -m X; git push origin HEAD:refs/heads/x; git checkout -q HEAD~",
		"empty folders, pipe": "mkdir -p a/b; mkfifo a/pipe",
		"virtual environment": venv,
		"Node packages":       packages + "mkdir .cache; touch .cache/new",
		"pnpm's packages":     pnpm,
		"Yarn's packages":     yarn,
		"read-only cache":     cargo + "chmod 500 debug/deps",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.tree.Path, script)
			if got := r.remove(); !strings.HasPrefix(got.String(), "It had changed nothing") || got.Leftovers() != "" {
				t.Errorf("it says %q", got)
			}
			left := r.sh(r.repo, "git for-each-ref --format='%(refname)'; ls -A .git/worktrees ~/worktrees 2>/dev/null | grep ada || true")
			if left != "refs/heads/main\n" || exists(r.Kept) {
				t.Errorf("left behind: %s", left)
			}
		})
	}
}

func TestPlainWorkLeavesOnlyItsBranch(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, "echo x > file; git commit -qam Subject -m Body")
	if got := r.remove().String(); got != "Its work is on the branch fleet/ada." {
		t.Errorf("it says %q", got)
	}
}

func TestWorkOnAnotherBranchIsNotCalledNothing(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, "git checkout -qb side; git commit --allow-empty -m X; git checkout -q fleet/ada")
	if got := r.remove().String(); got != "Its branch had no new commit, so no branch is kept." {
		t.Errorf("it says %q", got)
	}
}

func TestAWorktreeThatStaysIsInStepWithItsBranch(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, "echo x > file; echo x > new; git worktree lock .")
	saved := r.remove().Commit
	if status := r.sh(r.tree.Path, "git status --short; git worktree unlock ."); status != "" {
		t.Errorf("its status is %q", status)
	}
	for range 2 {
		if got := r.remove(); got.Worktree != "" || r.sh(r.repo, "git rev-parse "+got.Branch) != saved+"\n" {
			t.Errorf("the branch has left %s: %s", saved, got)
		}
	}
}

func TestAWorktreeThatWasMovedIsLeftAlone(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, "echo x > new; git worktree move . ~/mine")
	if got := r.remove(); !strings.Contains(got.String(), "checked out at "+r.top+"/mine") || got.Branch != "fleet/ada" {
		t.Errorf("it says %q", got)
	}
	r.sh(r.top, "git -C mine add new")
}

func TestTheRemainsOfAWorktreeAreFoundInARepositoryThatMoved(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, `echo precious > file; git add file; rm -r "$PWD"; mv ~/repo ~/moved`)
	r.repo = filepath.Join(r.top, "moved")
	r.Repositories = []string{r.repo}
	if got := r.remove(); got.Commit == "" || !strings.Contains(r.keptText(), "precious") {
		t.Errorf("it says %q", got)
	}
}

func TestAFileThatIsWrittenDuringTheRemovalStays(t *testing.T) {
	r := newRig(t)
	// This git writes to a file when it is asked for the kept refs, which is after the survey.
	script := "#!/bin/sh\ncase \"$*\" in *refs/coord/kept*) echo precious >> '" + r.tree.Path + "/file';; esac\nexec " + must(exec.LookPath("git")) + " \"$@\"\n"
	r.Env["SCRIPT"] = script
	r.sh(r.top, `mkdir bin; printf %s "$SCRIPT" > bin/git; chmod +x bin/git`)
	r.Env["PATH"] = r.top + "/bin:" + os.Getenv("PATH")
	if got := r.remove(); !strings.Contains(got.String(), "still writing to file") || !strings.Contains(r.textBelow(r.tree.Path), "precious") {
		t.Errorf("it says %q", got)
	}
}

func TestARollbackLeavesNoBranchAndKeepsTheWorkUnderARef(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, "echo precious > file; git commit -qam X; echo later > other")

	got := r.Rollback(t.Context(), r.tree, "ada")
	if branches := r.sh(r.repo, "git branch --list 'fleet/*'"); branches != "" || got.Branch != "" || exists(r.tree.Path) {
		t.Errorf("the branches are %q, and it says %q", branches, got)
	}
	kept := r.keptText()
	if !strings.Contains(got.Leftovers(), "refs/coord/kept/ada") || !strings.Contains(kept, "precious") || !strings.Contains(kept, "later") {
		t.Errorf("work is lost: %s", got)
	}
}

func TestAddTakesNoNameThatIsInUse(t *testing.T) {
	r := newRig(t)
	add := func(checkout, name string) (tree worktree.Tree, err error) {
		err = r.Add(t.Context(), checkout, name, func(added worktree.Tree) error {
			tree = added
			return nil
		})
		return tree, err
	}

	if tree, err := add(r.repo, "ada"); err != nil || tree.Branch != "fleet/ada-2" || !exists(r.tree.Path+"-2/file") {
		t.Errorf("a second ada: %+v, %v", tree, err)
	}
	r.sh(r.top, "git -C lib branch fleet")
	if tree, err := add(r.top+"/lib", "bob"); err != nil || tree.Branch != "fleet-bob" {
		t.Errorf("beside a branch called fleet: %+v, %v", tree, err)
	}
	if _, err := add(r.repo+"/src", "cy"); errcode.Of(err) != errcode.Refused {
		t.Errorf("from a folder that is not the top of a checkout: %v", err)
	}
}
