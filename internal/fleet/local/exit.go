package local

// This file decides what becomes of an agent's tasks when its command ends for good.

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// stoppedNote begins the note on a task that the fleet has given back for an agent, which may have begun it.
const stoppedNote = "its holder was stopped"

// shutdownWindow is how long a daemon has to outlive a closed pane, for that to be no part of a shutdown.
const shutdownWindow = 3 * time.Second

// errMayBeShutdown is no [waitError], so that the worker stays and tries again.
var errMayBeShutdown = errors.New("its pane has closed")

const errCutOff waitError = "it keeps its task, and goes on after `coord fleet restart`"

// afterExit deals with the turn's task. One that was sent to the agent by name fails, unless its
// work is with the check, its turn had ended, or the agent was stopped or cut off.
func (w *worker) afterExit(ctx context.Context, r record, process supervisor.State) error {
	if r.Turn.Step == stepCanceling {
		return w.beginStep(ctx, stepInterrupted)
	}
	task, err := w.getTask(ctx, r.Turn.TaskID)
	switch {
	case err != nil:
		return err
	case r.holds(task) && isChecking(task):
		return w.beginStep(ctx, stepChecking)
	case r.holds(task) && needsPerson(task):
		return w.setAside(ctx, task.GetId(), waitReasonOf(task))
	case r.wasStopped(process):
		return w.giveBack(ctx, r.Turn.TaskID)
	case task.GetCompletedAt() != 0:
		return w.clearTurn(ctx)
	case w.wasCutOff(r, process) && !r.holds(task):
		return w.clearTurn(ctx)
	case w.wasCutOff(r, process):
		return errCutOff
	case r.holds(task) && r.Turn.awaitsReminder() && process.ExitedCleanly():
		return w.completeUnreminded(ctx, r, task)
	case task.GetParties().GetTargetId() != r.ID:
		return w.giveBack(ctx, r.Turn.TaskID) // Another agent can try it.
	}
	return w.endTurn(ctx, r, &coordv1.UpdateTaskRequest{Status: "failed", Note: r.Name + " " + process.Reason})
}

// wasCutOff reports whether a command has ended through no doing of its own or the person's, as in
// a reboot or a restart that has failed. The agent then keeps its tasks and its reservations.
func (f *Fleet) wasCutOff(r record, process supervisor.State) bool {
	switch {
	case r.wasStopped(process):
		return false
	case process.PaneWasClosed() && process.EndedAt.After(f.openedAt):
		return false // This daemon has seen it, and has lived on.
	case process.NeverStarted():
		return r.Restarts.Relaunched
	}
	return process.WasEndedFromOutside()
}

// releaseAfterExit frees what an agent still holds once its turn is settled. The bus would keep
// that for a day, since it cannot tell an exit from a reboot. It does so once, since what the name
// holds later belongs to an editor that was started by hand.
func (w *worker) releaseAfterExit(ctx context.Context, r record, process supervisor.State) error {
	if process.PaneWasClosed() && time.Since(process.EndedAt) < shutdownWindow {
		return errMayBeShutdown
	}
	isReleased := r.Restarts.ReleasedRunAt.Equal(process.StartedAt)
	if isReleased || r.Turn.Step != stepNone || w.wasCutOff(r, process) {
		return nil
	}
	err := w.giveAllBack(ctx)
	if err == nil && !r.wasStopped(process) {
		_, err = w.reservations.ReleaseFiles(ctx, &coordv1.ReleaseFilesRequest{Caller: r.newCaller()})
	}
	if err != nil && !isRefusal(err) {
		return err
	}
	return w.update(ctx, func(r *record) { r.Restarts.ReleasedRunAt = process.StartedAt })
}

// awaitsReminder reports whether the agent has ended a turn on the task, and has begun none since.
func (t *turn) awaitsReminder() bool {
	return t.PromptKind == promptReminder && (t.Step == stepQueued || t.Step == stepTyped)
}

