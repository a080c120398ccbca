package local

// This file tells whether an agent's work is all on its target. It asks git as well as the bus, since
// a person can merge, squash or rebase work by hand, and can move a target back.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// agentCode is how an agent's tasks stand to its target.
type agentCode struct {
	repo change.Repo
	// target has no tip if the agent has no target, or git cannot read it. Nothing counts as landed then.
	target change.Target
	base   string // the commit that its worktree was made from

	open     []*coordv1.Task // those that it holds, or that wait for it
	unlanded []*coordv1.Task // the completed ones whose work is not on the target, or is queued for it; oldest first
	landed   []string        // the commits of the other completed ones
}

// readCode fails only if the bus does not answer.
func (b *backend) readCode(ctx context.Context, a *agent) (*agentCode, error) {
	r := a.record()
	code := &agentCode{base: r.Tree.Base}
	if r.ID == "" {
		return code, nil
	}
	repository := r.Tree.Repository
	if workspace.GitDirOf(r.Tree.Path) != "" { // The repository may have moved.
		repository = workspace.RepositoryOf(r.Tree.Path)
	}
	if repo, err := change.Open(ctx, b.neutralEnv(), repository); err == nil {
		code.repo = repo
		code.target, _ = repo.Target(ctx, settings.TargetOf(ctx, b.opts.Trust, repository, r.Tree.Target))
	}

	tasks, err := a.listTasks(ctx)
	for _, task := range slices.Backward(tasks) {
		work := task.GetWork()
		switch {
		case task.GetCompletedAt() == 0:
			code.open = append(code.open, task)
		case task.GetStatus() != "completed" || work.GetCommit() == work.GetBase():
		case code.hasLanded(ctx, task):
			code.landed = append(code.landed, work.GetCommit())
		default:
			code.unlanded = append(code.unlanded, task)
		}
	}
	return code, err
}

// hasLanded reports whether the target has the work of a completed task.
func (c *agentCode) hasLanded(ctx context.Context, task *coordv1.Task) bool {
	state := task.GetLanding().GetState()
	switch {
	case c.target.Tip == "":
		return false
	case task.GetLanded() != "" && c.repo.Git.IsAncestor(ctx, task.GetLanded(), c.target.Tip):
		return true
	case state != "" && state != "sent_back": // It is in the queue.
		return false
	case c.repo.Git.IsAncestor(ctx, task.GetWork().GetCommit(), c.target.Tip):
		return true
	}
	merge, err := c.repo.Apply(ctx, c.target.Tip, task.GetWork().GetBase(), task.GetWork().GetCommit())
	return err == nil && merge.Clean && merge.Tree == c.treeOf(ctx, c.target.Tip)
}

// landedOn returns the target if a merge of commit would add nothing to it, and otherwise "".
func (c *agentCode) landedOn(ctx context.Context, commit string) string {
	if c.target.Tip == "" || len(c.unlanded) > 0 {
		return ""
	}
	view, err := c.repo.View(ctx, c.target, c.landed...)
	switch {
	case err != nil:
		return ""
	case c.repo.Git.IsAncestor(ctx, commit, view):
		return c.target.Branch
	case len(c.landed) == 0 && c.treeOf(ctx, commit) == c.treeOf(ctx, c.base):
		return "" // Commits that change nothing in the end have not landed, and may still be worth having.
	}
	merge, err := c.repo.Git.MergeTree(ctx, view, commit)
	if err != nil || !merge.Clean || merge.Tree != c.treeOf(ctx, view) {
		return ""
	}
	return c.target.Branch
}

// treeOf returns "" if git fails.
func (c *agentCode) treeOf(ctx context.Context, commit string) string {
	tree, _ := c.repo.Git.Run(ctx, "rev-parse", "--verify", "--quiet", commit+"^{tree}")
	return tree
}

// reasonToKeep returns why an agent is not done with, or "" if it is.
func (b *backend) reasonToKeep(ctx context.Context, a *agent) (string, error) {
	switch status := a.describeWithRoster(ctx).GetStatus(); status {
	case fleet.Busy, fleet.Canceling, fleet.Canceled:
		return "it is " + status, nil
	}
	code, err := b.readCode(ctx, a)
	switch {
	case err != nil:
		return "", err
	case len(code.open) > 0:
		return fmt.Sprintf("it has tasks that have not ended (%s)", shortIDs(code.open)), nil
	case len(code.unlanded) > 0:
		return fmt.Sprintf("some of its work has not landed; see `coord land %s`", shortIDs(code.unlanded)), nil
	}

	// The work of a task that failed or was canceled is not among the rest, but is in a commit.
	r := a.record()
	left, err := b.work.Unlanded(ctx, r.member(), b.neutralEnv())
	if err != nil {
		return "", err
	}
	head := code.repo.Git.At(workspace.GitDirOf(r.Tree.Path), r.Tree.Path).ResolveCommit(ctx, "HEAD")
	if left.Rest != nil || (head != r.Tree.Base && code.landedOn(ctx, head) == "") {
		return fmt.Sprintf("its worktree has changes that have not landed; see `coord fleet diff %s`", r.Name), nil
	}
	return "", nil
}

// shortIDs returns the ids of tasks as the arguments of a command.
func shortIDs(tasks []*coordv1.Task) string {
	var ids []string
	for _, task := range tasks {
		ids = append(ids, fmt.Sprintf("%.8s", task.GetId()))
	}
	return strings.Join(ids, " ")
}
