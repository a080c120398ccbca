package local

// This file has what differs for a plain command, which is one that fires no hooks. Nothing shows
// whether it reads its terminal, waits for mail or claims in a loop, so a task is offered in all
// three ways. The bus lets the command's own claim return the task that the fleet has claimed for it.

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// isPlain reports whether the command runs, and has had time for a first hook and has fired none.
func (r record) isPlain(process supervisor.State) bool {
	return process.Phase == supervisor.Running && r.isReady(process) && !r.firesHooks(process)
}

// announceReady has a plain command told by mail of the tasks that are ready for it, even while it holds another.
func (w *worker) announceReady(ctx context.Context, r record, process supervisor.State) error {
	snapshot := w.watches.tasks.Load()
	if !r.isPlain(process) || len(snapshot.GetReady()) == 0 || snapshot == w.announced {
		return nil
	}
	var ids []string
	for _, task := range snapshot.GetReady() {
		if !r.hasDeclined(task) {
			ids = append(ids, task.GetId())
		}
	}
	if err := w.announce(ctx, r, ids...); err != nil {
		return err
	}
	w.announced = snapshot
	return nil
}

func (w *worker) announce(ctx context.Context, r record, ids ...string) error {
	_, err := w.tasks.AnnounceTasks(ctx, &coordv1.AnnounceTasksRequest{AgentId: r.ID, Ids: ids})
	return err
}

// yieldToOwnClaim reports whether a plain command has claimed a task since the turn's was queued. If so,
// that task becomes the turn's, and the one that the worktree's changes count towards.
func (w *worker) yieldToOwnClaim(ctx context.Context, r record, process supervisor.State) (bool, error) {
	if !r.isPlain(process) {
		return false, nil
	}
	name, err := w.rosterName(ctx)
	if err != nil {
		return false, err
	}
	resp, err := w.tasks.ListTasks(ctx, &coordv1.ListTasksRequest{Agent: name, Status: "in_progress"})
	for _, task := range resp.GetTasks() {
		if !r.holds(task) || r.hasSetAside(task.GetId()) {
			continue
		}
		if _, err := w.beginWork(ctx, task); err != nil {
			return false, err
		}
		return true, w.update(ctx, func(r *record) { r.continueWith(task, process) })
	}
	return false, err
}
