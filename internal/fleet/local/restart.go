package local

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A rememberedCommand is a command that a caller gave. It can hold secrets, so it is never stored,
// and the next daemon does not have it.
type rememberedCommand struct {
	argv []string
	// wasStopped says that the command did not end by itself.
	wasStopped bool
}

// Restart implements [fleet.LocalBackend].
func (b *backend) Restart(ctx context.Context, name string, custom []string) (*coordv1.FleetAgent, error) {
	a, unlock, err := b.findAndLock(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()

	p, err := b.planRestart(ctx, a, custom)
	if err != nil {
		return nil, err
	}
	if err := b.reserve(a, p.config.MaxAgents); err != nil {
		return nil, err
	}
	defer a.wakeWorker()

	// The stage that reserve has set ends whether or not the launch works.
	launchErr := b.relaunch(ctx, a, &p)
	updateErr := a.update(ctx, func(r *record) { r.Stage = stageNone })
	if launchErr != nil {
		return nil, launchErr
	}
	view := a.describe(nil)
	view.Warnings = p.warnings
	return view, updateErr
}

// planRestart checks that an agent can be restarted, and finds its command.
func (b *backend) planRestart(ctx context.Context, a *agent, custom []string) (plan, error) {
	r := a.record()
	if len(custom) == 0 && a.command.wasStopped {
		custom = a.command.argv
	}
	switch status := a.describeWithRoster(ctx).GetStatus(); {
	case status != fleet.Stopped && status != fleet.Failed:
		return plan{}, errcode.Refused.Errorf(
			"agent %q is %s, and only a stopped or failed one can be restarted", r.Name, status)
	case r.CustomCommand && len(custom) == 0:
		return plan{}, errcode.Invalid.Errorf(
			"agent %q was created with a command, which is not stored; give it again after --", r.Name)
	case workspace.GitDirOf(r.Tree.Path) == "":
		return plan{}, errcode.Refused.Errorf("agent %q has no worktree at %s; "+
			"run `git worktree repair` if its repository has moved, or else delete it", r.Name, r.Tree.Path)
	}

	p, err := b.makePlan(ctx, workspace.RepositoryOf(r.Tree.Path), r.Role, custom)
	if err != nil || p.isCustom { // The set-up does not run again, so a custom command needs no trust.
		return p, err
	}
	return p, b.checkTrust(ctx, p.role, r.Tree.Path)
}

// relaunch clears away what is left of the last launch, and starts the plan's command.
func (b *backend) relaunch(ctx context.Context, a *agent, p *plan) error {
	if err := a.stopProcesses(ctx); err != nil {
		return err
	}
	if err := b.register(ctx, a); err != nil {
		return err
	}
	if err := b.reservePorts(ctx, a, p); err != nil {
		return err
	}
	return b.launch(ctx, a, p)
}
