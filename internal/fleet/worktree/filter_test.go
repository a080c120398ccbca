package worktree_test

import (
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
