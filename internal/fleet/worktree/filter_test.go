package worktree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/proto/errcode"
)

// encrypted commits a file through a filter that, like git-crypt's, has its key in the git folder at $key.
const encrypted = `
printf '#!/bin/sh\nkey=$(cat "$(git rev-parse --git-dir)/%s") && exec tr a-z "$key"\n' "$key" > ~/cipher
chmod +x ~/cipher
mkdir -p "$(dirname ".git/$key")"; echo n-za-m > ".git/$key"
git config filter.vault.clean ~/cipher; git config filter.vault.smudge ~/cipher; git config filter.vault.required true
echo 'secret* filter=vault' >> .gitattributes; echo plain > secret
git add .; git commit -qm Secret
`

// addBob makes another worktree, which becomes the rig's own.
func (r *rig) addBob(revision string) (warnings []string, _ error) {
	return r.AddFrom(r.t.Context(), r.repo, revision, "bob", func(tree worktree.Tree) error {
		r.tree = tree
		return nil
	})
}

func TestAFilterFindsItsKeyInAWorktree(t *testing.T) {
	for name, key := range map[string]string{"named after it": "vault/keys/default", "named otherwise": "unlock"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.repo, "key="+key+encrypted)
			r.expectWarnings(must(r.addBob("")))
			r.expect("cat secret; git status --porcelain; echo more > secret2", "plain")
			must(r.commitAll())
			r.expect("git cat-file blob HEAD:secret2", "zber")

			if outcome := r.remove(); outcome.Leftovers() != "" || !exists(r.repo+"/.git/"+key) {
				t.Errorf("the removal says: %s", outcome)
			}
		})
	}
}

func TestAFilterThatFailsCostsOnlyItsFiles(t *testing.T) {
	for name, tc := range map[string]struct{ script, says, files string }{
		"required": {"", "(secret) are left out", "repo"},
		"optional": {"git config filter.vault.required false", "(secret) are as git stores them", "repo\ncynva"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.repo, "key=lost"+encrypted+"rm .git/lost\n"+tc.script)
			r.expectWarnings(must(r.addBob("")), tc.says)
			r.expect("cat file; cat secret 2>/dev/null || true", tc.files)
			if commit := must(r.commitAll()); commit != r.tree.Base {
				t.Errorf("the worktree has changes: %s", r.sh(r.tree.Path, "git show"))
			}
			r.expectNothingKept()
		})
	}
}

func TestAWorktreeOfASparseCheckoutIsSparse(t *testing.T) {
	r := newRig(t)
	r.sh(r.repo, "echo cell > src/a.nb; git add .; git commit -qm Notebook; git sparse-checkout set none")
	r.expectWarnings(must(r.addBob("")))
	r.expect("test ! -e src; cat file; git status --porcelain", "repo")
}

func TestACheckoutThatWasCutShortIsNoChange(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, "rm -r src "+gitDir+"/index; echo precious > new")
	if outcome := r.remove(); outcome.Branch != "" || outcome.Worktree != "" || !strings.Contains(r.keptText(), "precious") {
		t.Errorf("the removal says: %s", outcome)
	}
}

func TestAWorktreeStartsFromAnyCommitAndLandsOnTheMainCheckoutsBranch(t *testing.T) {
	r := newRig(t)
	for _, revision := range []string{"nowhere", "--all", "^main", "HEAD^{tree}", "HEAD~..HEAD"} {
		if _, err := r.addBob(revision); errcode.Of(err) != errcode.NotFound {
			t.Errorf("%s: got %v", revision, err)
		}
	}
	must(r.addBob("main~"))
	r.expect("git log --format=%s", "Start")
	if r.tree.Target != "main" {
		t.Errorf("the target is %q", r.tree.Target)
	}
}

// lock is what `git-crypt lock` does to the settings. The secret is made old first, so that git trusts its time.
const lock = `touch -t 200001010000 secret; git status -s; git config --remove-section filter.vault; `

func TestNoSaveStoresAFileWhoseFilterIsGone(t *testing.T) {
	for name, script := range map[string]string{
		"edited":    "echo leak > secret",
		"new":       "echo leak > secret2",
		"hidden":    "git update-index --assume-unchanged secret; echo leak > secret",
		"staged":    "echo leak > secret; git add secret",
		"committed": "echo leak > secret; git commit -qam Leak; echo leak > secret2",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.repo, "key=vault/key"+encrypted)
			must(r.addBob(""))
			r.sh(r.tree.Path, lock+script)
			before := strings.TrimSpace(r.sh(r.tree.Path, "git rev-parse HEAD"))

			_, commitErr := r.commitAll()
			_, snapshotErr := worktree.Snapshot(t.Context(), r.commitOptions())
			for _, said := range []string{fmt.Sprint(commitErr), fmt.Sprint(snapshotErr), r.remove().String()} {
				if !strings.Contains(said, `filter "vault"`) || !strings.Contains(said, "git-crypt unlock") {
					t.Errorf("got %s", said)
				}
			}
			r.expect("git rev-parse HEAD", before)

			r.sh(r.tree.Path, "git config filter.vault.clean ~/cipher; git add --renormalize .")
			must(r.commitAll())
			r.expect("git grep leak HEAD || git grep -h yrnx HEAD | uniq", "yrnx")
		})
	}
}

func TestAFilterThatIsGoneStopsOnlyItsOwnFiles(t *testing.T) {
	r := newRig(t)
	r.sh(r.repo, "key=vault/key"+encrypted)
	must(r.addBob(""))
	r.sh(r.tree.Path, lock+"echo x > file")
	must(r.commitAll())
	r.expect("git diff --name-only main HEAD", "file")

	r.sh(r.tree.Path, "echo leak > secret; git commit -qam Leak")
	if _, err := r.commitAll(); errcode.Of(err) != errcode.Refused {
		t.Errorf("a secret that the agent has committed gives %v", err)
	}
}

func TestAFilterThatCameAfterTheWorktreeIsMissedToo(t *testing.T) {
	r := newRig(t)
	r.sh(r.tree.Path, "git config filter.vault.clean 'tr a-z n-za-m'; echo 'secret filter=vault' > .gitattributes; echo a > secret")
	must(r.commitAll())
	r.sh(r.tree.Path, lock+"echo leak > secret")
	if _, err := r.commitAll(); errcode.Of(err) != errcode.Refused {
		t.Errorf("got %v", err)
	}
}
