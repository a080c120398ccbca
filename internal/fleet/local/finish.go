package local

// This file ends a turn, and tells the bus what became of its task.

import (
	"context"
	"encoding/json"

	"github.com/agentcoord/coord/internal/text/scrub"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// completeTask completes the task of a turn that is over, unless the agent has given it another status.
func (w *worker) completeTask(ctx context.Context, r record) error {
	task, err := w.getTask(ctx, r.Turn.TaskID)
	if err != nil {
		return err
	}
	if task.GetStatus() != "in_progress" {
		return w.clearTurn(ctx)
	}
	return w.endTurn(ctx, r, &coordv1.UpdateTaskRequest{Status: "completed", Result: replyAsResult(r.Turn.Reply)})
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

// endTurn gives the turn's task an outcome, and clears the turn. A task that has ended, or has
// passed to another agent, is left as it is.
func (w *worker) endTurn(ctx context.Context, r record, outcome *coordv1.UpdateTaskRequest) error {
	if r.Turn.TaskID == "" {
		return w.clearTurn(ctx)
	}
	if !r.Turn.Claimed {
		// Only its holder can end a task. If the claim fails, the update fails for the same reason.
		_, _ = w.tasks.ClaimTask(ctx, &coordv1.ClaimTaskRequest{Caller: r.newCaller(), Id: r.Turn.TaskID})
	}

	outcome.Caller = r.newCaller()
	outcome.Id = r.Turn.TaskID
	if _, err := w.tasks.UpdateTask(ctx, outcome); err != nil && !isRefusal(err) {
		return err
	}
	return w.clearTurn(ctx)
}

// isRefusal reports whether the bus has said no, which is final, as opposed to not being reached.
func isRefusal(err error) bool {
	switch errcode.Of(err) {
	case errcode.NotFound, errcode.Refused, errcode.Forbidden, errcode.Conflict:
		return true
	}
	return false
}

func (w *worker) clearTurn(ctx context.Context) error {
	return w.update(ctx, func(r *record) {
		r.Turn = turn{}
		r.Stalled = false
	})
}

// suspendTurn gives the agent's task back to its queue, since the agent is about to be stopped on
// purpose. The caller holds [agent.lock].
func (a *agent) suspendTurn(context.Context) error { return nil } // SKELETON
