package local

// This file tells whether an agent's work is all on its target. It asks git as well as the bus, since
// a person can merge, squash or rebase work by hand, and can move a target back.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// landingState is how an agent's tasks stand to its target.
type landingState struct {
	repo change.Repo
	// target has no tip if the agent has no target, or git cannot read it. Nothing counts as landed then.
	target change.Target
	base   string // the commit that its worktree was made from

	open     []*coordv1.Task // those that it holds, or that wait for it
	unlanded []*coordv1.Task // the completed ones whose work is on no target, or is queued for one; oldest first
	landed   []string        // the commits of the other completed ones
	branches []string        // where those have landed
}

// readLandingState fails only if the bus does not answer.
func (b *backend) readLandingState(ctx context.Context, a *agent) (*landingState, error) {
	r := a.record()
	code := &landingState{base: r.Tree.Base}
	if r.ID == "" {
		return code, nil
	}
	repository := r.Tree.Repository
	if workspace.GitDirOf(r.Tree.Path) != "" { // The repository may have moved.
		repository = workspace.RepositoryOf(r.Tree.Path)
	}
	repo, err := change.Open(ctx, b.neutralEnv(), repository)
	code.repo = repo
	if err == nil {
		code.target, _ = repo.Target(ctx, settings.TargetOf(ctx, b.opts.Trust, repository, r.Tree.Target))
		code.dropRecordIfUndone(ctx)
	}

	tasks, err := a.listTasks(ctx)
	if errcode.Of(err) == errcode.NotFound { // The workspace was linked to a hub, or unlinked, after its create.
		return code, nil
	}
	for _, task := range slices.Backward(tasks) {
		code.add(ctx, task)
	}
	return code, err
}

// dropRecordIfUndone stops trusting the record of landings if the target was moved back past the
// latest. That landing's commit is the record's last parent but one.
func (c *landingState) dropRecordIfUndone(ctx context.Context) {
	if c.target.Landed == "" {
		return
	}
	parents, _ := c.repo.Git.Lines(ctx, "rev-parse", c.target.Landed+"^@") // On failure, it is not trusted.
	if len(parents) == 0 || !c.repo.Git.IsAncestor(ctx, parents[max(0, len(parents)-2)], c.target.Tip) {
		c.target.Landed = ""
	}
}

func (c *landingState) add(ctx context.Context, task *coordv1.Task) {
	work := task.GetWork()
	switch {
	case task.GetCompletedAt() == 0:
		c.open = append(c.open, task)
		return
	case task.GetStatus() != "completed" || work.GetCommit() == work.GetBase():
		return
	}

	branch := c.branchWith(ctx, task)
	if branch == "" {
		c.unlanded = append(c.unlanded, task)
		return
	}
	c.landed = append(c.landed, work.GetCommit())
	if !slices.Contains(c.branches, branch) {
		c.branches = append(c.branches, branch)
	}
}

// branchWith returns the branch that the work of a completed task has landed on, or "".
func (c *landingState) branchWith(ctx context.Context, task *coordv1.Task) string {
	if c.target.Tip == "" {
		return ""
	}
	state := task.GetLanding().GetState()
	landed := task.GetLanded()
	onTarget, _ := c.repo.FindLanded(ctx, c.target, task.GetId(), landed) // If git fails, the work is kept.
	switch {
	case onTarget != "":
		return c.target.Branch
	case state != "" && state != "sent_back": // It is in the queue.
		return ""
	case c.isOnTarget(ctx, task.GetWork()):
		return c.target.Branch
	case landed != "": // The person may have named another branch.
		branches, _ := c.repo.Git.Lines(ctx, "for-each-ref", "--contains="+landed, "--format=%(refname)", "refs/heads")
		if i := slices.IndexFunc(branches, func(ref string) bool { return !worktree.IsFleetBranch(ref) }); i >= 0 {
			return strings.TrimPrefix(branches[i], "refs/heads/")
		}
	}
	return ""
}

// isOnTarget reports whether someone has merged, squashed or rebased work onto the target.
func (c *landingState) isOnTarget(ctx context.Context, work *coordv1.Work) bool {
	if c.repo.Git.IsAncestor(ctx, work.GetCommit(), c.target.Tip) {
		return true
	}
	merge, err := c.repo.Apply(ctx, c.target.Tip, work.GetBase(), work.GetCommit())
	return err == nil && merge.Clean && merge.Tree == c.treeOf(ctx, c.target.Tip)
}

