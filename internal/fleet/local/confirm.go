package local

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/tmux/typist"
)

const (
	// maxRetries bounds how often one task is typed again, or given another Enter.
	maxRetries = 5
	// lostAfter is how long a text that is nowhere to be seen may still be on its
	// way. On a loaded machine, opencode shows nothing of it for ten seconds.
	lostAfter = 25 * time.Second
	// shortIDLength is how much of a task's id is looked for on the screen, where a row
	// could end in the middle of the whole id.
	shortIDLength = 8
)

const errUnconfirmed waitError = waitsUnconfirmed + seeAttach

// confirm follows a task that was typed, until a hook shows it.
func (w *worker) confirm(ctx context.Context, r record, process supervisor.State) error {
	waited := time.Since(r.Turn.Since)
	// Only an editor's text is typed again, so there is no more to see of another command's after a while.
	mayBeLost := !r.Turn.Submitted && r.Turn.Retries < maxRetries && (r.runsEditor() || waited < lostAfter)
	if mayBeLost {
		w.pollIn(panePollInterval(waited))
		if err := w.retryLostInput(ctx, r, r.target(process)); err != nil {
			return err
		}
	}
	hookMayCome := waited < hookTimeout
	if hookMayCome {
		w.pollIn(hookTimeout - waited)
	}
	if hookMayCome && r.runsEditor() {
		return nil
	}

	// Without hooks, only the bus shows how far the agent is.
	task, err := w.getTask(ctx, r.Turn.TaskID)
	switch {
	case err != nil:
		return err
	case !r.holds(task):
		return w.clearTurn(ctx)
	case isChecking(task):
		return w.beginStep(ctx, stepChecking)
	case waitReasonOf(task) != "":
		return w.setAside(ctx, task.GetId(), waitReasonOf(task))
	case hookMayCome:
		return nil
	}
	return errUnconfirmed
}

// retryLostInput repeats the Enter or the whole text, either of which an editor can drop while
// it starts. It does so only if the pane shows the loss: a missing hook is not enough, since hooks
// may be off and the task well under way.
func (w *worker) retryLostInput(ctx context.Context, r record, target typist.Target) error {
	waited := time.Since(r.Turn.Since)
	if target.HasUnsentText(ctx) {
		if waited <= keyInterval<<r.Turn.Retries {
			return nil
		}
		return w.pressEnterAgain(ctx, target)
	}

	_, err := target.Ready(ctx)
	inputIsEmpty := err == nil
	noHookSince := r.LastHookAt.Before(r.Turn.Since)
	switch {
	case errors.Is(err, typist.HeldBusy), inputIsEmpty && (r.Turn.SeenInInput || paneShowsTask(ctx, target, r.Turn.TaskID)):
		return w.update(ctx, func(r *record) { r.Turn.Submitted = true })
	case inputIsEmpty && r.runsEditor() && waited > lostAfter && noHookSince:
		return w.requeueLostText(ctx)
	}
	return nil
}

func (w *worker) pressEnterAgain(ctx context.Context, target typist.Target) error {
	enterErr := target.Press(ctx, keyEnter)
	updateErr := w.update(ctx, func(r *record) {
		r.Turn.Retries++
		r.Turn.SeenInInput = true
	})
	return errors.Join(enterErr, updateErr)
}

func (w *worker) requeueLostText(ctx context.Context) error {
	return w.update(ctx, func(r *record) {
		if r.Turn.Step != stepTyped {
			return // A hook has come meanwhile.
		}
		r.Turn.Step = stepQueued
		r.Turn.Retries++
		if r.Turn.PromptKind == promptTask {
			r.IntroducedAt = time.Time{}
		}
	})
}

// paneShowsTask reports whether the task's id is on the screen. If the pane cannot be read, it
// says yes, so that nothing is typed twice.
func paneShowsTask(ctx context.Context, target typist.Target, id string) bool {
	pane, err := target.Describe(ctx)
	if err != nil {
		return true
	}
	return slices.ContainsFunc(pane.Screen, func(row string) bool {
		return strings.Contains(row, id[:shortIDLength])
	})
}
