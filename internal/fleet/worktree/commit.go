package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

// CommitAll commits what is uncommitted in the worktree at dir, as a removal does, and returns
// the commit that then holds all of its files. HEAD and the index end up at that commit. Only a
// branch of the fleet moves: on any other, which could be a target, HEAD is detached instead.
//
// It concludes a merge whose conflicts are resolved on disk. During a rebase or the like, or while
// conflict markers are left, it changes nothing and fails with Refused.
func CommitAll(ctx context.Context, env proc.Env, dir, agent, message string) (string, error) {
	gitDir := workspace.GitDirOf(dir)
	if gitDir == "" {
		return "", errcode.Refused.Errorf(
			"there is no worktree at %s; run `git worktree repair` there if its repository has moved", dir)
	}
	if err := checkNoSequence(gitDir); err != nil {
		return "", err
	}

	// A sparse checkout's add would refuse the files outside its patterns.
	g := asAgent(git.ForCaller(env, dir), agent).At(gitDir, dir).WithConfig("core.sparseCheckout=false")
	scratch, err := makeScratchFolder(g)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)

	c := &committer{git: g, scratch: scratch, message: message}
	for _, step := range []func(context.Context) error{c.readHead, c.commitStaged, c.commitDisk, c.moveHead} {
		if err := step(ctx); err != nil {
			return "", err
		}
	}
	return c.last, nil
}

// asAgent returns a runner whose commits are in an agent's name, and not in the user's.
func asAgent(g git.Runner, agent string) git.Runner {
	return g.WithIdentity("agent "+agent, strings.ToLower(agent)+"@coord.invalid")
}

// makeScratchFolder returns a new folder that no other call uses.
func makeScratchFolder(g git.Runner) (string, error) {
	if err := os.MkdirAll(scratchPath(g, ""), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(scratchPath(g, ""), "commit")
}

// A committer is one call of [CommitAll]. Until its last step it works on a copy of the
// index, so a failure changes nothing, and a lock that a killed git left does not stop it.
type committer struct {
	git     git.Runner
	scratch string // the folder for the copy of the index
	message string

	head    string
	headRef string   // the full name of HEAD's branch, or "HEAD"
	merging []string // the commits of a merge that is under way, until a commit has them as parents

	last     string // head, or the newest commit on top of it
	lastTree string
}

func (c *committer) readHead(ctx context.Context) error {
	lines, err := c.git.Lines(ctx, "rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--")
	if err != nil {
		return errcode.Refused.Errorf("the worktree at %s is on no commit; switch back to its branch: %w", c.git.Dir(), err)
	}
	c.head = lines[0]
	c.last = lines[0]
	c.lastTree = lines[1]
	c.headRef = lines[2]
	c.merging = mergeHeads(c.git.GitDir())
	return nil
}

func (c *committer) indexPath() string { return filepath.Join(c.scratch, "index") }

// copyIndex returns a runner with a fresh copy of the index. See the function [copyIndex] for
// why that is a hard link.
func (c *committer) copyIndex() (git.Runner, error) {
	if err := os.RemoveAll(c.indexPath()); err != nil {
		return git.Runner{}, err
	}
	return c.git.WithIndex(c.indexPath()), os.Link(filepath.Join(c.git.GitDir(), "index"), c.indexPath())
}

// commitStaged gives what is staged a commit of its own, since the files may have changed again.
func (c *committer) commitStaged(ctx context.Context) error {
	g, err := c.copyIndex()
	if err != nil {
		return err
	}
	tree, err := g.Run(ctx, "write-tree")
	if err != nil { // The usual cause is a conflict.
		if err := stageResolved(ctx, g); err != nil {
			return err
		}
		tree, err = g.Run(ctx, "write-tree")
	}
	if err != nil {
		return err
	}
	return c.commit(ctx, tree)
}

// commitDisk commits the files. Nested repositories are rare, and looking for them takes a walk
// of its own, so it does that only if a plain add has failed or has staged one.
func (c *committer) commitDisk(ctx context.Context) error {
	tree, err := c.addPlainly(ctx)
	if err != nil || c.addsRepository(ctx, tree) {
		tree, err = c.addAroundRepositories(ctx)
	}
	if err != nil {
		return err
	}
	return c.commit(ctx, tree)
}

func (c *committer) addPlainly(ctx context.Context) (tree string, _ error) {
	g := c.git.WithIndex(c.indexPath())
	if err := unhideChanges(ctx, g); err != nil {
		return "", err
	}
	if _, err := g.Run(ctx, "add", "--all"); err != nil {
		return "", err
	}
	return g.Run(ctx, "write-tree")
}

// addsRepository reports whether tree may have a pointer to a repository that the last commit lacks.
func (c *committer) addsRepository(ctx context.Context, tree string) bool {
	if tree == c.lastTree {
		return false
	}
	added, err := c.git.Lines(ctx, "diff-tree", "-r", "--diff-filter=A", "--ignore-submodules=none", c.lastTree, tree)
	return err != nil || slices.ContainsFunc(added, func(line string) bool {
		return strings.HasPrefix(line, ":000000 160000 ")
	})
}

func (c *committer) addAroundRepositories(ctx context.Context) (tree string, _ error) {
	g, err := c.copyIndex()
	if err != nil {
		return "", err
	}
	if _, err := stageAll(ctx, g); err != nil {
		return "", err
	}
	return g.Run(ctx, "write-tree")
}

// commit puts tree on top of the last commit, unless that would record nothing.
func (c *committer) commit(ctx context.Context, tree string) error {
	if tree == c.lastTree && len(c.merging) == 0 {
		return nil
	}
	commit, err := c.git.CommitTree(ctx, tree, c.message, append([]string{c.last}, c.merging...)...)
	if err != nil {
		return err
	}
	c.last = commit
	c.lastTree = tree
	c.merging = nil
	return nil
}

// moveHead makes the new commits the worktree's own. If it is killed between two of its
// steps, the next call ends with the same files.
func (c *committer) moveHead(ctx context.Context) error {
	if c.last == c.head {
		return nil
	}
	// A git that is killed leaves a lock.
	ctx = context.WithoutCancel(ctx)

	args := []string{"update-ref", "-m", "commit: saved by coord"}
	if !IsFleetBranch(c.headRef) {
		args = append(args, "--no-deref")
	}
	if _, err := c.git.Run(ctx, append(args, "HEAD", c.last, c.head)...); err != nil {
		return err
	}
	if err := os.Rename(c.indexPath(), filepath.Join(c.git.GitDir(), "index")); err != nil {
		return err
	}
	return forgetMerge(ctx, c.git)
}
