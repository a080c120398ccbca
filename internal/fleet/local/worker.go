package local

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/agentcoord/coord/internal/fleet/spend"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// fastPoll is the pause between polls while the worker expects a change in the pane, of which nothing tells.
	fastPoll = 200 * time.Millisecond
	// slowPoll is the pause once that change has been long in coming.
	slowPoll = time.Second
	// maxRetryPause is the longest pause before a step that has failed is tried again.
	maxRetryPause = 10 * time.Second
	// never is the pause of a worker that only waits for events.
	never = time.Duration(math.MaxInt64)
)

// A waitError says why a turn cannot go on, where the worker has seen to it that it is
// woken. After any other error, the worker tries again by itself.
type waitError string

func (e waitError) Error() string { return string(e) }

func isWait(err error) bool {
	_, ok := errors.AsType[waitError](err)
	return ok
}

// A worker is the goroutine that hands one agent its tasks, and moves its turn through the steps.
// It runs for as long as the agent's supervisor lives, or a turn is left to finish.
//
// It keeps no plan. Each poll looks at the record, the process and the bus as they are, does what
// is due, and names the events and the time that are to bring the next poll.
type worker struct {
	*agent

	watches        watches
	pause          time.Duration   // the time until the next poll, unless an event comes first
	retryPause     time.Duration   // the pause after the last poll, if that failed
	stallCheckedAt time.Time       // when it last asked the bus about a stall
	overruns       []spend.Overrun // the budgets that the present poll has found used up
	shown          shownState
	// registeredFor is the start of the latest run that the roster has been told of.
	registeredFor time.Time
	// limitEndedFor is the start of the latest run for which the limit of the run before has been ended.
	limitEndedFor time.Time
	// announced is the snapshot of the agent's tasks whose ready ones have been announced.
	announced *coordv1.WatchAgentTasksResponse
}

// wakeWorker has the agent's worker poll at once, and starts one if there is none.
func (a *agent) wakeWorker() {
	a.Fleet.mu.Lock() // This keeps a worker from starting after Run has begun to wait for them.
	defer a.Fleet.mu.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()

	a.notify()
	if a.hasWorker || a.workerCtx.Err() != nil {
		return
	}
	a.hasWorker = true
	w := &worker{agent: a, stallCheckedAt: time.Now()}
	a.workers.Go(func() { w.run(a.workerCtx) })
}

func (w *worker) run(ctx context.Context) {
	release := w.opts.Hold()
	defer release()
	defer w.watches.close()
	defer w.flushAtShutdown(ctx)

	for w.poll(ctx) {
		w.watches.dropUnwanted()
		select {
		case <-w.changed:
		case <-time.After(w.pause):
		case <-ctx.Done():
			return
		}
	}
}

// flushAtShutdown stores what hooks have changed since the last poll, if the daemon is leaving.
func (w *worker) flushAtShutdown(ctx context.Context) {
	if ctx.Err() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), slowPoll)
	defer cancel()
	unlock, err := w.lock(ctx)
	if err != nil {
		return // A request is changing the agent, and stores its record.
	}
	defer unlock()
	if w.record().Stage == stageNone { // The record of a deleted agent must not come back.
		_ = w.flush(ctx) // The next daemon then goes on as after a kill.
	}
}

// pollIn has the next poll come after d at the latest.
func (w *worker) pollIn(d time.Duration) { w.pause = min(w.pause, d) }

// panePollInterval returns the pause between looks at a pane in which a change has been awaited for so long.
func panePollInterval(waited time.Duration) time.Duration {
	if waited < hookTimeout {
		return fastPoll
	}
	return slowPoll
}

