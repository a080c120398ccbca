package local

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Start implements [fleet.Backend].
func (b *backend) Start(ctx context.Context, req *coordv1.StartFleetTaskRequest) (*coordv1.FleetAgent, string, error) {
	name := req.GetName()
	if err := b.refuseIfChanging(ctx, name, fleet.CheckIdle); err != nil {
		return nil, "", err
	}
	a, unlock, err := b.findAndLock(ctx, name)
	if err != nil {
		return nil, "", err
	}
	defer unlock()

	if err := fleet.CheckIdle(a.describeWithRoster(ctx)); err != nil {
		return nil, "", err
	}
	task, err := b.sendTask(ctx, a, req.GetDescription(), req.GetDependsOn())
	if err != nil {
		return nil, "", err
	}
	a.wakeWorker()
	return a.describeWithObstacle(ctx), task.GetId(), nil
}

// assignTask gives a new agent its spec.
func (b *backend) assignTask(ctx context.Context, a *agent, spec string, dependsOn []string) error {
	task, err := b.sendTask(ctx, a, spec, dependsOn)
	if err != nil {
		return err
	}
	return a.update(ctx, func(r *record) {
		r.SpecID = task.GetId()
		r.SpecAt = task.GetCreatedAt()
	})
}

// sendTask sends an idle agent a task in the caller's name. The worker would find it on the bus, but
// one that is ready is queued here, so that the agent is busy when the call returns.
func (b *backend) sendTask(ctx context.Context, a *agent, description string, dependsOn []string) (*coordv1.Task, error) {
	target, err := a.rosterName(ctx)
	if err != nil {
		return nil, err
	}
	// A task that is sent must also be recorded, even if the caller has left.
	resp, err := b.tasks.SendTask(context.WithoutCancel(ctx), &coordv1.SendTaskRequest{
		Caller:      b.caller,
		Target:      target,
		Description: description,
		DependsOn:   dependsOn,
		Unannounced: true,
	})
	if err != nil {
		return nil, err
	}

	task := resp.GetTask()
	if task.GetStatus() != "pending" {
		return task, a.update(ctx, func(r *record) { r.LastTask = task.GetTitle() })
	}
	return task, a.queueTask(ctx, task)
}

// Cancel implements [fleet.Backend]. It only marks the turn, and the worker interrupts the editor.
func (b *backend) Cancel(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	if err := b.refuseIfChanging(ctx, name, fleet.NotBusyError); err != nil {
		return nil, err
	}
	a, unlock, err := b.findAndLock(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()

	entry, _ := a.rosterEntry(ctx) // An agent can be interrupted even if the hub cannot be reached.
	view := a.describe(entry)
	// A command without hooks shows as idle soon after its task was typed, but may be working on it.
	mayBeWorking := view.GetStatus() == fleet.Idle && a.record().Turn.Step == stepTyped
	switch {
	case view.GetStatus() == fleet.Canceling:
		return view, nil
	case view.GetStatus() != fleet.Busy && !mayBeWorking:
		return nil, fleet.NotBusyError(view)
	}

	defer a.wakeWorker()
	err = a.update(ctx, func(r *record) {
		betweenTurns := r.Turn.Step == stepQueued || r.Turn.Step == stepEnded || r.Turn.Step == stepChecking
		if betweenTurns && !isInTurn(entry) {
			r.Turn.begin(stepInterrupted) // The editor is idle, so there is nothing to interrupt.
		} else {
			r.Turn.begin(stepCanceling)
		}
	})
	return view, err
}

// getTask returns nil for a task that has been pruned.
func (f *Fleet) getTask(ctx context.Context, id string) (*coordv1.Task, error) {
	resp, err := f.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: id})
	if errcode.Of(err) == errcode.NotFound {
		return nil, nil
	}
	return resp.GetTask(), err
}
