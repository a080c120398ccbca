package local

// This file chooses the task that the worker follows next.

import (
	"context"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// findTask gives the turn a task, if there is one to go on with. What the agent holds comes
// first, then what was sent to it by name, and then the pool.
func (w *worker) findTask(ctx context.Context, r record, process supervisor.State) error {
	if !r.isReady(process) {
		return w.awaitStart(process)
	}
	known := w.watches.tasks.Load()
	if known == nil {
		return nil // The bus's first word brings another poll.
	}

	for _, id := range r.heldIDs(known) {
		if err := w.checkHeld(ctx, id, process); err != nil || w.record().Turn.Step != stepNone {
			return err
		}
	}
	if r.isMidTurn(process) {
		return nil
	}

	obstacle := w.queueFirstReady(ctx, r, known.GetReady())
	if w.record().Turn.Step != stepNone || (obstacle != nil && !isWait(obstacle)) {
		return obstacle
	}
	if err := w.takeFromPool(ctx, r, process); err != nil || w.record().Turn.Step != stepNone {
		return err
	}
	return obstacle
}

// followOwnClaim drops the turn's task if the agent has ended it and has claimed another in the
// same turn. The next poll then finds that one.
func (w *worker) followOwnClaim(ctx context.Context, r record) error {
	isAnother := func(task *coordv1.Task) bool { return task.GetId() != r.Turn.TaskID && !r.hasSetAside(task.GetId()) }
	if !slices.ContainsFunc(w.watches.tasks.Load().GetHeld(), isAnother) {
		return nil
	}
	task, err := w.getTask(ctx, r.Turn.TaskID)
	if err != nil || r.holds(task) {
		return err
	}
	return w.clearTurn(ctx)
}

// heldIDs returns the ids of the tasks that the bus or the record has the agent holding.
func (r record) heldIDs(known *coordv1.WatchAgentTasksResponse) []string {
	var ids []string
	for _, aside := range r.SetAside {
		ids = append(ids, aside.ID)
	}
	for _, task := range known.GetHeld() {
		if !r.hasSetAside(task.GetId()) {
			ids = append(ids, task.GetId())
		}
	}
	return ids
}

// checkHeld looks at a task that the agent may hold and that the worker does not follow: one that was
// set aside, or that the agent has claimed itself. If nothing is in its way, it becomes the turn's task.
func (w *worker) checkHeld(ctx context.Context, id string, process supervisor.State) error {
	r := w.record()
	task, err := w.getTask(ctx, id)
	if err != nil {
		return err
	}
	if !r.holds(task) {
		return w.forgetTask(ctx, id)
	}
	if isChecking(task) {
		return w.update(ctx, func(r *record) { r.follow(task, stepChecking) })
	}

	state, err := w.findWaitState(ctx, task, r.firesHooks(process))
	switch {
	case err != nil:
		return err
	case state.waitsFor != "" && (r.hasSetAside(id) || !state.waitsForOldRequest):
		return w.setAside(ctx, id, state.waitsFor)
	case r.hasSetAside(id):
		return w.resumeSetAside(ctx, task, process)
	}

	return w.update(ctx, func(r *record) {
		// This is read here, since the turn can have ended during the calls above.
		claimedInLastTurn := r.hasFiredHook(process) && r.LastHookAt.UnixMilli() >= task.GetClaimedAt()
		if claimedInLastTurn && !r.MidTurn {
			r.follow(task, stepEnded)
		} else {
			r.continueWith(task, process)
		}
	})
}

// resumeSetAside goes on with a task that was set aside. What the agent writes from now on is that
// task's work, and the worktree gets the code of any dependency that the task has gained.
func (w *worker) resumeSetAside(ctx context.Context, task *coordv1.Task, process supervisor.State) error {
	before, err := w.work.GetTask(ctx, &coordv1.GetTaskRequest{Id: task.GetId()})
	if err != nil {
		return err
	}
	note, err := w.beginWork(ctx, task)
	if err != nil {
		return err
	}
	return w.update(ctx, func(r *record) {
		r.continueWith(task, process)
		r.Turn.CodeNote = strings.TrimPrefix(note, before.GetTask().GetCodeNote())
	})
}

// follow makes a task that the agent holds the turn's. The count of silent ends starts anew.
func (r *record) follow(task *coordv1.Task, from step) {
	r.LastTask = task.GetTitle()
	r.SetAside = r.setAsideWithout(task.GetId())
	r.Turn = turn{TaskID: task.GetId(), Claimed: true, PromptKind: promptContinue}
	r.Turn.begin(from)
}

// continueWith is [record.follow] for a task that the agent is to work on. An idle editor will be told so.
func (r *record) continueWith(task *coordv1.Task, process supervisor.State) {
	switch {
	case r.isMidTurn(process):
		r.follow(task, stepWorking)
	case r.firesHooks(process):
		r.follow(task, stepQueued)
	default:
		// Nothing shows whether this command is idle, so nothing is typed. It has the news as mail.
		r.follow(task, stepTyped)
		r.Turn.Submitted = true
	}
}

// holds reports whether a task is open, and the agent is its holder.
func (r record) holds(task *coordv1.Task) bool {
	if task.GetParties() == nil { // A hub of an older release gives only the name.
		return task.GetCompletedAt() == 0 && task.GetAssignedAgent() == r.Name
	}
	return task.GetCompletedAt() == 0 && task.GetParties().GetHolderId() == r.ID
}
