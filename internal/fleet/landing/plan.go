package landing

// This file turns the names in a request into the work to land, in order.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// minIDLength is the shortest start of an id that the bus takes for a task.
const minIDLength = 4

// A planItem is one piece of work in a plan.
type planItem struct {
	record

	// commit is its work as it stands, and began the target that the work began with.
	commit string
	began  string
	// reportOn is the task to mark as queued, if any.
	reportOn string
	// entry is set from the start if the step leaves the queue as it is.
	entry *entry
}

// A planner collects the items of one request. It queues nothing.
type planner struct {
	*Service

	env proc.Env
	// onto is the target that the request names, if it does.
	onto  string
	force bool

	items []*planItem
	// leadsTo has, for each chain that has been looked at, the entries that its dependents wait for.
	leadsTo map[string][]string
	// checked has the targets that work can land on.
	checked map[change.Branch]bool
}

func (s *Service) newPlanner(env proc.Env, onto string, force bool) *planner {
	return &planner{
		Service: s,
		env:     env,
		onto:    onto,
		force:   force,
		leadsTo: map[string][]string{},
		checked: map[change.Branch]bool{},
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

	found, err := p.addNonMember(ctx, name)
	if err != nil || found {
		return err
	}
	if len(name) >= minIDLength && strings.Trim(name, "0123456789abcdef-") == "" {
		return taskErr
	}
	return errcode.NotFound.Errorf("%.80q names no task, and no agent that has work here; "+
		"`coord land` lists what is ready", name)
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
	at := change.Branch{Repository: repository, Name: p.targetOf(ctx, c.first().GetId(), repository, c.carrier().GetWork())}
	landed, err := p.landedAs(ctx, c, at)
	if err != nil {
		return nil, err
	}
	if landed == "" {
		return p.addChain(ctx, c, at)
	}
	if landed != c.carrier().GetLanded() && at.Name == c.carrier().GetWork().GetTarget() {
		// The target has been rebased. If the bus does not take the new id, the next request tries again.
		_, _ = p.reportOnTask(ctx, record{}, status{state: stateLanded, landed: landed, reportOn: c.carrier().GetId()})
	}
	r := recordOf(c)
	r.Onto = at.Name
	p.answer(r, status{state: stateLanded, landed: landed, reason: "it had landed already"})
	return nil, nil
}

// answer adds an item that has its outcome at once.
func (p *planner) answer(r record, outcome status) {
	if r.ID == "" || !slices.ContainsFunc(p.items, func(item *planItem) bool { return item.ID == r.ID }) {
		p.items = append(p.items, &planItem{record: r, entry: &entry{record: r, status: outcome, reported: outcome}})
	}
}

// addChain adds work that has not landed, after all that it builds on.
func (p *planner) addChain(ctx context.Context, c chain, at change.Branch) ([]string, error) {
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
	item := &planItem{record: recordOf(c), commit: work.GetCommit(), began: work.GetTarget()}
	if !c.beingMended() {
		item.reportOn = c.carrier().GetId()
	}
	p.add(item, at, after)
	p.leadsTo[id] = []string{id}
	return p.leadsTo[id], nil
}

func (p *planner) add(item *planItem, at change.Branch, after []string) {
	item.Repository = at.Repository
	item.Onto = at.Name
	item.After = slices.Compact(slices.Sorted(slices.Values(after)))
	item.Force = p.force
	p.items = append(p.items, item)
}

// addPrerequisites adds those of some tasks that have not landed, and returns the ids of their entries.
func (p *planner) addPrerequisites(ctx context.Context, ids []string, at change.Branch) ([]string, error) {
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

func (p *planner) addPrerequisite(ctx context.Context, id string, at change.Branch) ([]string, error) {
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
		return nil, p.checkPulled(ctx, c.carrier(), at)
	}
	if err != nil {
		return nil, fmt.Errorf("the work builds on another: %w", err)
	}
	if repository != at.Repository {
		began := c.carrier().GetWork().GetTarget()
		at = change.Branch{Repository: repository, Name: settings.TargetOf(ctx, p.opts.Trust, repository, began)}
	}
	landed, err := p.landedAs(ctx, c, at)
	if err != nil || landed != "" {
		return nil, err
	}
	return p.addChain(ctx, c, at)
}

// checkPulled fails if a task that has landed on another machine has yet to reach a target here.
func (p *planner) checkPulled(ctx context.Context, task *coordv1.Task, at change.Branch) error {
	repo, target, err := p.target(ctx, at)
	if err != nil {
		return err
	}
	landed, err := repo.FindLanded(ctx, target, task.GetId(), task.GetLanded())
	if err != nil || landed != "" || p.force {
		return err
	}
	return errcode.Refused.Errorf("the work builds on task %s, which landed on the machine %s as %.12s; pull that into %s "+
		"first, or pass --force if it is in another repository",
		short(task.GetId()), task.GetWork().GetHost(), task.GetLanded(), at.Name)
}

func recordOf(c chain) record {
	return record{
		ID:       c.first().GetId(),
		Title:    c.first().GetTitle(),
		Author:   c.carrier().GetAssignedAgent(),
		AuthorID: c.carrier().GetParties().GetHolderId(),
	}
}
