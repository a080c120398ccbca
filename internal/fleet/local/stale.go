package local

// This file restarts an agent whose context has changed, so that its editor loads that anew.

import (
	"cmp"
	"context"
	"fmt"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Baselines keeps which context each agent has started from.
type Baselines interface {
	RefreshStale(ctx context.Context, req *coordv1.RefreshStaleRequest) (*coordv1.RefreshStaleResponse, error)
	BeginConversation(ctx context.Context, agent *coordv1.Caller, dir, source string) error
}

// errRestartedAsStale ends a poll whose view of the process is out of date.
const errRestartedAsStale waitError = "it is being restarted, since its context has changed"

// A staleness is what has changed in an agent's context, and the commit that its worktree is at. It is
// zero for an agent that is not stale.
type staleness struct {
	Changed string `json:"changed"`
	Commit  string `json:"commit"`
}

// restartIfStale restarts a running agent whose context has changed: now if it is free, and else once it is.
func (b *backend) restartIfStale(ctx context.Context, a *agent) (message string, _ error) {
	r := a.record()
	switch stale, err := a.findStaleness(ctx); {
	case err != nil:
		return "", err
	case stale == staleness{}:
		return fmt.Sprintf("Left %s running: its context has not changed.", r.Name), nil
	}

	process := supervisor.ReadState(a.supervisorDir)
	if !process.CanRerun {
		return "", errcode.Refused.Errorf("agent %q was launched by an earlier release; stop it, and restart it with --fresh", r.Name)
	}
	defer a.wakeWorker()
	switch isFree, err := a.isFree(ctx, r, process); {
	case err != nil:
		return "", err
	case !isFree:
		err := a.update(ctx, func(r *record) { r.Restarts.WhenFree = true })
		return fmt.Sprintf("%s is at work, and restarts afresh before its next task.", r.Name), err
	}

	restarted, err := a.refresh(ctx, process)
	if err != nil {
		return "", fmt.Errorf("agent %q is not restarted, as %w; stop it, and restart it with --fresh", r.Name, err)
	}
	message = fmt.Sprintf("Left %s running.", r.Name)
	if restarted {
		message = fmt.Sprintf("Restarted %s afresh, since its context has changed.", r.Name)
	}
	if a.record().Restarts.StillStale != (staleness{}) {
		message += fmt.Sprintf(" Its worktree lacks some of the change; run `coord fleet sync %s`, and then this again.", r.Name)
	}
	return message, nil
}

// findStaleness compares the agent's context as it is at this moment.
func (a *agent) findStaleness(ctx context.Context) (staleness, error) {
	r := a.record()
	// The roster alone would not do, since the hook of a start clears its mark for a moment. It is
	// for a comparison that fails, which may be another agent's.
	compared, _ := a.opts.Baselines.RefreshStale(ctx, &coordv1.RefreshStaleRequest{})
	entry, err := a.rosterEntry(ctx)
	changed := cmp.Or(compared.GetChanged()[r.ID], entry.GetChanged())
	if changed == "" {
		return staleness{}, err
	}
	env, _ := a.Env(ctx, r.ID)
	commit, _ := git.ForCaller(env, r.Tree.Path).Run(ctx, "rev-parse", "HEAD") // Without it, only the change is compared.
	return staleness{Changed: changed, Commit: commit}, nil
}

// restartIfFree makes a restart that has waited for the agent's work to end.
func (w *worker) restartIfFree(ctx context.Context, r record, process supervisor.State) error {
	if !r.Restarts.WhenFree {
		return nil
	}
	if isFree, err := w.isFree(ctx, r, process); !isFree {
		return err
	}
	if _, err := w.refresh(ctx, process); err != nil {
		return err
	}
	w.pollIn(0)
	return errRestartedAsStale
}

// isFree reports whether the agent's command runs, with no turn under way and no task in hand.
func (a *agent) isFree(ctx context.Context, r record, process supervisor.State) (bool, error) {
	hasTask := r.Turn.Step != stepNone && (r.Turn.Step != stepQueued || r.Turn.Claimed)
	if process.Phase != supervisor.Running || hasTask || r.isMidTurn(process) {
		return false, nil
	}
	held, err := a.listHeld(ctx)
	return len(held) == 0 && err == nil, err
}

// refresh brings the target into the worktree, and restarts the command, unless its last restart has
// shown that this would only cost it its conversation.
func (a *agent) refresh(ctx context.Context, process supervisor.State) (restarted bool, _ error) {
	ctx = context.WithoutCancel(ctx) // A git that is killed leaves a lock.
	// The editor reads the worktree, so what has changed on the target has to be there. If it
	// cannot be merged, the agent stays stale.
	member := a.record().member()
	member.Busy = false // A task that is only queued has not touched the worktree.
	_, _ = a.work.SyncIfClean(ctx, member)

	stale, _ := a.findStaleness(ctx) // If that is not known, it is restarted.
	restarted = stale == staleness{} || stale != a.record().Restarts.StillStale
	// The bus cannot say whether it stays stale, since an agent has no baseline between two runs.
	if !a.lacksTargetsContext(ctx) {
		stale = staleness{}
	}
	if restarted {
		if err := a.rerun(ctx, process); err != nil {
			return false, err
		}
	}
	return restarted, a.update(ctx, func(r *record) {
		r.Restarts.WhenFree = false
		r.Restarts.StillStale = stale
	})
}

// lacksTargetsContext reports whether the target has changes of context that the worktree has not.
func (a *agent) lacksTargetsContext(ctx context.Context) bool {
	req := &coordv1.GetSnapshotRequest{Checkout: a.record().Tree.Path}
	current, _ := snapshot.Fetch(ctx, a.contexts, req) // If that is not known, a restart is worth another try.
	_, incoming := snapshot.SplitIncoming(current.GetResources())
	return len(incoming) > 0
}

// rerun has the supervisor start the same command afresh, in the same environment.
func (a *agent) rerun(ctx context.Context, process supervisor.State) error {
	if err := a.update(ctx, func(r *record) { r.Conversation.forget() }); err != nil {
		return err
	}
	if err := supervisor.Rerun(ctx, a.supervisorDir); err != nil {
		return err
	}

	// Not every command fires a hook when it starts. If this fails, the agent only shows as stale for longer.
	r := a.record()
	agent := &coordv1.Caller{AgentId: r.ID, Origin: &coordv1.Origin{Checkout: r.Tree.Path, Client: r.Editor}}
	_ = a.opts.Baselines.BeginConversation(ctx, agent, process.Dir, "startup")
	return nil
}
