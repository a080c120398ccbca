package fleet_test

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestABareRepositoryIsOneProjectWithNoMainCheckout(t *testing.T) {
	for name, gitDir := range map[string]string{"plain": "shop", "behind a .git file": "shop/.bare"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Write("AGENTS.md", "Rules")
			r.Git("add", ".")
			r.Git("commit", "-m", "Rules")
			gitDir, first := filepath.Join(r.Home, gitDir), filepath.Join(r.Home, "first")
			r.Git("clone", "--bare", ".", gitDir)
			if filepath.Base(gitDir) == ".bare" {
				r.Write(filepath.Join(r.Home, "shop/.git"), "gitdir: ./.bare\n")
			}
			r.Git("-C", gitDir, "worktree", "add", first, "main")
			r.Dir = first

			r.create("ada", "x")
			if projects := r.Run("--json", "fleet", "projects"); strings.Count(projects, `"name":`) != 1 || r.show("ada").GetProject() != "shop" {
				t.Errorf("the projects are %s, and ada is %v", projects, r.show("ada"))
			}
			r.has(r.Run("--json", "status"), `"worktrees":[]`)
			r.Git("sparse-checkout", "set", "docs")
			r.has(r.Run("--json", "status"), `"worktrees":[]`)
			r.Dir = filepath.Join(r.Home, "shop")
			r.Git("worktree", "remove", first)
			r.has(r.Run("fleet", "delete", "ada"), "no branch is kept")
		})
	}
}

func TestABranchCalledFleetIsNotInTheWay(t *testing.T) {
	r := newRig(t)
	r.Git("branch", "fleet")
	r.create("ada", "x")
	if branch := r.show("ada").GetBranch(); branch != "fleet-ada" {
		t.Errorf("its branch is %s", branch)
	}
}
