package landing

// This file plans the landing of all that an agent has.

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
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// addMember adds an agent's completed tasks, and then whatever else its worktree has.
func (p *planner) addMember(ctx context.Context, member fleet.Member) error {
	unlanded, err := p.opts.Worktrees.Unlanded(ctx, member, p.env)
	if err != nil {
		return err
	}
	after, err := p.addTasks(ctx, unlanded.Tasks)
	if err != nil {
		return err
	}

	r := record{Title: restTitle(member.Name), Author: member.Name, AuthorID: member.ID, Rest: &coordv1.Work{}}
	if len(unlanded.Open) > 0 {
		reason := fmt.Sprintf("%s is working on task %s, which lands once it has completed", member.Name, short(unlanded.Open[0]))
		p.answer(r, status{state: stateRefused, reason: reason})
		return nil
	}
	var rest *coordv1.Work
	if unlanded.Rest != nil {
		rest, err = p.opts.Worktrees.SaveRest(ctx, member, p.env)
		if err != nil {
			return err
		}
	}
	if rest == nil {
		p.answerIfEmpty(r, unlanded.Tasks)
		return nil
	}
	r.Rest = rest
	return p.addRest(ctx, r, member.Repository, after)
}

func restTitle(agent string) string { return "Land the work of " + agent }

// answerIfEmpty says so if an agent that has nothing outside its tasks has no tasks to land either.
func (p *planner) answerIfEmpty(r record, tasks []*coordv1.Task) {
	if len(tasks) == 0 {
		p.answer(r, status{state: stateNoChange, reason: r.Author + " has nothing that has not landed"})
	}
}

// addTasks adds completed tasks, and returns the ids of their entries.
func (p *planner) addTasks(ctx context.Context, tasks []*coordv1.Task) ([]string, error) {
	var all []string
	for _, task := range tasks {
		c, err := p.chainOf(ctx, task.GetId())
		if err != nil {
			return nil, err
		}
		ids, err := p.addNamedChain(ctx, c)
		if err != nil {
			return nil, err
		}
		all = append(all, ids...)
	}
	return all, nil
}

// addRest adds work that belongs to no task.
func (p *planner) addRest(ctx context.Context, r record, repository string, after []string) error {
	r.ID = r.Rest.GetCommit()
	if _, seen := p.leadsTo[r.ID]; seen {
		return nil
	}
	p.leadsTo[r.ID] = nil

	at := lane{repository, p.targetOf(ctx, r.ID, repository, r.Rest)}
	if err := p.checkLane(ctx, at); err != nil {
		return err
	}
	builtOn, err := p.addPrerequisites(ctx, r.Rest.GetBuildsOn(), at)
	if err != nil {
		return err
	}
	p.add(&step{record: r, commit: r.ID, began: r.Rest.GetTarget()}, at, slices.Concat(after, builtOn))
	return nil
}

// addFormerAgent adds the tasks of an agent that is not in the fleet, and the branch that it left
// if it was deleted. It reports whether there is either.
func (p *planner) addFormerAgent(ctx context.Context, name string) (bool, error) {
	tasks, err := p.unlandedTasks(ctx)
	if err != nil {
		return false, err
	}
	tasks = slices.DeleteFunc(tasks, func(task *coordv1.Task) bool {
		return names.Fold(task.GetAssignedAgent()) != names.Fold(name)
	})
	after, err := p.addTasks(ctx, tasks)
	if err != nil {
		return false, err
	}

	repository, branch := p.branchLeftBy(ctx, name, tasks)
	if repository == "" {
		return len(tasks) > 0, nil
	}
	r := record{Title: restTitle(name), Author: name, Rest: &coordv1.Work{}}
	rest, err := p.restOfBranch(ctx, repository, branch, tasks)
	if err != nil {
		return false, err
	}
	if rest == nil {
		p.answerIfEmpty(r, tasks)
		return true, nil
	}
	r.Rest = rest
	return true, p.addRest(ctx, r, repository, after)
}

// branchLeftBy returns the branch of a deleted agent, and its repository, which is empty if there is none.
func (p *planner) branchLeftBy(ctx context.Context, name string, tasks []*coordv1.Task) (string, change.Target) {
	name = strings.ToLower(name)
	candidates := []string{"fleet/" + name, "fleet-" + name}
	if len(tasks) > 0 {
		// If the name had been used before, its branch ends with a number.
		used := tasks[len(tasks)-1].GetWork().GetBranch()
		if !strings.HasPrefix(used, candidates[0]) && !strings.HasPrefix(used, candidates[1]) {
			return "", change.Target{}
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
				return repository, branch
			}
		}
	}
	return "", change.Target{}
}

// restOfBranch returns what a branch has beyond its target and some tasks, or nil.
func (p *planner) restOfBranch(
	ctx context.Context, repository string, branch change.Target, tasks []*coordv1.Task,
) (*coordv1.Work, error) {
	var began string
	var known []string
	for _, task := range tasks {
		began = task.GetWork().GetTarget()
		known = append(known, task.GetWork().GetCommit())
	}
	onto := cmp.Or(p.onto, settings.TargetOf(ctx, p.opts.Trust, repository, began))
	repo, target, err := p.target(ctx, lane{repository, onto})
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
	keep := git.RefUpdate{Name: "refs/coord/branches/" + branch.Branch, ID: rest.GetCommit()}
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

// unlandedTasks returns the completed tasks whose work has not landed, oldest first.
func (s *Service) unlandedTasks(ctx context.Context) ([]*coordv1.Task, error) {
	var tasks []*coordv1.Task
	req := &coordv1.ListTasksRequest{Unlanded: true, Limit: 1000}
	for {
		resp, err := s.tasks.ListTasks(ctx, req)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, resp.GetTasks()...)
		req.Page = resp.GetNextPage()
		if req.GetPage() == "" {
			break
		}
	}
	slices.Reverse(tasks)
	slices.SortStableFunc(tasks, func(a, b *coordv1.Task) int {
		return cmp.Compare(a.GetCompletedAt(), b.GetCompletedAt())
	})
	return tasks, nil
}
