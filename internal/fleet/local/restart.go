package local

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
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
func (b *backend) Restart(ctx context.Context, req *coordv1.RestartFleetAgentRequest) (*coordv1.RestartFleetAgentResponse, error) {
	a, unlock, err := b.findAndLock(ctx, req.GetName())
	if err != nil {
		return nil, err
	}
	defer unlock()

	if req.GetStale() && a.record().Stage == stageNone && supervisor.ReadState(a.supervisorDir).Live() {
		message, err := b.restartIfStale(ctx, a)
		return &coordv1.RestartFleetAgentResponse{Agent: a.describeWithRoster(ctx), Message: message}, err
	}

	p, err := b.planRestart(ctx, a, req.GetCommand())
	if err != nil {
		return nil, err
	}
	if err := a.prepareRestart(ctx); err != nil {
		return nil, err
	}
	err = b.relaunch(ctx, a, &p, func(r *record) {
		if req.GetFresh() {
			r.startAfresh()
		}
	})
	if err != nil {
		return nil, err
	}
	return a.describeRestart(p), nil
}

// prepareRestart settles what the last launch has left, since a new one removes its supervisor's state.
func (a *agent) prepareRestart(ctx context.Context) error {
	if err := a.reportCrashes(ctx, supervisor.ReadState(a.supervisorDir)); err != nil {
		return err
	}
	if r := a.record(); r.runsEditor() || !r.LastHookAt.IsZero() {
		return nil
	}
	// A plain command may read no line, and finds a task again only in its queue.
	return a.giveAllBack(ctx)
}

// describeRestart answers a restart that has launched the plan's command.
func (a *agent) describeRestart(p plan) *coordv1.RestartFleetAgentResponse {
	view := a.describe(nil)
	view.Warnings = p.warnings
	message := fmt.Sprintf("Launched %s again, which is %s.", view.GetName(), view.GetStatus())
	switch process := supervisor.ReadState(a.supervisorDir); {
	case process.Resumed != "":
		message += " It resumes its conversation."
	case process.WhyAfresh != "":
		view.Warnings = append(view.Warnings, "it starts afresh, as "+process.WhyAfresh)
	}
	return &coordv1.RestartFleetAgentResponse{Agent: view, Message: message}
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
			"agent %q is %s, and only a stopped or failed one can be restarted; run `coord fleet stop %[1]s` first", r.Name, status)
	case r.CustomCommand && len(custom) == 0:
		return plan{}, errcode.Invalid.Errorf(
			"agent %q was created with a command, which is not stored; give it again after --", r.Name)
	}

	p, err := b.makePlanFor(ctx, r, r.Role, custom)
	if err != nil || p.isCustom { // The set-up does not run again, so a custom command needs no trust.
		return p, err
	}
	return p, b.checkTrust(ctx, p.role, r.Tree.Path)
}

// replaceEditor ends the agent's command if it runs, applies change to its record, and starts the
// plan's command afresh. The agent keeps its tasks. The caller holds [agent.lock].
func (b *backend) replaceEditor(ctx context.Context, a *agent, p *plan, change func(*record)) error {
	if err := a.reportCrashes(ctx, supervisor.ReadState(a.supervisorDir)); err != nil {
		return err
	}
	return b.relaunch(ctx, a, p, func(r *record) {
		r.startAfresh()
		change(r)
	})
}

// startAfresh keeps the next run from resuming a conversation.
func (r *record) startAfresh() {
	r.Conversation.forget()
	r.Restarts.WhenFree = false
}

// relaunch clears away what is left of the last launch, applies change to the record, and starts
// the plan's command. If it fails or is cut short, the agent is stopped and still has its tasks.
func (b *backend) relaunch(ctx context.Context, a *agent, p *plan, change func(*record)) error {
	if err := b.reserve(a, stageRestarting, p.config.MaxAgents); err != nil {
		return err
	}
	defer a.wakeWorker()
	ctx = context.WithoutCancel(ctx) // The caller may be the editor that is about to end.

	// The stage that reserve has set ends whether or not the launch works.
	launchErr := b.launchAgain(ctx, a, p, change)
	updateErr := a.update(ctx, func(r *record) { r.Stage = stageNone })
	return cmp.Or(launchErr, updateErr)
}

func (b *backend) launchAgain(ctx context.Context, a *agent, p *plan, change func(*record)) error {
	if err := a.stopProcesses(ctx); err != nil {
		return err
	}
	err := a.update(ctx, func(r *record) {
		r.Restarts.Relaunched = true
		r.Restarts.CrashReportedAt = time.Now() // That end was no crash.
		change(r)
		r.takeTools(p.config)
	})
	if err != nil {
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