// poll does what is due, and reports whether the worker is still needed.
func (w *worker) poll(ctx context.Context) (needed bool) {
	unlock, err := w.lock(ctx)
	if err != nil {
		return false
	}
	defer unlock()
	process := supervisor.ReadState(w.supervisorDir)
	r := w.record()

	var waitReason error
	if r.Stage == stageNone {
		waitReason = w.pollTurn(ctx, r, process)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.isOverBudget = len(w.overruns) > 0
	w.waitReason = ""
	if waitReason != nil {
		w.waitReason = waitReason.Error()
	}
	// The turn of an agent that was cut off goes on with a restart, which starts a worker.
	hasTurn := w.rec.Turn.Step != stepNone && !errors.Is(waitReason, errCutOff)
	w.hasWorker = r.Stage == stageNone && (process.Live() || hasTurn || w.retryPause > 0)
	return w.hasWorker
}

// pollTurn moves the turn on and arranges the next poll. It returns why the turn cannot go on, if it cannot.
func (w *worker) pollTurn(ctx context.Context, r record, process supervisor.State) error {
	w.pause = never
	w.overruns = nil
	w.watchTasks(ctx, r.ID)
	w.watchProcess(ctx, process)

	err := w.announceReady(ctx, r, process)
	if err == nil {
		err = w.followRun(ctx, r, process)
	}
	// An editor is interrupted even while the hub is away.
	if err == nil || r.Turn.Step == stepCanceling {
		err = cmp.Or(w.advance(ctx, w.record(), process), err)
	}
	if stateErr := w.showState(ctx, process, err); stateErr != nil {
		err = stateErr
	}
	if flushErr := w.flush(ctx); flushErr != nil {
		err = flushErr
	}
	if err == nil || isWait(err) {
		w.retryPause = 0
	} else {
		w.retryPause = min(max(2*w.retryPause, fastPoll), maxRetryPause)
		w.pollIn(w.retryPause)
	}

	step := w.record().Turn.Step
	if step != r.Turn.Step && err == nil {
		w.pollIn(0)
	}
	// An agent that has ended loses its tasks, so that is not reported while the check runs on one.
	if !process.Live() && (step == stepNone || errors.Is(err, errCutOff)) {
		// If the hub cannot be reached, it soon learns the same from the agent's silence.
		_, _ = w.roster.Heartbeat(ctx, &coordv1.HeartbeatRequest{Caller: r.newCaller(), Ended: true})
	}
	return err
}

// watchProcess has the worker woken when the state of the supervisor changes.
func (w *worker) watchProcess(ctx context.Context, process supervisor.State) {
	switch {
	case process.Phase == supervisor.Running && proc.Alive(process.Command):
		w.watchExit(ctx, process.Self)
		w.watchExit(ctx, process.Command)
	case process.Live():
		w.pollIn(fastPoll) // The supervisor is about to start the command again, or to say why not.
	}
}

// advance does the work of the turn's current step. Its error says why the turn cannot go on yet.
func (w *worker) advance(ctx context.Context, r record, process supervisor.State) error {
	predatesRun := r.Turn.Since.Before(process.StartedAt)
	switch step := r.Turn.Step; {
	case step == stepChecking:
		return w.followCheck(ctx, r, process)
	case step == stepInterrupted:
		return w.cancelTask(ctx, r, process)
	case r.isLimited() && process.Phase == supervisor.Running && step != stepCanceling:
		return w.awaitLimit(ctx, r)
	case step == stepEnded:
		return w.afterTurn(ctx, r, process)
	case step != stepNone && !process.Live():
		return w.afterExit(ctx, r, process)
	case process.Phase != supervisor.Running:
		return nil
	case step == stepNone:
		return w.findTask(ctx, r, process)
	case step == stepCanceling && predatesRun:
		return w.beginStep(ctx, stepInterrupted) // The turn has ended with its run.
	case step == stepCanceling:
		return w.interrupt(ctx, r, process)
	case step == stepQueued && (r.Turn.PromptKind == promptTask || !predatesRun):
		return w.deliver(ctx, r, process)
	case predatesRun:
		return w.afterCrash(ctx, r)
	}

	if err := w.checkForStall(ctx, r); err != nil {
		return err
	}
	if r.Turn.Step == stepTyped {
		return w.confirm(ctx, r, process)
	}
	return w.followOwnClaim(ctx, r)
}
