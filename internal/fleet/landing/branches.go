package landing

// This file plans the landing of all that an agent outside the fleet has: one that was deleted,
// or one that has joined from a worktree of its own.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// An agentBranch is the branch that an agent outside the fleet works on, or has left.
type agentBranch struct {
	change.Target

	// repository is empty if there is no such branch.
	repository string
	// agentID is empty for an agent that was deleted.
	agentID string
}

// addNonMember adds the tasks of an agent that is not in the fleet, and then whatever else is
// committed on its branch. It reports whether there is either.
func (p *planner) addNonMember(ctx context.Context, name string) (bool, error) {
	tasks, err := p.unlandedTasks(ctx)
	if err != nil {
		return false, err
	}
	tasks = slices.DeleteFunc(tasks, func(task *coordv1.Task) bool { return !isAssignedTo(task, name) })
	after, err := p.addTasks(ctx, tasks)
	if err != nil {
		return false, err
	}

	branch, err := p.branchInUseBy(ctx, name)
	if err != nil {
		return false, err
	}
	if branch.repository == "" {
		branch = p.branchLeftBy(ctx, name, tasks)
	}
	if branch.repository == "" {
		return len(tasks) > 0 || p.answerIfSpent(ctx, name), nil
	}
	return true, p.addBranch(ctx, name, branch, tasks, after)
}

func isAssignedTo(task *coordv1.Task, agent string) bool {
	return names.Fold(task.GetAssignedAgent()) == names.Fold(agent)
}

// addBranch adds what a branch has beyond an agent's completed tasks, whose entries have the ids in after.
// The work of a task that has failed, was canceled or has gone to another is left out.
func (p *planner) addBranch(
	ctx context.Context, name string, branch agentBranch, completed []*coordv1.Task, after []string,
) error {
	r := record{Title: restTitle(name), Author: name, AuthorID: branch.agentID, Rest: &coordv1.Work{}}
	all, err := fleet.AllTasks(ctx, p.tasks, &coordv1.ListTasksRequest{})
	if err != nil {
		return err
	}
	var abandoned []*coordv1.Task
	for _, task := range all {
		work := task.GetWork() // A list has only the number of its files.
		switch {
		case task.GetStatus() == "in_progress" && isAssignedTo(task, name):
			p.answer(r, stillWorking(name, task.GetId()))
			return nil
		case task.GetStatus() != "completed" && work.GetBranch() == branch.Branch && work.GetMoreFiles() > 0:
			abandoned = append(abandoned, task)
		}
	}

	rest, err := p.restOfBranch(ctx, branch, slices.Concat(abandoned, completed))
	switch {
	case err != nil:
		return err
	case rest != nil:
		r.Rest = rest
		return p.addRest(ctx, r, branch.repository, after)
	case len(abandoned) > 0 && len(completed) == 0:
		reason := fmt.Sprintf("all that is left is the work of task %s, which is %s; `coord task diff %[1]s` shows it",
			short(abandoned[0].GetId()), abandoned[0].GetStatus())
		p.answer(r, status{state: stateRefused, reason: reason})
	default:
		p.answerIfEmpty(r, completed)
	}
	return nil
}

// branchInUseBy returns the branch of the worktree from which an agent has joined. The branch of a
// main checkout is the person's, and does not count.
func (p *planner) branchInUseBy(ctx context.Context, name string) (agentBranch, error) {
	resp, err := coordv1.NewDRPCAgentServiceClient(p.opts.Authority).ListAgents(ctx, &coordv1.ListAgentsRequest{})
	isNamed := func(a *coordv1.Agent) bool { return names.Fold(a.GetName()) == names.Fold(name) }
	i := slices.IndexFunc(resp.GetAgents(), isNamed)
	if i < 0 {
		return agentBranch{}, err
	}

	agent := resp.GetAgents()[i]
	dir := agent.GetCheckout()
	isHere := agent.GetHost() == p.person.GetHost() && slices.Contains(p.opts.Workspace.Checkouts(), dir)
	isFleets := slices.ContainsFunc(p.opts.Members.All(), func(m fleet.Member) bool { return m.Path == dir })
	if !isHere || isFleets {
		return agentBranch{}, nil
	}
	repository := workspace.RepositoryOf(dir)
	if dir == settings.MainCheckout(ctx, repository) {
		return agentBranch{}, nil
	}

	repo, err := p.open(ctx, p.env, repository)
	if err != nil {
		return agentBranch{}, err
	}
	head := checkout{repo.Git.At(workspace.GitDirOf(dir), dir)}.headRef(ctx)
	target, err := repo.Target(ctx, strings.TrimPrefix(head, "refs/heads/"))
	if errcode.Of(err) == errcode.NotFound {
		return agentBranch{}, nil // It is on no branch, or has no commit.
	}
	return agentBranch{Target: target, repository: repository, agentID: agent.GetId()}, err
}

