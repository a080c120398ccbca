package local

// This file decides what the end of a turn, or of a check, means for the task.

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/text/scrub"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// maxRefusalBytes is how much of a refusal goes into a task's note.
const maxRefusalBytes = 2000

// afterTurn deals with the task of a turn that is over. If the agent has neither ended it nor has
// anything to wait for, it is reminded the first time, and the task is completed the second.
func (w *worker) afterTurn(ctx context.Context, r record, process supervisor.State) error {
	task, err := w.getTask(ctx, r.Turn.TaskID)
	switch {
	case err != nil:
		return err
	case !r.holds(task):
		return w.clearTurn(ctx)
	case isChecking(task):
		return w.beginStep(ctx, stepChecking)
	}

	state, err := w.findWaitState(ctx, task, true)
	if err != nil {
		return err
	}
	wasReminded := r.Turn.PromptKind == promptReminder
	switch {
	case state.waitsFor != "" && (wasReminded || !state.waitsForOldRequest):
		return w.setAside(ctx, task.GetId(), state.waitsFor)
	case w.record().isMidTurn(process):
		// Another turn has begun meanwhile, and its files may be half written.
		return w.update(ctx, func(r *record) { r.continueWith(task, process) })
	case wasReminded && state.responses == r.Turn.Responses:
		return w.completeWithReply(ctx, r, task)
	}
	return w.update(ctx, func(r *record) {
		r.Turn = turn{
			TaskID:     task.GetId(),
			Claimed:    true,
			PromptKind: promptReminder,
			Responses:  state.responses,
			Reply:      r.Turn.Reply, // It is the result if the command exits before the reminder.
		}
		r.Turn.begin(stepQueued)
	})
}

// completeWithReply completes the turn's task for the agent, or starts its check. After a
// rejection it blocks the task instead: the work may be what was rejected, and could land by itself.
func (w *worker) completeWithReply(ctx context.Context, r record, task *coordv1.Task) error {
	rejected, err := w.findRejection(ctx, task)
	if err != nil {
		return err
	}
	if rejected != nil {
		note := fmt.Sprintf("request %.8s was rejected, and %s has not ended the task; "+
			"read its change with `coord task diff %.8s`, and complete or cancel it",
			rejected.GetId(), task.GetAssignedAgent(), task.GetId())
		return w.endTurn(ctx, r, &coordv1.UpdateTaskRequest{Status: "blocked", Note: note})
	}

	task, err = w.updateTask(ctx, r.Turn.TaskID, &coordv1.UpdateTaskRequest{
		Status: "completed",
		Result: replyAsResult(r.Turn.Reply),
	})
	switch {
	case isRefusal(err):
		return w.blockRefused(ctx, r, err)
	case err != nil:
		return err
	case r.holds(task):
		return w.beginStep(ctx, stepChecking)
	}
	return w.clearTurn(ctx)
}

// blockRefused tells the sender of a task that could not be completed, since another turn would
// meet the same refusal. It leaves a task that was refused because it has just changed.
func (w *worker) blockRefused(ctx context.Context, r record, refusal error) error {
	task, err := w.getTask(ctx, r.Turn.TaskID)
	if err != nil {
		return err
	}
	if !r.holds(task) || waitReasonOf(task) != "" {
		return w.clearTurn(ctx)
	}
	note := "it cannot be completed: " + fleet.Clip(refusal.Error(), maxRefusalBytes)
	return w.endTurn(ctx, r, &coordv1.UpdateTaskRequest{Status: "blocked", Note: note})
}

// replyAsResult makes a task's result of an editor's reply. The reply was meant for a terminal,
// so its credentials are taken out.
func replyAsResult(reply string) *coordv1.Json {
	if reply == "" {
		return nil
	}
	text, _ := json.Marshal(map[string]string{"reply": scrub.Text(reply)}) //nolint:errchkjson // strings always encode
	return &coordv1.Json{Text: string(text)}
}

// followCheck keeps the agent from other tasks until the check on its work is over, since it may
// have to mend that work.
func (w *worker) followCheck(ctx context.Context, r record, process supervisor.State) error {
	task, err := w.getTask(ctx, r.Turn.TaskID)
	switch {
	case err != nil:
		return err
	case !r.holds(task):
		return w.clearTurn(ctx)
	case isChecking(task):
		return nil
	case waitReasonOf(task) != "":
		return w.setAside(ctx, task.GetId(), waitReasonOf(task))
	}
	return w.update(ctx, func(r *record) { r.continueWith(task, process) })
}

// endTurn gives the turn's task a status, and clears the turn. A task that has ended, or has
// passed to another agent, is left as it is.
func (a *agent) endTurn(ctx context.Context, r record, outcome *coordv1.UpdateTaskRequest) error {
	if r.Turn.TaskID == "" {
		return a.clearTurn(ctx)
	}
	if !r.Turn.Claimed {
		// Only its holder can end a task. If the claim fails, the update fails for the same reason.
		_, _ = a.tasks.ClaimTask(ctx, &coordv1.ClaimTaskRequest{Caller: r.newCaller(), Id: r.Turn.TaskID})
	}
	if _, err := a.updateTask(ctx, r.Turn.TaskID, outcome); err != nil && !isRefusal(err) {
		return err
	}
	return a.clearTurn(ctx)
}

// updateTask changes a task in the agent's name. An outcome records the agent's work.
func (a *agent) updateTask(ctx context.Context, id string, req *coordv1.UpdateTaskRequest) (*coordv1.Task, error) {
	req.Caller = a.record().newCaller()
	req.Id = id
	resp, err := a.work.UpdateTask(ctx, req)
	return resp.GetTask(), err
}

// isRefusal reports whether the answer is no, which is final, as opposed to the bus not being reached.
func isRefusal(err error) bool {
	switch errcode.Of(err) {
	case errcode.NotFound, errcode.Refused, errcode.Forbidden, errcode.Conflict, errcode.Invalid, errcode.TooLarge:
		return true
	}
	return false
}

func (a *agent) beginStep(ctx context.Context, next step) error {
	return a.update(ctx, func(r *record) {
		r.Turn.begin(next)
		r.Stalled = false
	})
}

func (a *agent) clearTurn(ctx context.Context) error { return a.update(ctx, (*record).clearTurn) }

func (r *record) clearTurn() {
	r.Turn = turn{}
	r.Stalled = false
}
