package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Create implements [fleet.Backend]. If a step fails, it rolls back the earlier ones.
func (b *backend) Create(ctx context.Context, req *coordv1.CreateFleetAgentRequest) (*coordv1.FleetAgent, error) {
	p, err := b.makePlan(ctx, req.GetProject(), req.GetRole(), req.GetCommand())
	if err != nil {
		return nil, err
	}
	if err := b.checkPlanTrust(ctx, p, p.checkout); err != nil {
		return nil, err
	}

	b.warnOfFallback(ctx, &p)

	a := b.newAgent(newRecord(req, p))
	ctx, a.cancelCreate = context.WithCancelCause(ctx)
	defer a.cancelCreate(nil)
	unlock, err := a.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := b.reserve(a, stageCreating, p.config.MaxAgents); err != nil {
		return nil, err
	}

	if err := b.provision(ctx, a, &p, req); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, b.rollback(context.WithoutCancel(ctx), a, err)
	}
	a.wakeWorker()

	view := a.describeWithObstacle(ctx)
	view.Spec = req.GetSpec()
	view.Warnings = p.warnings
	return view, nil
}

func newRecord(req *coordv1.CreateFleetAgentRequest, p plan) record {
	r := record{
		Name:          req.GetName(),
		Role:          p.role.Name,
		Project:       projectOf(p.checkout),
		Prompt:        p.role.Prompt,
		CreatedAt:     time.Now().UnixMilli(),
		Stage:         stageCreating,
		CustomCommand: p.isCustom,
		StallAfter:    p.config.StallAfter,
	}
	// With a custom command, the role can be a label that the config does not have.
	if req.GetRole() != "" && names.Fold(req.GetRole()) != names.Fold(r.Role) {
		r.Role = req.GetRole()
	}
	r.takeTools(p.config)
	return r
}

// reserve takes the agent's name and one of the places under the cap, and puts it in a stage.
func (f *Fleet) reserve(a *agent, launching stage, maxAgents int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := agentKey(a.record().Name)
	if other := f.agents[key]; other != nil && other != a {
		return fleet.NameTakenError(other.record().Name)
	}

	running := 0
	for _, other := range f.agents {
		if other != a && other.countsTowardCap() {
			running++
		}
	}
	if running >= maxAgents {
		return errcode.Refused.Errorf(
			"%d agents are running, which is the cap; delete one, or raise max_agents under [fleet] in %s", running, settings.FileName)
	}

	f.agents[key] = a
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rec.Stage = launching
	return nil
}

func (a *agent) countsTowardCap() bool {
	return a.record().Stage.isLaunching() || supervisor.ReadState(a.supervisorDir).Live()
}

// provision makes each part of an agent, and records it so that a rollback finds it. The
// spec comes last, since a task cannot be unsent.
func (b *backend) provision(ctx context.Context, a *agent, p *plan, req *coordv1.CreateFleetAgentRequest) error {
	if err := b.checkNameIsFree(ctx, req.GetName()); err != nil {
		return err
	}
	if err := b.recordCreator(ctx, a); err != nil {
		return err
	}
	// Fail early for a missing program, unless there is a set-up, which may install it.
	if _, err := b.resolveCommand(p.argv); err != nil && len(p.role.Setup) == 0 {
		return err
	}

	if err := b.makeWorktree(ctx, a, p, req); err != nil {
		return err
	}
	if err := b.checkPlanTrust(ctx, *p, a.record().Tree.Path); err != nil {
		return errcode.Refused.Errorf("a script of the role %q is not committed as it was trusted, "+
			"and the agent starts from %s; commit it", p.role.Name, cmp.Or(req.GetFrom(), "the last commit"))
	}
	if err := b.runSetup(ctx, a.record(), p.role.Setup); err != nil {
		return err
	}

	if err := b.register(ctx, a); err != nil {
		return err
	}
	if err := b.launch(ctx, a, p); err != nil {
		return err
	}
	if req.GetSpec() == "" {
		return a.update(ctx, func(r *record) { r.Stage = stageNone })
	}
	if err := b.assignTask(ctx, a, req.GetSpec(), req.GetDependsOn()); err != nil {
		return err
	}
	return a.update(ctx, func(r *record) {
		r.Stage = stageNone
		// A turn that is older than the editor's run shows the agent as starting, not as busy.
		r.Turn.Since = time.UnixMilli(r.CreatedAt)
	})
}