// branchLeftBy returns the branch of a deleted agent.
func (p *planner) branchLeftBy(ctx context.Context, name string, tasks []*coordv1.Task) agentBranch {
	candidates := fleetBranchesOf(name)
	if len(tasks) > 0 {
		// If the name had been used before, its branch ends with a number.
		used := tasks[len(tasks)-1].GetWork().GetBranch()
		if !strings.HasPrefix(used, candidates[0]) && !strings.HasPrefix(used, candidates[1]) {
			return agentBranch{}
		}
		candidates = []string{used}
	}
	for _, member := range p.opts.Members.All() {
		candidates = slices.DeleteFunc(candidates, func(branch string) bool { return branch == member.Branch })
	}

	repositories, _ := p.opts.Workspace.Repositories()
	for _, repository := range repositories {
		repo, _ := p.open(ctx, p.env, repository) // Without git, it has no branch.
		for _, candidate := range candidates {
			if branch, err := repo.Target(ctx, candidate); err == nil {
				return agentBranch{Target: branch, repository: repository}
			}
		}
	}
	return agentBranch{}
}

// restOfBranch returns what a branch has beyond its target and some tasks, or nil.
func (p *planner) restOfBranch(ctx context.Context, branch agentBranch, tasks []*coordv1.Task) (*coordv1.Work, error) {
	var began string
	var known []string
	for _, task := range tasks {
		began = task.GetWork().GetTarget()
		known = append(known, task.GetWork().GetCommit())
	}
	onto := cmp.Or(p.onto, settings.TargetOf(ctx, p.opts.Trust, branch.repository, began))
	repo, target, err := p.target(ctx, change.Branch{Repository: branch.repository, Name: onto})
	if err != nil {
		return nil, err
	}

	known, err = repo.Git.ResolveCommits(ctx, known) // Some can be another repository's.
	if err != nil {
		return nil, err
	}
	view, err := repo.View(ctx, target, known...)
	if err != nil {
		return nil, err
	}
	bases, err := repo.Git.Lines(ctx, "merge-base", "--all", view, branch.Tip)
	if err != nil {
		return nil, errcode.Refused.Errorf("%s and %s have no history in common here; if this clone is shallow, deepen it",
			branch.Branch, onto)
	}
	base, err := joinCommits(ctx, repo, bases)
	if err != nil {
		return nil, err
	}
	files, err := repo.Files(ctx, base, branch.Tip)
	if err != nil || len(files) == 0 {
		return nil, err
	}

	rest := &coordv1.Work{Branch: branch.Branch, Base: base, Commit: branch.Tip, Target: onto}
	if len(bases) > 1 {
		rest.Commit, err = repo.Git.CommitTree(ctx, branch.Tip+"^{tree}", "Keep a branch's work", branch.Tip, base)
		if err != nil {
			return nil, err
		}
	}
	// The branch can be deleted while its work is queued.
	keep := git.RefUpdate{Name: keptBranches + branch.Branch, ID: rest.GetCommit()}
	return rest, repo.Git.UpdateRefs(ctx, "coord: queue a branch", keep)
}

// joinCommits returns a merge of commits, as git makes one of several merge bases.
func joinCommits(ctx context.Context, repo change.Repo, commits []string) (string, error) {
	joined := commits[0]
	for _, commit := range commits[1:] {
		merge, err := repo.Git.MergeTree(ctx, joined, commit)
		if err != nil {
			return "", err
		}
		joined, err = repo.Git.CommitTree(ctx, merge.Tree, "Join merge bases", joined, commit)
		if err != nil {
			return "", err
		}
	}
	return joined, nil
}
