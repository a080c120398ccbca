package local

import (
	"context"
	"fmt"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Stop implements [fleet.LocalBackend]. To stop an agent twice is no error.
func (b *backend) Stop(ctx context.Context, name string) (*coordv1.StopFleetAgentResponse, error) {
	a, unlock, err := b.findAndLockProvisioned(ctx, name, "stopped")
	if err != nil {
		return nil, err
	}
	defer unlock()
	// One that was cut off still holds its tasks, and this is how to free them.
	if process := supervisor.ReadState(a.supervisorDir); !process.Live() && !a.wasCutOff(a.record(), process) {
		view := a.describe(nil)
		message := fmt.Sprintf("%s is not running: it is %s.", view.GetName(), view.GetStatus())
		return &coordv1.StopFleetAgentResponse{Agent: view, Message: message}, nil
	}

	ctx = context.WithoutCancel(ctx) // The caller may be the agent that is about to end.
	defer a.wakeWorker()
	r := a.record()
	if err := a.suspendTurn(ctx); err != nil {
		return nil, err
	}
	if err := a.stopProcesses(ctx); err != nil {
		return nil, err
	}

	a.command.wasStopped = true
	message := fmt.Sprintf("Stopped %s, and kept its worktree and its own tasks for `coord fleet restart %[1]s`. "+
		"A task from the pool goes to the next free agent.", r.Name)
	return &coordv1.StopFleetAgentResponse{Agent: a.describe(nil), Message: message}, nil
}

// findAndLockProvisioned is [backend.findAndLock] for a change that needs an agent with all of its parts.
// Change completes the sentence "it cannot be".
func (b *backend) findAndLockProvisioned(ctx context.Context, name, change string) (_ *agent, unlock func(), _ error) {
	refuse := func(view *coordv1.FleetAgent) error {
		wayOut := "wait until that is over"
		if view.GetStatus() == fleet.Canceled {
			wayOut = "delete it"
		}
		return errcode.Refused.Errorf("agent %q is %s, so it cannot be %s; %s", view.GetName(), view.GetStatus(), change, wayOut)
	}
	if err := b.refuseIfChanging(ctx, name, refuse); err != nil {
		return nil, nil, err
	}
	a, unlock, err := b.findAndLock(ctx, name)
	if err == nil && a.record().Stage != stageNone {
		unlock()
		return nil, nil, refuse(a.describe(nil))
	}
	return a, unlock, err
}
