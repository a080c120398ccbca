package landing

// This file turns the names in a request into the work to land, in order.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/proto/errcode"
)

// A step is one piece of work in a plan.
type step struct {
	record

	// commit is its work as it stands, and began the target that the work began with.
	commit string
	began  string
	// reportOn is the task to mark as queued, if any.
	reportOn string
	// entry is set from the start if the step leaves the queue as it is.
	entry *entry
}

// A planner collects the steps of one request. It queues nothing.
type planner struct {
	*Service

	env proc.Env
	// onto is the target that the request names, if it does.
	onto  string
	force bool

	steps []*step
	// leadsTo has, for each chain that has been looked at, the entries that its dependents wait for.
	leadsTo map[string][]string
	// checked has the lanes that work can land in.
	checked map[lane]bool
}

func (s *Service) newPlanner(env proc.Env, onto string, force bool) *planner {
	return &planner{
		Service: s,
		env:     env,
		onto:    onto,
		force:   force,
		leadsTo: map[string][]string{},
		checked: map[lane]bool{},
	}
}

// addName adds the work of an agent of the fleet, else of a task, else of any other agent.
func (p *planner) addName(ctx context.Context, name string) error {
	member, memberErr := p.opts.Members.ByName(name)
	if memberErr == nil {
		return p.addMember(ctx, member)
	}

	c, taskErr := p.chainOf(ctx, name)
	if taskErr == nil {
		_, err := p.addNamedChain(ctx, c)
		return err
	}
	if code := errcode.Of(taskErr); code != errcode.NotFound && code != errcode.Invalid {
		return taskErr
	}

	found, err := p.addFormerAgent(ctx, name)
	if err != nil || found {
		return err
	}
	if strings.Trim(name, "0123456789abcdef-") == "" {
		return taskErr
	}
	return errcode.NotFound.Errorf("nothing to land by the name %.80q, which is no task's id: %w", name, memberErr)
}

// addNamedChain adds work that was asked for, and so gets an answer even if there is nothing to do.
// It returns the ids of the entries that later work waits for.
func (p *planner) addNamedChain(ctx context.Context, c chain) ([]string, error) {
	task := c.first()
	if task.GetStatus() != "completed" {
		return nil, errcode.Refused.Errorf("task %s is %s, and only a completed task lands",
			short(task.GetId()), task.GetStatus())
	}
	if !c.changesCode() {
		p.answer(recordOf(c), status{state: stateNoChange, reason: "it completed with no commit of its own to land"})
		return nil, nil
	}

	repository, err := p.locate(ctx, c.carrier())
	if err != nil {
		return nil, err
	}
	at := lane{repository, p.targetOf(ctx, c.first().GetId(), repository, c.carrier().GetWork())}
	landed, err := p.landedAs(ctx, c, at)
	if err != nil {
		return nil, err
	}
	if landed == "" {
		return p.addChain(ctx, c, at)
	}
	r := recordOf(c)
	r.Onto = at.branch
	p.answer(r, status{state: stateLanded, landed: landed, reason: "it had landed already"})
	return nil, nil
}

// answer adds a step that has its outcome at once.
func (p *planner) answer(r record, outcome status) {
	if r.ID == "" || !slices.ContainsFunc(p.steps, func(st *step) bool { return st.ID == r.ID }) {
		p.steps = append(p.steps, &step{record: r, entry: &entry{record: r, status: outcome, reported: outcome}})
	}
}

// addChain adds work that has not landed, after all that it builds on.
func (p *planner) addChain(ctx context.Context, c chain, at lane) ([]string, error) {
	id := c.first().GetId()
	if ids, seen := p.leadsTo[id]; seen {
		return ids, nil
	}
	p.leadsTo[id] = nil // Should the tasks form a circle, this ends it.

	after, err := p.addPrerequisites(ctx, c.prerequisites(), at)
	if err != nil {
		return nil, err
	}
	if !c.changesCode() {
		p.leadsTo[id] = after
		return after, nil
	}

	work := c.carrier().GetWork()
	st := &step{record: recordOf(c), commit: work.GetCommit(), began: work.GetTarget()}
	if !c.beingMended() {
		st.reportOn = c.carrier().GetId()
	}
	p.add(st, at, after)
	p.leadsTo[id] = []string{id}
	return p.leadsTo[id], nil
}

func (p *planner) add(st *step, at lane, after []string) {
	st.Repository = at.repository
	st.Onto = at.branch
	st.After = slices.Compact(slices.Sorted(slices.Values(after)))
	st.Force = p.force
	p.steps = append(p.steps, st)
}

// addPrerequisites adds those of some tasks that have not landed, and returns the ids of their entries.
func (p *planner) addPrerequisites(ctx context.Context, ids []string, at lane) ([]string, error) {
	var after []string
	for _, id := range ids {
		entries, err := p.addPrerequisite(ctx, id, at)
		if err != nil {
			return nil, err
		}
		after = append(after, entries...)
	}
	return after, nil
}

func (p *planner) addPrerequisite(ctx context.Context, id string, at lane) ([]string, error) {
	if ids, seen := p.leadsTo[id]; seen {
		return ids, nil
	}
	c, err := p.chainOf(ctx, id)
	switch {
	case errcode.Of(err) == errcode.NotFound:
		return nil, nil // A task is not pruned while it has work to land.
	case err != nil:
		return nil, err
	case c.first().GetStatus() != "completed":
		return nil, errcode.Refused.Errorf("the work builds on task %s, which is %s; it lands once that has completed",
			short(id), c.first().GetStatus())
	case !c.changesCode():
		return p.addChain(ctx, c, at)
	}

	repository, err := p.locate(ctx, c.carrier())
	if err != nil && c.carrier().GetLanded() != "" {
		return nil, nil // It has landed where it is, and only git can bring it here.
	}
	if err != nil {
		return nil, fmt.Errorf("the work builds on another: %w", err)
	}
	if repository != at.repository {
		at = lane{repository, settings.TargetOf(ctx, p.opts.Trust, repository, c.carrier().GetWork().GetTarget())}
	}
	landed, err := p.landedAs(ctx, c, at)
	if err != nil || landed != "" {
		return nil, err
	}
	return p.addChain(ctx, c, at)
}

func recordOf(c chain) record {
	return record{
		ID:       c.first().GetId(),
		Title:    c.first().GetTitle(),
		Author:   c.carrier().GetAssignedAgent(),
		AuthorID: c.carrier().GetParties().GetHolderId(),
	}
}
