package local

import (
	"cmp"
	"context"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/spend"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// hookTimeout is how long the fleet waits for a hook before it goes on without one. A command
// that fires no hooks counts as ready that long after its start, and as idle that long after a task.
const hookTimeout = 5 * time.Second

// seeAttach ends a reason for which a person has to look at the pane.
const seeAttach = "; see `coord fleet attach`"

// List implements [fleet.Backend]. It runs neither tmux nor git. If the hub cannot be
// reached, it still shows what this machine knows.
func (b *backend) List(ctx context.Context) ([]*coordv1.FleetAgent, error) {
	agents := b.all()
	if len(agents) == 0 {
		return nil, nil
	}

	roster, _ := b.rosterByID(ctx)
	var views []*coordv1.FleetAgent
	for _, a := range agents {
		view := a.describe(roster[a.record().ID])
		view.LastOutput = ""
		views = append(views, view)
	}
	return views, nil
}

// Get implements [fleet.Backend]. If the hub cannot be reached, the spec is missing.
func (b *backend) Get(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	a, err := b.findOrLocate(ctx, name)
	if err != nil {
		return nil, err
	}
	view := a.describeWithRoster(ctx)
	if specID := a.record().SpecID; specID != "" {
		spec, _ := b.getTask(ctx, specID)
		view.Spec = spec.GetDescription()
	}
	return view, nil
}

// Output implements [fleet.LocalBackend].
func (b *backend) Output(ctx context.Context, name string) (string, error) {
	a, err := b.findOrLocate(ctx, name)
	if err != nil {
		return "", err
	}
	process := supervisor.ReadState(a.supervisorDir)
	if !process.Live() {
		return process.Output, nil
	}
	env, err := supervisor.Environment(ctx, a.supervisorDir)
	if err != nil {
		return "", err
	}
	return supervisor.LastOutput(ctx, a.record().Pane, nil, env)
}

// describeWithRoster is [agent.describe] with what the bus knows, if it answers.
func (a *agent) describeWithRoster(ctx context.Context) *coordv1.FleetAgent {
	entry, _ := a.rosterEntry(ctx)
	return a.describe(entry)
}

// describeWithObstacle is [agent.describe] for the answer to a call that has given the agent work or
// started it. Its reason is what will keep that work waiting, which the worker has yet to find.
func (a *agent) describeWithObstacle(ctx context.Context) *coordv1.FleetAgent {
	r := a.record()
	entry, _ := a.rosterEntry(ctx)
	view := a.describe(entry)
	if view.GetStatus() == fleet.Busy || view.GetStatus() == fleet.Idle {
		view.Reason = "" // It is about earlier work.
	}

	// A pause outlasts a delete, or deleting an agent would be a way around it.
	if entry.GetPaused() {
		view.Reason = `its name is paused, so its task waits until a person runs "coord resume"`
	} else if overrun, _ := a.spend.Check(ctx, r.nextTurn(r.Turn.TaskID)); overrun != (spend.Overrun{}) {
		view.Reason = "its work waits, as " + overrun.String()
	}
	return view
}

// describe combines the agent's record, the state of its supervisor and its entry in the
// roster, which may be nil.
func (a *agent) describe(entry *coordv1.Agent) *coordv1.FleetAgent {
	a.mu.Lock()
	r := a.rec
	waitReason := a.waitReason
	isOverBudget := a.isOverBudget
	a.mu.Unlock()
	process := supervisor.ReadState(a.supervisorDir)

	view := &coordv1.FleetAgent{
		Name:       r.Name,
		Project:    r.Project,
		Role:       r.Role,
		LastTask:   r.LastTask,
		Backend:    "local",
		CreatedAt:  r.CreatedAt,
		Worktree:   r.Tree.Path,
		Branch:     r.Tree.Branch,
		Restarts:   int32(max(0, process.Runs-1)),
		LastOutput: process.Output,
		Port:       int32(r.Port), //nolint:gosec // A port has 16 bits.
	}
	view.Status, view.Reason = statusOf(r, process, entry.GetState())
	if view.GetStatus() == fleet.Starting && view.GetReason() == "" && isOverBudget && r.isReady(process) {
		view.Status = fleet.Busy // It would count as starting until its task is typed.
	}
	if process.Live() {
		view.Pane = r.Pane
		view.Stalled = r.Stalled
		view.Reason = cmp.Or(view.GetReason(), waitReason, r.describeSetAside())
	}
	return view
}

func statusOf(r record, process supervisor.State, rosterState string) (status, reason string) {
	switch {
	case r.Stage.isLaunching():
		return fleet.Pending, ""
	case r.Stage == stageDeleting && process.Live():
		return fleet.Stopping, ""
	case r.Stage == stageDeleting:
		return fleet.Deleting, ""
	case r.Stage == stageAborted:
		return fleet.Canceled, "it was cut short while being created or deleted; delete it"
	case process.Phase == supervisor.GaveUp:
		return fleet.Failed, process.Reason
	case process.Phase == supervisor.Exited && r.wasStopped(process):
		return fleet.Stopped, "it was stopped; see `coord fleet restart`"
	case process.Phase == supervisor.Exited:
		return fleet.Stopped, process.Reason
	case process.Phase == supervisor.BackingOff:
		return fleet.Starting, process.Reason
	}
	return statusWhileRunning(r, process, rosterState)
}

func statusWhileRunning(r record, process supervisor.State, rosterState string) (status, reason string) {
	// What hooks and the worker did for an earlier run of the editor says nothing of this one.
	hookFired := r.hasFiredHook(process)
	introduced := r.IntroducedAt.After(process.StartedAt)
	step := r.Turn.Step
	turnPredatesRun := step != stepNone && r.Turn.Since.Before(process.StartedAt)

	switch {
	case step == stepCanceling, step == stepInterrupted:
		return fleet.Canceling, ""
	case r.isLimited():
		return fleet.Busy, r.describeLimit()
	case r.PaneWait != "" && hookFired:
		return fleet.Busy, r.PaneWait + seeAttach
	case r.PaneWait != "":
		return fleet.Starting, r.PaneWait + seeAttach
	case hookFired && rosterState == rosterWaiting:
		return fleet.Busy, "it waits for a person" + seeAttach
	case hookFired && rosterState == rosterWorking:
		return fleet.Busy, ""
	case step == stepChecking:
		return fleet.Busy, "the check runs on its work"
	case !r.isReady(process), turnPredatesRun && !introduced:
		return fleet.Starting, ""
	case step == stepTyped && !r.runsEditor() && time.Since(r.Turn.Since) > hookTimeout:
		return fleet.Idle, "no hook has shown it working on its task"
	case step != stepNone, r.isMidTurn(process) && rosterState == "":
		return fleet.Busy, ""
	}
	return fleet.Idle, ""
}

// hasFiredHook reports whether the current run of the command has fired a hook.
func (r record) hasFiredHook(process supervisor.State) bool {
	return r.LastHookAt.After(process.StartedAt)
}

// wasStopped reports whether the latest run of the command was stopped on purpose.
func (r record) wasStopped(process supervisor.State) bool {
	return r.StoppedAt.After(process.StartedAt)
}

// firesHooks reports whether the end of a turn of the command can be seen.
func (r record) firesHooks(process supervisor.State) bool {
	return r.runsEditor() || r.hasFiredHook(process)
}

// isMidTurn reports whether the hooks of the current run show a turn that has not ended.
func (r record) isMidTurn(process supervisor.State) bool {
	return r.MidTurn && r.hasFiredHook(process)
}

// isReady reports whether the current run of the command can be offered a task. Whether
// its input is empty at this moment is for the typist to see.
func (r record) isReady(process supervisor.State) bool {
	switch {
	case r.hasFiredHook(process):
		return true
	case r.runsEditor():
		return startsLate(r.Editor)
	}
	return time.Since(process.StartedAt) > hookTimeout
}

// startsLate reports whether an editor fires its first hook only with its first prompt.
func startsLate(editor string) bool {
	e, err := editors.ByName(editor)
	return err == nil && e.StartsLate
}
