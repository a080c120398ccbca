package local

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Delete implements [fleet.Backend]. Each step is safe to repeat, so after a failure
// the caller deletes again.
func (b *backend) Delete(ctx context.Context, name string) (*coordv1.DeleteFleetAgentResponse, error) {
	aborted, err := b.abortCreate(ctx, name)
	if err != nil {
		return nil, err
	}
	lock := b.findAndLock
	if aborted != nil {
		lock = b.lockNamed // The delete has begun, and has itself changed what its caller saw.
	}
	a, unlock, err := lock(ctx, name)
	if aborted != nil && errcode.Of(err) == errcode.NotFound {
		// The create has rolled everything back.
		message := "Deleted " + aborted.GetName() + ", which had not started."
		return &coordv1.DeleteFleetAgentResponse{Agent: aborted, Message: message}, nil
	}
	if err != nil {
		return nil, err
	}
	defer unlock()
	return b.deleteLocked(ctx, a)
}

// DeleteIfLanded implements [fleet.LocalBackend].
func (b *backend) DeleteIfLanded(ctx context.Context, name string) (*coordv1.DeleteFleetAgentResponse, error) {
	a, err := b.find(name)
	if err != nil {
		return nil, err
	}
	if a.record().Stage.isLaunching() { // That can take minutes, and holds the lock.
		return a.describeKept(ctx, "it is "+fleet.Pending), nil
	}

	a, unlock, err := b.findAndLock(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	switch reason, err := b.reasonToKeep(ctx, a); {
	case err != nil:
		return nil, fmt.Errorf("agent %q is kept, as it is not known whether its work has landed: %w", name, err)
	case reason != "":
		return a.describeKept(ctx, reason), nil
	}
	return b.deleteLocked(ctx, a)
}

// describeKept answers a delete that leaves the agent as it is.
func (a *agent) describeKept(ctx context.Context, reason string) *coordv1.DeleteFleetAgentResponse {
	view := a.describeWithRoster(ctx)
	return &coordv1.DeleteFleetAgentResponse{Agent: view, Message: fmt.Sprintf("Kept %s: %s.", view.GetName(), reason)}
}

// deleteLocked deletes an agent whose lock the caller holds.
func (b *backend) deleteLocked(ctx context.Context, a *agent) (*coordv1.DeleteFleetAgentResponse, error) {
	ctx = context.WithoutCancel(ctx) // The caller may be the agent that is about to end.
	view := a.describe(nil)
	outcome, notes, err := b.tearDown(ctx, a)
	if err != nil {
		// If this is not stored, the next daemon still finds the delete unfinished.
		_ = a.update(ctx, func(r *record) { r.Stage = stageAborted })
		return nil, fmt.Errorf("agent %q is not deleted yet, and its work is kept; delete it again: %w", view.GetName(), err)
	}

	markDeleted(view, outcome)
	summary := strings.TrimSpace(fmt.Sprintf("Deleted %s. %s", view.GetName(), outcome))
	return &coordv1.DeleteFleetAgentResponse{
		Agent:       view,
		SavedCommit: outcome.Commit,
		Message:     strings.Join(append([]string{summary}, notes...), " "),
	}, nil
}

// markDeleted changes the description of an agent to what is left of it after a delete.
func markDeleted(view *coordv1.FleetAgent, left worktree.Outcome) {
	view.Status = fleet.Deleted
	view.Reason = ""
	view.Pane = nil
	view.Stalled = false
	view.Port = 0
	view.Worktree = left.Worktree
	view.Branch = left.Branch
}

// abortCreate cuts short the create of an agent, whose set-up could take minutes.
// It describes the agent as deleted, or returns nil if there is no such create.
func (b *backend) abortCreate(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	a, _ := b.find(name) // It may be known by another name, but not while it is being created.
	if a == nil || a.cancelCreate == nil || a.record().Stage != stageCreating {
		return nil, nil
	}
	if err := b.checkSeen(ctx, a); err != nil {
		return nil, err
	}
	a.cancelCreate(errcode.Refused.Errorf("agent %q was deleted while it was being created", a.record().Name))

	view := a.describe(nil)
	markDeleted(view, worktree.Outcome{})
	return view, nil
}

// tearDown removes each part of an agent. It returns what became of its worktree, and
// sentences about the work of its tasks.
func (b *backend) tearDown(ctx context.Context, a *agent) (_ worktree.Outcome, notes []string, _ error) {
	if err := a.update(ctx, func(r *record) { r.Stage = stageDeleting }); err != nil {
		return worktree.Outcome{}, nil, err
	}
	if err := a.stopProcesses(ctx); err != nil {
		return worktree.Outcome{}, nil, err
	}

	// A worktree in which nothing can be recorded, as in mid-rebase, is no reason to keep an agent: the
	// removal saves all of it. If it is the bus that cannot be reached, the next steps fail too.
	saved, err := b.closeWork(ctx, a.record())
	if err != nil {
		notes = append(notes, fmt.Sprintf("Its open tasks have no record of this work, since %v.", err))
	}
	code, err := b.readLandingState(ctx, a)
	if err != nil {
		return worktree.Outcome{}, nil, err
	}
	if err := a.unregister(ctx); err != nil {
		return worktree.Outcome{}, nil, err
	}

	r := a.record()
	b.releasePorts(r)
	outcome := b.worktrees().RemoveWith(ctx, r.Tree, r.Name, worktree.RemoveOptions{Saved: saved, LandedOn: code.landedOn})
	notes = append(notes, code.describeLeftovers(ctx, r.Tree.Branch)...)
	return outcome, notes, a.removeFromFleet(ctx)
}

// closeWork records the agent's work on the tasks that it holds. It returns the commit that
// this made of its uncommitted changes, if any.
func (b *backend) closeWork(ctx context.Context, r record) (saved string, _ error) {
	if b.work == nil || r.ID == "" || workspace.GitDirOf(r.Tree.Path) == "" {
		return "", nil
	}
	g := git.ForCaller(b.neutralEnv(), r.Tree.Path)
	before := g.ResolveCommit(ctx, "HEAD")
	err := b.work.Close(ctx, r.member(), b.neutralEnv())
	if after := g.ResolveCommit(ctx, "HEAD"); after != before {
		return after, err
	}
	return "", err
}

// unregister ends the agent's requests, frees its tasks and reservations, and takes it off the roster.
func (a *agent) unregister(ctx context.Context) error {
	r := a.record()
	if r.ID == "" {
		return nil
	}
	const reason = "was deleted"
	// The requests go first, since one that expires blocks a task that nobody holds.
	_, err := a.approvals.WithdrawApprovals(ctx, &coordv1.WithdrawApprovalsRequest{Caller: r.newCaller(), Reason: reason})
	if err == nil || errcode.Of(err) == errcode.Unsupported { // A hub of an older release lets them expire.
		_, err = a.tasks.FreeTasks(ctx, &coordv1.FreeTasksRequest{Caller: r.newCaller(), Reason: reason})
	}
	if err == nil {
		_, err = a.reservations.ReleaseFiles(ctx, &coordv1.ReleaseFilesRequest{Caller: r.newCaller()})
	}
	if err == nil {
		_, err = a.roster.Unregister(ctx, &coordv1.UnregisterRequest{Caller: r.newCaller()})
	}

	// The bus does not know the agent if the workspace was linked to a hub, or unlinked, after its create.
	if errcode.Of(err) == errcode.NotFound {
		return nil
	}
	return err
}

// removeFromFleet deletes the agent's supervisor folder and record, which frees its name.
func (a *agent) removeFromFleet(ctx context.Context) error {
	name := a.record().Name
	if err := os.RemoveAll(a.supervisorDir); err != nil {
		return err
	}
	if err := deleteRecord(ctx, a.opts.Store, name); err != nil {
		return err
	}

	a.Fleet.mu.Lock()
	delete(a.agents, agentKey(name))
	a.Fleet.mu.Unlock()

	a.notify()
	a.membersChanged()
	return nil
}
