package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/agentcoord/coord/internal/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

// worktree is where an agent works.
type worktree struct {
	Repository string `json:"repository"` // the main checkout, or a bare repository
	Path       string `json:"path"`
	Branch     string `json:"branch"`
	Base       string `json:"base"` // the commit that it started from
}

// unused returns the first of the suffixes "", "-2", "-3" and so on that is not taken.
func unused(taken func(suffix string) bool) string {
	suffix := ""
	for n := 2; taken(suffix); n++ {
		suffix = "-" + strconv.Itoa(n)
	}
	return suffix
}

// addWorktree branches off a checkout's last commit. It never reuses the branch
// or the folder of an earlier agent of the same name.
func (c *call) addWorktree(ctx context.Context, a *agent, checkout string) error {
	g, name := c.git(), key(a.record().Name)
	tree := worktree{Repository: workspace.RepositoryOf(checkout), Base: g.commitOf(ctx, checkout, "HEAD")}
	if tree.Base == "" {
		return errcode.Refused.Errorf("%s is not a git repository with a commit, which an agent's branch starts from; commit something first", checkout)
	}
	if err := os.MkdirAll(c.worktreeRoot(), 0o700); err != nil {
		return err
	}
	root, err := filepath.EvalSymlinks(c.worktreeRoot())
	if err != nil {
		return err
	}
	prefix := "fleet/"
	if g.commitOf(ctx, checkout, "refs/heads/fleet") != "" { // git has no branch below another
		prefix = "fleet-"
	}
	c.worktrees.Lock()
	defer c.worktrees.Unlock()
	unused(func(suffix string) bool {
		tree.Path, tree.Branch = filepath.Join(root, name+suffix), prefix+name+suffix
		return exists(tree.Path) || g.commitOf(ctx, checkout, "refs/heads/"+tree.Branch) != ""
	})
	if err := a.update(ctx, func(r *record) { r.Tree = tree }); err != nil {
		return err
	}
	// A git that is killed leaves locks and half a worktree.
	_, err = g.run(context.WithoutCancel(ctx), checkout, "worktree", "add", "--quiet", "-b", tree.Branch, "--", tree.Path, tree.Base)
	return err
}

func (c *call) removeWorktree(ctx context.Context, tree worktree) error {
	if tree.Path == "" {
		return nil
	}
	c.worktrees.Lock()
	defer c.worktrees.Unlock()
	if _, err := c.git().run(ctx, tree.Repository, "worktree", "remove", "--force", "--", tree.Path); exists(tree.Path) {
		return err
	}
	_ = os.Remove(filepath.Dir(tree.Path)) // if it was the last
	return nil
}

// dropBranch deletes an agent's branch if it stands at a commit, or with "" wherever it stands.
func (g git) dropBranch(ctx context.Context, tree worktree, at string) error {
	if tree.Branch == "" {
		return nil
	}
	switch tip := g.commitOf(ctx, tree.Repository, "refs/heads/"+tree.Branch); {
	case tip == "":
		return nil
	case at != "" && tip != at:
		return errors.New("the branch holds work")
	}
	_, err := g.run(ctx, tree.Repository, "branch", "--quiet", "-D", "--", tree.Branch)
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
