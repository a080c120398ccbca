package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// gitFilesSuffix ends the name of the kept folder for files from the git folder.
const gitFilesSuffix = ".git-files"

// Remove puts an agent's work on its branch, and removes its worktree if nothing is lost
// by that. A branch with no work is removed too. It is safe to call again, also after a crash.
func (m *Manager) Remove(ctx context.Context, tree Tree, agent string) Outcome {
	return m.RemoveWith(ctx, tree, agent, RemoveOptions{})
}

// RemoveOptions is what the caller of a removal knows of the worktree's work.
type RemoveOptions struct {
	// Saved is a commit that the caller has just made of its uncommitted changes, if any.
	Saved string
	// LandedOn names the branch that has all the work up to a commit, or returns "" if none has.
	// A branch whose work has landed is removed. It can be nil.
	LandedOn func(ctx context.Context, commit string) string
}

// RemoveWith is [Manager.Remove] with options.
func (m *Manager) RemoveWith(ctx context.Context, tree Tree, agent string, opts RemoveOptions) Outcome {
	r := &removal{manager: m, tree: tree, agent: agent, opts: opts}
	return r.run(ctx)
}

// Rollback is [Manager.Remove] for an agent that never started. It leaves no branch:
// whatever would go there is kept under a ref.
func (m *Manager) Rollback(ctx context.Context, tree Tree, agent string) Outcome {
	r := &removal{manager: m, tree: tree, agent: agent, isRollback: true}
	return r.run(ctx)
}

// A removal is the removal of one worktree. It fills in its outcome step by step, so
// that the outcome is true wherever it stops.
type removal struct {
	manager    *Manager
	tree       Tree
	agent      string
	opts       RemoveOptions
	isRollback bool // the branch goes even if it has commits

	// The steps fill these in, in this order.
	location
	repoGit   git.Runner // runs in the git folder that all worktrees share
	treeGit   git.Runner // runs in the worktree
	snapshot  snapshot
	contents  gitDirContents
	inventory inventory

	outcome Outcome
}

func (r *removal) run(ctx context.Context) Outcome {
	r.outcome.tree = r.tree
	if r.tree.Path == "" {
		return r.outcome
	}

	steps := []func(context.Context) error{
		r.locate, r.saveWork, r.takeInventory, r.dropCopies, r.keepFiles, r.deleteWorktree,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			r.outcome.err = err
			break
		}
	}

	if r.gitDir != "" {
		_ = os.RemoveAll(scratchPath(r.treeGit, "")) // It holds only copies.
	}
	if exists(r.tree.Path) {
		r.outcome.Worktree = r.tree.Path
	}
	if r.commonDir != "" {
		r.recordBranches(ctx)
	}
	// The trash can also be left from an earlier run that was killed.
	if err := workspace.RemoveAll(r.trashPath()); err != nil {
		r.outcome.undeleted = r.trashPath()
	}
	return r.outcome
}

// locate finds the parts of the worktree, and prepares git for them.
func (r *removal) locate(ctx context.Context) (err error) {
	r.location, err = r.manager.locate(ctx, r.tree)
	if err != nil {
		return err
	}
	r.outcome.missing = !r.onDisk

	r.repoGit = asAgent(git.ForCaller(r.manager.Env, r.commonDir), r.agent).At(r.commonDir, r.commonDir)
	if r.onDisk {
		r.treeGit = r.repoGit.At(r.gitDir, r.tree.Path)
	} else {
		r.treeGit = r.repoGit.At(r.gitDir, r.gitDir)
	}
	return nil
}

// saveWork commits what is uncommitted and, unless this is a rollback, puts it on a branch.
func (r *removal) saveWork(ctx context.Context) (err error) {
	if r.gitDir == "" {
		return nil
	}
	r.snapshot, err = takeSnapshot(ctx, r.treeGit, r.onDisk, "Save the uncommitted work of "+r.agent)
	if err != nil || r.isRollback {
		return err
	}

	r.outcome.Branch, err = r.snapshot.putOnBranch(ctx, r.treeGit, r.tree)
	if r.outcome.Branch != "" && (r.snapshot.hasChanges() || r.snapshot.last == r.opts.Saved) {
		r.outcome.Commit = r.snapshot.last
	}
	return err
}

// takeInventory accounts for each file of the worktree and of its git folder. It changes neither.
func (r *removal) takeInventory(ctx context.Context) (err error) {
	switch {
	case r.gitDir == "":
		return nil
	case exists(filepath.Join(r.gitDir, "locked")):
		return errors.New("it is locked; see `git worktree unlock`")
	case len(r.snapshot.nested) > 0:
		return nestedRepositoryError(r.snapshot.nested[0])
	}

	r.contents, err = readGitDir(ctx, r.treeGit)
	if err != nil {
		return err
	}
	submoduleFiles, err := checkSubmodules(ctx, r.treeGit)
	if err != nil {
		return err
	}
	r.contents.filesToKeep = append(r.contents.filesToKeep, submoduleFiles...)
	if !r.onDisk {
		return nil
	}

	root, err := filepath.EvalSymlinks(r.tree.Path)
	if err != nil {
		return err
	}
	r.inventory = inventory{
		env:        r.manager.Env,
		root:       root,
		modulesDir: filepath.Join(r.gitDir, "modules"),
		tracked:    map[string]os.FileInfo{},
	}
	return r.inventory.addCheckout(ctx, r.snapshot.git, "")
}