// landedOn says where the work up to commit has landed. It returns "" if some of it has not.
func (c *landingState) landedOn(ctx context.Context, commit string) string {
	if c.target.Tip == "" || len(c.unlanded) > 0 || !c.addsNothing(ctx, commit) {
		return ""
	}
	return cmp.Or(strings.Join(c.branches, " and "), c.target.Branch)
}

// addsNothing reports whether a merge of commit would leave the target as it is, with the work of
// the landed tasks counted as merged.
func (c *landingState) addsNothing(ctx context.Context, commit string) bool {
	view, err := c.repo.View(ctx, c.target, c.landed...)
	switch {
	case err != nil:
		return false
	case c.repo.Git.IsAncestor(ctx, commit, view):
		return true
	case len(c.landed) == 0 && c.treeOf(ctx, commit) == c.treeOf(ctx, c.base):
		return false // Commits that change nothing in the end have not landed, and may still be worth having.
	}
	merge, err := c.repo.Git.MergeTree(ctx, view, commit)
	return err == nil && merge.Clean && merge.Tree == c.treeOf(ctx, view)
}

// treeOf returns "" if git fails.
func (c *landingState) treeOf(ctx context.Context, commit string) string {
	tree, _ := c.repo.Git.Run(ctx, "rev-parse", "--verify", "--quiet", commit+"^{tree}")
	return tree
}

// describeLeftovers returns sentences about the work that outlasts an agent, outside its branch.
func (c *landingState) describeLeftovers(ctx context.Context, branch string) []string {
	var notes []string
	if len(c.unlanded) > 0 {
		const format = "Some of its work has not landed; `coord land %s` still lands it."
		notes = append(notes, fmt.Sprintf(format, shortIDs(c.unlanded)))
	}
	if c.target.Tip == "" {
		return notes
	}
	saved, _ := c.repo.SavedRefs(ctx, branch) // They stay, whether or not they are named.
	saved = slices.DeleteFunc(saved, func(ref string) bool { return c.addsNothing(ctx, ref) })
	if len(saved) > 0 {
		notes = append(notes, "What it wrote outside any task is kept in "+strings.Join(saved, " and ")+".")
	}
	return notes
}

// reasonToKeep returns why an agent is not done with, or "" if it is.
func (b *backend) reasonToKeep(ctx context.Context, a *agent) (string, error) {
	switch status := a.describeWithRoster(ctx).GetStatus(); status {
	case fleet.Busy, fleet.Canceling, fleet.Canceled:
		return "it is " + status, nil
	}
	code, err := b.readLandingState(ctx, a)
	switch {
	case err != nil:
		return "", err
	case len(code.open) > 0:
		return fmt.Sprintf("it has tasks that have not ended (%s)", shortIDs(code.open)), nil
	case len(code.unlanded) > 0:
		return fmt.Sprintf("some of its work has not landed (`coord land %s` lands it)", shortIDs(code.unlanded)), nil
	}

	r := a.record()
	left, err := b.work.Unlanded(ctx, r.member(), b.neutralEnv())
	if err != nil {
		return "", err
	}
	if left.Rest != nil || code.hasUnlandedCommit(ctx, r.Tree) {
		return fmt.Sprintf("it has changes that have not landed; see `coord fleet diff %s`", r.Name), nil
	}
	return "", nil
}

// hasUnlandedCommit finds what the work service leaves out, such as the work of a task that failed.
func (c *landingState) hasUnlandedCommit(ctx context.Context, tree worktree.Tree) bool {
	tips := []string{c.repo.Git.BranchTip(ctx, tree.Branch)}
	if gitDir := workspace.GitDirOf(tree.Path); gitDir != "" {
		tips = append(tips, c.repo.Git.At(gitDir, tree.Path).ResolveCommit(ctx, "HEAD"))
	}
	return slices.ContainsFunc(slices.Compact(tips), func(tip string) bool {
		return tip != "" && tip != tree.Base && c.landedOn(ctx, tip) == ""
	})
}

// shortIDs returns the ids of tasks as the arguments of a command.
func shortIDs(tasks []*coordv1.Task) string {
	var ids []string
	for _, task := range tasks {
		ids = append(ids, fmt.Sprintf("%.8s", task.GetId()))
	}
	return strings.Join(ids, " ")
}
