package landing

// This file plans the landing of all that an agent of the fleet has.

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// addMember adds an agent's completed tasks, and then whatever else its worktree has.
func (p *planner) addMember(ctx context.Context, member fleet.Member) error {
	if p.onto != "" {
		if err := p.checkTarget(ctx, change.Branch{Repository: member.Repository, Name: p.onto}); err != nil {
			return err
		}
	}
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
		p.answer(r, stillWorking(member.Name, unlanded.Open[0]))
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

func stillWorking(agent, taskID string) status {
	reason := fmt.Sprintf("%s is working on task %s, which can land once it has completed", agent, short(taskID))
	return status{state: stateRefused, reason: reason}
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

	at := change.Branch{Repository: repository, Name: p.targetOf(ctx, r.ID, repository, r.Rest)}
	if err := p.checkTarget(ctx, at); err != nil {
		return err
	}
	builtOn, err := p.addPrerequisites(ctx, r.Rest.GetBuildsOn(), at)
	if err != nil {
		return err
	}
	p.add(&planItem{record: r, commit: r.ID, began: r.Rest.GetTarget()}, at, slices.Concat(after, builtOn))
	return nil
}