// completeUnreminded completes the task of a command that has ended its turn and exited, since no
// reminder can reach it. A task that waits for someone else is set aside, as at the end of any turn.
func (w *worker) completeUnreminded(ctx context.Context, r record, task *coordv1.Task) error {
	state, err := w.findWaitState(ctx, task, true)
	switch {
	case err != nil:
		return err
	case state.waitsFor != "":
		return w.setAside(ctx, task.GetId(), state.waitsFor)
	}
	return w.completeWithReply(ctx, r, task)
}

// suspendTurn gives the agent's tasks back to their queues, since the agent is about to be stopped
// on purpose. The caller holds [agent.lock].
func (a *agent) suspendTurn(ctx context.Context) error {
	var ids []string
	err := a.update(ctx, func(r *record) {
		r.StoppedAt = time.Now()
		r.Limit.Failure = nil // It may be restarted with another key.
		switch step := r.Turn.Step; {
		case step == stepCanceling, step == stepInterrupted: // The worker goes on to cancel the task.
		case r.Turn.Claimed:
			ids = append(ids, r.Turn.TaskID)
			r.Conversation.Unfinished = false // By its restart, the task may be another's.
		default:
			r.Turn = turn{}
		}
		for _, aside := range r.SetAside {
			ids = append(ids, aside.ID)
		}
	})
	if err != nil {
		return err
	}

	for _, id := range ids {
		err := a.giveBack(ctx, id)
		if errcode.Of(err) == errcode.Unavailable {
			return nil // Once the hub is back, the worker gives the tasks back.
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// giveAllBack is [agent.giveBack] for each task that the agent holds.
func (a *agent) giveAllBack(ctx context.Context) error {
	held, err := a.listHeld(ctx)
	for _, task := range held {
		if err := a.giveBack(ctx, task.GetId()); err != nil {
			return err
		}
	}
	return err
}

// listHeld asks the bus for the open tasks that the agent holds.
func (a *agent) listHeld(ctx context.Context) ([]*coordv1.Task, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshots, err := a.tasks.WatchAgentTasks(ctx, &coordv1.WatchAgentTasksRequest{AgentId: a.record().ID})
	if err != nil {
		return nil, err
	}
	defer snapshots.Close()
	first, err := snapshots.Recv()
	return first.GetHeld(), err
}

// giveBack puts a task of the agent's back in its queue, unless its work is with the check.
func (a *agent) giveBack(ctx context.Context, id string) error {
	r := a.record()
	task, err := a.getTask(ctx, id)
	if err != nil {
		return err
	}
	if r.holds(task) {
		if isChecking(task) || needsPerson(task) {
			return nil
		}
		if _, err := a.updateTask(ctx, id, a.releaseOf(task)); err != nil && !isRefusal(err) {
			return err
		}
	}
	if id != r.Turn.TaskID {
		return a.forgetTask(ctx, id)
	}
	return a.update(ctx, func(r *record) {
		if r.Turn.Claimed && !r.Turn.FromPool {
			r.Conversation.LeftTaskID = id
		}
		r.clearTurn()
	})
}

// releaseOf returns the update that gives a task back. It says if the command has ended by itself
// while it worked on that task, so that the bus keeps the task from ending one agent after the other.
func (a *agent) releaseOf(task *coordv1.Task) *coordv1.UpdateTaskRequest {
	r := a.record()
	process := supervisor.ReadState(a.supervisorDir)
	endedByItself := !process.Live() && !r.wasStopped(process) && !a.wasCutOff(r, process)
	wasNeverTyped := r.Turn.TaskID == task.GetId() && r.Turn.FromPool
	wasWaiting := r.hasSetAside(task.GetId()) || waitReasonOf(task) != ""
	if !endedByItself || wasNeverTyped || wasWaiting {
		return &coordv1.UpdateTaskRequest{Status: "pending", Note: stoppedNote}
	}
	note := fmt.Sprintf("%s: %s %s", stoppedNote, r.Name, process.Reason)
	return &coordv1.UpdateTaskRequest{Status: "pending", Note: note, HolderEnded: true}
}

// hasBegun reports whether the fleet has given a task back for this very agent.
func (r record) hasBegun(task *coordv1.Task) bool {
	return task.GetParties().GetFormerHolderId() == r.ID && strings.HasPrefix(task.GetNote(), stoppedNote)
}
