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
	if err := b.refuseIfChanging(name, fleet.CheckIdle); err != nil {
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
	if err := b.assignTask(ctx, a, req.GetDescription(), req.GetDependsOn()); err != nil {
		return nil, "", err
	}
	a.wakeWorker()

	view := a.describeWithRoster(ctx)
	return view, a.record().Turn.TaskID, nil
}

// assignTask sends the agent a task in the caller's name, and queues it for the worker.
func (b *backend) assignTask(ctx context.Context, a *agent, description string, dependsOn []string) error {
	target, err := a.rosterName(ctx)
	if err != nil {
		return err
	}
	// A task that is sent must also be queued, even if the caller has left.
	resp, err := b.tasks.SendTask(context.WithoutCancel(ctx), &coordv1.SendTaskRequest{
		Caller:      b.caller,
		Target:      target,
		Description: description,
		DependsOn:   dependsOn,
		Unannounced: true,
	})
	if err != nil {
		return err
	}

	task := resp.GetTask()
	return a.update(ctx, func(r *record) {
		r.LastTask = task.GetTitle()
		r.Turn = turn{TaskID: task.GetId()}
		r.Turn.begin(stepQueued)
		if r.SpecID == "" {
			r.SpecID = task.GetId()
			r.SpecAt = task.GetCreatedAt()
		}
	})
}

// Cancel implements [fleet.Backend]. It only marks the turn, and the worker interrupts the editor.
func (b *backend) Cancel(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	if err := b.refuseIfChanging(name, fleet.NotBusyError); err != nil {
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
	alreadyEnded := false
	err = a.update(ctx, func(r *record) {
		switch {
		case r.Turn.Step == stepEnded:
			alreadyEnded = true
		case r.Turn.Step == stepQueued && !isInTurn(entry):
			r.Turn.begin(stepInterrupted) // Nothing was typed, so there is nothing to interrupt.
		default:
			r.Turn.begin(stepCanceling)
		}
	})
	if alreadyEnded {
		view.Status = fleet.Idle
		return nil, fleet.NotBusyError(view)
	}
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
