package local

// This file types the line for a task, once the editor is ready for it.

import (
	"context"
	"errors"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/tmux/typist"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// firstHookDelay is how long an editor is left alone after its first hook, which can
	// come before its opening dialogs.
	firstHookDelay = time.Second
	// mailWakeTimeout is how long unread mail has to wake an editor, before it is told to go on.
	mailWakeTimeout = 5 * time.Second
	// editorWakeTimeout takes its place for a known editor. Codex can take ten seconds over a queued
	// wake-up, which would then come after the mail was read.
	editorWakeTimeout = 20 * time.Second
)

const (
	errNoHookYet waitError = waitsBeforeHooks + seeAttach
	errPaused    waitError = "it is paused, so its task waits until a person runs `coord resume`"
)

// deliver types the line for the queued task into the pane, once the editor is ready for it.
func (w *worker) deliver(ctx context.Context, r record, process supervisor.State) error {
	task, err := w.getTask(ctx, r.Turn.TaskID)
	if err != nil {
		return err
	}
	isReady := task.GetStatus() == "pending" && r.Turn.PromptKind == promptTask
	isInProgress := r.holds(task) && waitReasonOf(task) == "" && !isChecking(task)
	// Unless the fleet has claimed it, the agent has.
	knowsTask := r.Turn.PromptKind != promptTask || (!r.Turn.Claimed && !r.Turn.FromPool)
	switch {
	case !isReady && !isInProgress:
		return w.clearTurn(ctx) // If the agent holds it, it is looked at again with its other tasks.
	case isInProgress && knowsTask && (r.isMidTurn(process) || r.isPlain(process)):
		return w.update(ctx, func(r *record) { r.continueWith(task, process) })
	}

	maxBytes, err := w.awaitTurn(ctx, r, process, task)
	switch {
	case maxBytes > 0:
		return w.dispatch(ctx, r, process, task, maxBytes)
	case r.Turn.FromPool:
		return w.returnToPool(ctx, r, task, err)
	}
	return err
}

// awaitTurn is [worker.awaitPane] for a turn on a task, which a token budget can hold back too.
func (w *worker) awaitTurn(ctx context.Context, r record, process supervisor.State, task *coordv1.Task) (maxBytes int, _ error) {
	reason, err := w.overBudget(ctx, r, task)
	if err != nil {
		return 0, err
	}
	if reason != "" {
		return 0, taskWaits(task, reason)
	}
	return w.awaitPane(ctx, r, process)
}

// awaitPane returns how many bytes can be typed into the editor now. If none, it sees to the next poll.
func (w *worker) awaitPane(ctx context.Context, r record, process supervisor.State) (maxBytes int, _ error) {
	if isDue, err := w.isDue(ctx, r, process); !isDue {
		return 0, err
	}
	maxBytes, err := r.target(process).Ready(ctx)
	if err != nil {
		w.pollIn(panePollInterval(r.quietFor()))
		return 0, waitError("its task waits, as " + err.Error())
	}
	return maxBytes, nil
}

// dispatch types the line for the queued task, having claimed the task if need be.
func (w *worker) dispatch(ctx context.Context, r record, process supervisor.State, task *coordv1.Task, maxBytes int) (err error) {
	if r.Turn.PromptKind == promptTask {
		task, err = w.takeTask(ctx, r, process, task)
		if task == nil || err != nil {
			return err
		}
	}

	line := prompt{agent: r, task: task, introduce: r.awaitsIntroduction(process)}
	var texts []string
	if line.introduce {
		line.recap, texts = w.recap(ctx, r, process)
	}
	if r.isPeersText(task) && (r.Turn.PromptKind == promptTask || line.recap != "") {
		texts = append(texts, quoteTask(task))
	}
	w.offerQuotations(task.GetId(), texts)
	return w.typeTask(ctx, r, process, line.line(maxBytes))
}

// awaitsIntroduction reports whether nothing has been typed into the current run of the command.
func (r record) awaitsIntroduction(process supervisor.State) bool {
	return r.IntroducedAt.Before(process.StartedAt)
}

// isDue reports whether the editor is to be typed into now. If not, it sees to the next poll.
func (w *worker) isDue(ctx context.Context, r record, process supervisor.State) (bool, error) {
	if !r.isReady(process) {
		return false, w.awaitStart(process)
	}
	if left := firstHookDelay - time.Since(r.LastHookAt); left > 0 && r.awaitsIntroduction(process) {
		w.pollIn(left)
		return false, nil
	}

	entry, err := w.rosterEntry(ctx)
	// A new run does not wait for its mail to wake it, since only the typed line has its recap.
	hasMail := entry.GetUnread() > 0 && entry.GetHeld() == ""
	mailMayWake := hasMail && r.Turn.PromptKind == promptContinue && !r.awaitsIntroduction(process)
	switch left := r.wakeTimeout() - time.Since(r.Turn.Since); {
	case err != nil:
		return false, err
	case entry.GetPaused():
		w.watchPauses(ctx)
		return false, errPaused
	case isInTurn(entry) && r.hasFiredHook(process):
		return false, nil // Mail has woken it first, and a hook tells when that turn is over.
	case mailMayWake && left > 0:
		w.pollIn(left)
		return false, nil
	}
	return true, nil
}

func (r record) wakeTimeout() time.Duration {
	if r.runsEditor() {
		return editorWakeTimeout
	}
	return mailWakeTimeout
}

// awaitStart sees to the next poll for a command that is not ready yet. It returns why not, once that
// has taken long.
func (w *worker) awaitStart(process supervisor.State) error {
	if left := hookTimeout - time.Since(process.StartedAt); left >= 0 {
		w.pollIn(left)
		return nil
	}
	return errNoHookYet
}

// typeTask types the line for a task, and moves the turn from where it is in before to [stepTyped].
func (w *worker) typeTask(ctx context.Context, before record, process supervisor.State, line string) error {
	// The step is stored first, so that if the daemon dies here, the next does not type the task again.
	stillQueued := false
	err := w.update(ctx, func(r *record) {
		stillQueued = r.Turn.Step == stepQueued // A hook may have come meanwhile.
		if stillQueued {
			r.markTyped()
		}
	})
	if err != nil || !stillQueued {
		return err
	}

	err = before.target(process).Type(ctx, line)
	if _, nothingTyped := errors.AsType[typist.Held](err); nothingTyped {
		updateErr := w.update(ctx, func(r *record) {
			r.Turn.Step = stepQueued
			r.Turn.Since = before.Turn.Since
			r.Turn.FromPool = before.Turn.FromPool
			r.IntroducedAt = before.IntroducedAt
		})
		return errors.Join(err, updateErr)
	}
	if err != nil || before.runsEditor() {
		return err
	}
	return w.update(ctx, func(r *record) { r.Turn.TypedEarly = !r.hasFiredHook(process) })
}

// markTyped begins [stepTyped].
func (r *record) markTyped() {
	r.Turn.begin(stepTyped)
	r.Turn.Claimed = true
	r.Turn.FromPool = false
	r.Turn.TypedEarly = false
	r.Turn.SeenInInput = false
	r.Turn.Submitted = false
	r.IntroducedAt = time.Now()
}