// checkNameIsFree fails if an agent outside the fleet has the name, and is not gone.
func (b *backend) checkNameIsFree(ctx context.Context, name string) error {
	roster, err := b.rosterByID(ctx)
	for _, other := range roster {
		if names.Fold(other.GetName()) == names.Fold(name) && other.GetState() != "gone" {
			return errcode.Exists.Errorf(
				"agent %q already exists on the bus, outside this fleet; choose another name", other.GetName())
		}
	}
	return err
}

// recordCreator notes who the caller is on the bus, since only that agent's tasks and the
// person's are typed into the editor.
func (b *backend) recordCreator(ctx context.Context, a *agent) error {
	caller := proto.CloneOf(b.caller)
	if caller != nil {
		caller.Key = rand.Text() // The request's own key is for its spec.
	}
	resp, err := b.roster.GetAgent(ctx, &coordv1.GetAgentRequest{Caller: caller})
	if err != nil {
		return err
	}
	return a.update(ctx, func(r *record) { r.CreatorID = resp.GetAgent().GetId() })
}

// register puts the agent on the roster, so that it can be written to before it is ready.
func (b *backend) register(ctx context.Context, a *agent) error {
	ctx = context.WithoutCancel(ctx)
	if a.record().ID == "" {
		if err := b.registerName(ctx, a); err != nil {
			return err
		}
	}

	// To be registered by its id also tells the bus that the fleet hands this agent its tasks.
	resp, err := b.roster.Register(ctx, a.record().registration())
	if err != nil {
		return err
	}
	return a.update(ctx, func(r *record) { r.ID = resp.GetAgent().GetId() })
}

// registerName registers an agent that has no id yet, and records the id that it gets. It gives
// no role: a paused name may not pick one, and the bus would mail the agent that role's waiting tasks.
func (b *backend) registerName(ctx context.Context, a *agent) error {
	r := a.record()
	caller := &coordv1.Caller{
		Key:    rand.Text(),
		Bound:  r.Name,
		Origin: &coordv1.Origin{Host: b.caller.GetOrigin().GetHost(), Checkout: r.Tree.Path},
	}
	resp, err := b.roster.Register(ctx, &coordv1.RegisterRequest{Caller: caller})
	if err != nil {
		return err
	}
	return a.update(ctx, func(r *record) { r.ID = resp.GetAgent().GetId() })
}

// rollback takes back what a create made before it failed with cause. It returns cause, and adds
// where it has kept any files that the set-up, the command or a person wrote meanwhile.
func (b *backend) rollback(ctx context.Context, a *agent, cause error) error {
	r := a.record()
	stuck := func(err error) error {
		return fmt.Errorf("%w\nrun `coord fleet delete %s`, as it could not be undone: %s", cause, r.Name, err.Error())
	}

	stopErr := a.stopProcesses(ctx)
	unregisterErr := a.unregister(ctx)
	if stopErr != nil || unregisterErr != nil {
		updateErr := a.update(ctx, func(r *record) { r.Stage = stageAborted })
		return stuck(errors.Join(stopErr, unregisterErr, updateErr))
	}

	b.releasePorts(r)
	if leftovers := b.worktrees().Rollback(ctx, r.Tree, r.Name).Leftovers(); leftovers != "" {
		cause = fmt.Errorf("%w\n%s", cause, leftovers)
	}
	if err := a.removeFromFleet(ctx); err != nil {
		return stuck(err)
	}
	return cause
}
