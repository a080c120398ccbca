// Package worktree makes the git worktrees that agents work in, and removes them.
//
// Removal has to prove that it loses nothing. It commits what git can commit, and
// then accounts for each file of the worktree and of its git folder: a file is in a
// commit that a ref leads to, or a tool can make it again, or it goes to the kept folder.
// If some file cannot be accounted for, the worktree stays.
package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// branchPrefix starts the name of an agent's branch.
	branchPrefix = "fleet/"
	// flatBranchPrefix does so in a repository with a branch "fleet", since no branch can be below another.
	flatBranchPrefix = "fleet-"
)

// Tree is the worktree and the branch in which an agent works.
type Tree struct {
	Repository string `json:"repository"` // the main checkout, or a bare repository, when it was made
	Path       string `json:"path"`
	Branch     string `json:"branch"`
	Base       string `json:"base"` // the commit that it started from
	// Target is the branch that the main checkout was on when its present work began, if any.
	Target string `json:"target,omitempty"`
}

// Manager adds and removes the worktrees of one workspace, for one caller.
type Manager struct {
	// Env is the caller's environment, so that git has the caller's settings and filters.
	Env proc.Env
	// Root is the folder that holds the worktrees.
	Root string
	// Kept is the folder for the files of removed worktrees that no commit holds.
	Kept string
	// Repositories are the current paths of the workspace's repositories.
	Repositories []string
	// Lock is held while a worktree is added or removed, since git commands fail
	// on one that is half made.
	Lock sync.Locker
}

// Add is [Manager.AddFrom] for the checkout's last commit, less the warnings.
func (m *Manager) Add(ctx context.Context, checkout, name string, record func(Tree) error) error {
	_, err := m.AddFrom(ctx, checkout, "", name, record)
	return err
}

// AddFrom makes a worktree and a branch from a revision of a checkout or, if that is empty, from its
// last commit. It returns a sentence for each filter that failed. [Prepare] does the rest.
//
// It never reuses the branch or the folder of an earlier worktree of the same name. It calls record
// before it makes either, so that the caller can clean up after a crash.
func (m *Manager) AddFrom(ctx context.Context, checkout, revision, name string, record func(Tree) error) ([]string, error) {
	g := git.ForCaller(m.Env, checkout)
	base, err := resolveBase(ctx, g, revision)
	if err != nil {
		return nil, err
	}

	m.Lock.Lock()
	defer m.Lock.Unlock()
	tree, err := m.newTree(ctx, g, name, base)
	if err != nil {
		return nil, err
	}
	if err := record(tree); err != nil {
		return nil, err
	}
	// A git that is killed leaves locks and half a worktree, so this is not canceled.
	return makeWorktree(context.WithoutCancel(ctx), g, tree)
}

func resolveBase(ctx context.Context, g git.Runner, revision string) (string, error) {
	if revision == "" {
		if base := g.ResolveCommit(ctx, "HEAD"); base != "" {
			return base, nil
		}
		return "", errcode.Refused.Errorf(
			"%s is not a git repository with a commit, which an agent's branch starts from; commit something first", g.Dir())
	}

	// Git would take a leading - for an option, and answer a leading ^ in kind.
	if !strings.ContainsAny(revision[:1], "-^") {
		if base := g.ResolveCommit(ctx, revision); base != "" {
			return base, nil
		}
	}
	return "", errcode.NotFound.Errorf("%.80q names no commit in %s; give a branch, a tag or a commit's id", revision, g.Dir())
}

// newTree picks a folder and a branch that are not in use.
func (m *Manager) newTree(ctx context.Context, g git.Runner, name, base string) (Tree, error) {
	if err := os.MkdirAll(m.Root, 0o700); err != nil {
		return Tree{}, err
	}
	root, err := filepath.EvalSymlinks(m.Root)
	if err != nil {
		return Tree{}, err
	}

	prefix := branchPrefix
	if g.BranchTip(ctx, "fleet") != "" {
		prefix = flatBranchPrefix
	}
	name = unusedName(name, func(name string) bool {
		return exists(filepath.Join(root, name)) || g.BranchTip(ctx, prefix+name) != ""
	})
	repository := workspace.RepositoryOf(g.Dir())
	return Tree{
		Repository: repository,
		Path:       filepath.Join(root, name),
		Branch:     prefix + name,
		Base:       base,
		Target:     settings.MainBranch(ctx, repository),
	}, nil
}

func makeWorktree(ctx context.Context, g git.Runner, tree Tree) (warnings, error) {
	filters := readFilters(ctx, g)
	checkout := "--checkout"
	if len(filters) > 0 {
		checkout = "--no-checkout"
	}
	_, err := g.Run(ctx, "worktree", "add", "--quiet", checkout, "-b", tree.Branch, "--", tree.Path, tree.Base)
	if err != nil || len(filters) == 0 {
		return nil, err
	}
	return filters.checkOut(ctx, g.At(workspace.GitDirOf(tree.Path), tree.Path))
}

// IsFleetBranch reports whether the full name of a ref is that of an agent's branch.
func IsFleetBranch(ref string) bool {
	return strings.HasPrefix(ref, "refs/heads/"+branchPrefix) || strings.HasPrefix(ref, "refs/heads/"+flatBranchPrefix)
}

// unusedName returns the first of base, base-2, base-3 and so on that is not taken.
func unusedName(base string, isTaken func(name string) bool) string {
	name := base
	for n := 2; isTaken(name); n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	return name
}
