package local

// This file finds what keeps an agent from working.

import (
	"context"
	"errors"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/tmux/typist"
	"github.com/agentcoord/coord/internal/text/scrub"
	"github.com/agentcoord/coord/internal/text/troublekind"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Nothing tells of a dialog that fires no hook, so the pane of a quiet editor is looked at,
// less often the longer it has been quiet.
const (
	minLookInterval = 2 * time.Second
	maxLookInterval = time.Minute
	// maxWaitingInterval takes the place of that while the pane waits for a person.
	maxWaitingInterval = 5 * time.Second
)

const (
	waitsBeforeHooks = "its editor has fired no hook yet, and may be asking whether to trust the folder"
	waitsUnconfirmed = "no hook has shown it working on its task"
)

// findTrouble returns what keeps the agent from working, or nil.
func (w *worker) findTrouble(process supervisor.State, waitReason error) *coordv1.Trouble {
	r := w.record()
	keepsFailing := waitReason != nil && !isWait(waitReason) && w.retryPause == maxRetryPause

	switch {
	case !process.Live():
		return r.troubleAfterEnd(process)
	case r.PaneWait != "":
		return r.newTrouble(troublekind.Waiting, r.PaneWait)
	case w.describeBudget() != "":
		return r.newTrouble(troublekind.Budget, w.describeBudget())
	case keepsFailing:
		return r.newTrouble(troublekind.Held, waitReason.Error())
	}
	return nil
}

// troubleAfterEnd is the trouble of an agent whose command will not run again.
func (r record) troubleAfterEnd(process supervisor.State) *coordv1.Trouble {
	switch {
	case process.Phase == supervisor.GaveUp:
		return r.newTrouble(troublekind.Failed, "its command "+process.Reason)
	case r.wasStopped(process):
		return r.newTrouble(troublekind.Stopped, "it was stopped")
	}
	return r.newTrouble(troublekind.Exited, "its command "+process.Reason)
}

func (r record) newTrouble(kind, text string) *coordv1.Trouble {
	return &coordv1.Trouble{Kind: kind, Text: scrub.Text(text), FleetName: r.Name}
}

// followPane keeps in the record whether the agent's pane needs a person.
func (w *worker) followPane(ctx context.Context, process supervisor.State, waitReason error) error {
	r := w.record()
	paneWait := w.findPaneWait(ctx, r, process, waitReason)
	if paneWait == r.PaneWait {
		return nil
	}
	return w.update(ctx, func(r *record) { r.PaneWait = paneWait })
}

// findPaneWait returns why the pane needs a person, or "". It sees to the next look.
func (w *worker) findPaneWait(ctx context.Context, r record, process supervisor.State, waitReason error) string {
	// A plain command may show anything, and the wait of a limited editor has a state of its own.
	if process.Phase != supervisor.Running || !r.firesHooks(process) || r.isLimited() {
		return ""
	}
	quiet := min(time.Since(r.LastHookAt), time.Since(process.StartedAt))
	if quiet < minLookInterval {
		w.pollIn(minLookInterval - quiet)
		return ""
	}

	interval := min(max(quiet/4, minLookInterval), maxLookInterval)
	if r.PaneWait != "" || waitReason != nil {
		interval = min(interval, maxWaitingInterval)
	}
	if left := interval - time.Since(w.shown.lookedAt); left > 0 {
		w.pollIn(left)
		return r.PaneWait
	}
	w.shown.lookedAt = time.Now()
	w.pollIn(interval)

	_, err := r.target(process).Ready(ctx)
	held, _ := errors.AsType[typist.Held](err)
	return r.judgePane(process, held, waitReason != nil)
}

// judgePane returns why a pane needs a person, or "". Held is why it cannot be typed into, if
// it cannot, and workWaits says that the agent's turn cannot go on.
func (r record) judgePane(process supervisor.State, held typist.Held, workWaits bool) string {
	// Once the agent shows as waiting, the worker no longer tries to type, and so names no reason.
	isInTheWay := held != "" && (workWaits || r.PaneWait == string(held))
	isSettled := time.Since(process.StartedAt) > hookTimeout

	switch {
	case held == typist.HeldDialog:
		return string(held)
	case !r.isReady(process) && isSettled:
		return waitsBeforeHooks
	case held == typist.HeldBusy, r.isMidTurn(process):
		return ""
	case r.Turn.Step == stepTyped && r.runsEditor() && time.Since(r.Turn.Since) > lostAfter:
		return waitsUnconfirmed
	case isInTheWay && isSettled && r.Turn.Step != stepTyped:
		return string(held)
	}
	return ""
}