// keepFiles puts what no commit holds in the kept folder. It can be notes, data or keys,
// which have no place on a branch.
func (r *removal) keepFiles(context.Context) error {
	keptDir := unusedName(filepath.Join(r.manager.Kept, filepath.Base(r.tree.Path)), func(dir string) bool {
		return exists(dir) || exists(dir+gitFilesSuffix)
	})
	r.outcome.keptDir = keptDir

	for _, file := range r.contents.filesToKeep {
		name := strings.TrimPrefix(file, r.gitDir+"/")
		if err := copyFile(file, filepath.Join(keptDir+gitFilesSuffix, name)); err != nil {
			return err
		}
		r.outcome.copied = append(r.outcome.copied, name)
	}
	for _, name := range r.inventory.unique {
		if err := moveFile(filepath.Join(r.tree.Path, name), filepath.Join(keptDir, name)); err != nil {
			return err
		}
		r.outcome.moved = append(r.outcome.moved, name)
	}
	return errors.Join(
		durable.SyncBelow(keptDir+gitFilesSuffix, r.outcome.copied...),
		durable.SyncBelow(keptDir, r.outcome.moved...),
	)
}

// deleteWorktree deletes the files, the git folder and, if it has no work or all has landed, the branch.
//
// It takes the lock before it relies on other branches. Otherwise two removals could each
// delete a branch because the other one has its commits.
func (r *removal) deleteWorktree(ctx context.Context) error {
	if r.commonDir == "" {
		return nil
	}
	r.manager.Lock.Lock()
	defer r.manager.Lock.Unlock()

	tip := r.repoGit.BranchTip(ctx, r.tree.Branch)
	deleteBranch := tip != "" && (r.isRollback || tip == r.tree.Base)
	if tip != "" && !deleteBranch && r.opts.LandedOn != nil {
		r.outcome.landedOn = r.opts.LandedOn(ctx, tip)
		deleteBranch = r.outcome.landedOn != ""
	}
	if err := r.keepUnreachable(ctx, deleteBranch); err != nil {
		return err
	}

	if r.onDisk {
		if err := r.moveToTrash(); err != nil {
			return err
		}
	}
	if r.gitDir != "" {
		r.deleteGitDir()
	}
	if deleteBranch {
		// This fails, and the branch stays, if it is checked out elsewhere.
		_, _ = r.repoGit.Run(ctx, "branch", "--quiet", "-D", "--", r.tree.Branch)
	}
	return nil
}

// moveToTrash takes the worktree's files away in one step. If a crash left half of them, the
// next removal would commit the deletion of the others.
func (r *removal) moveToTrash() error {
	if err := r.inventory.checkUnchanged(); err != nil {
		return err
	}
	if err := workspace.RemoveAll(r.trashPath()); err != nil {
		return err
	}
	if err := os.Rename(r.tree.Path, r.trashPath()); err != nil {
		return err
	}
	r.outcome.caches = r.inventory.caches
	r.outcome.partialCaches = r.inventory.partialCaches
	return nil
}

func (r *removal) trashPath() string { return r.tree.Path + ".removed" }

// deleteGitDir removes the file "gitdir" first. Without it, git treats whatever a crash
// leaves of the folder as garbage.
func (r *removal) deleteGitDir() {
	unlinkErr := os.Remove(filepath.Join(r.gitDir, "gitdir"))
	if err := workspace.RemoveAll(r.gitDir); err != nil || unlinkErr != nil {
		r.outcome.undeleted = r.gitDir
	}
}

// recordBranches notes in the outcome which branches are left, and where else the agent's work is.
func (r *removal) recordBranches(ctx context.Context) {
	o := &r.outcome
	o.tip = r.repoGit.BranchTip(ctx, r.tree.Branch)
	savedElsewhere := o.Branch != "" && o.Branch != r.tree.Branch
	switch {
	case savedElsewhere:
	case o.tip == "":
		o.Branch = ""
		o.Commit = ""
	default:
		o.Branch = r.tree.Branch
	}

	if o.missing && r.gitDir == "" {
		o.movedTo, _ = r.repoGit.CheckoutOf(ctx, r.tree.Branch) // On failure, the outcome does not mention it.
	}

	// This fails if there is no stash. A subject starts with "On BRANCH: " or "WIP on BRANCH: ".
	stashes, _ := r.repoGit.Lines(ctx, "log", "--walk-reflogs", "--format=%gs", "refs/stash", "--")
	o.stashed = slices.ContainsFunc(stashes, func(subject string) bool {
		return strings.Contains(subject, "n "+r.tree.Branch+": ")
	})
}
