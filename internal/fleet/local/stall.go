package local

import (
	"context"
	"slices"
	"time"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// maxStallInterval is the longest pause between two looks at the bus for a sign of life of a quiet agent.
	maxStallInterval = time.Minute
	// seenPrecision is how much later than the roster says an agent may have made its last call.
	seenPrecision = 10 * time.Second
)

// checkForStall has the bus flag the tasks of an agent that has gone quiet, and
// clear the flag when it is active again. The bus tells each task's sender once.
func (w *worker) checkForStall(ctx context.Context, r record) error {
	quiet := r.quietFor()
	interval := min(max(r.StallAfter, slowPoll), maxStallInterval)
	untilDue := max(r.StallAfter-quiet, interval-time.Since(w.stallCheckedAt))
	recovered := r.Stalled && quiet <= r.StallAfter
	if untilDue >= 0 && !recovered {
		w.pollIn(untilDue)
		return nil
	}
	w.stallCheckedAt = time.Now()
	w.pollIn(interval)

	if slices.ContainsFunc(w.watches.tasks.Load().GetHeld(), isChecking) {
		return nil // It is waiting for the check, which has a time limit of its own.
	}

	entry, err := w.rosterEntry(ctx)
	if entry == nil {
		return err
	}
	quietOnBus, err := w.quietOnBus(ctx, r, entry)
	if err != nil {
		return err
	}
	quiet = min(quiet, quietOnBus)
	if quiet <= r.StallAfter {
		return w.reportStall(ctx, 0)
	}
	return w.reportStall(ctx, quiet)
}

// reportStall has the bus flag the agent's tasks as quiet for so long, or clear the flag if that is 0.
func (a *agent) reportStall(ctx context.Context, quiet time.Duration) error {
	name, err := a.rosterName(ctx)
	if err != nil {
		return err
	}
	if _, err := a.tasks.ReportStall(ctx, &coordv1.ReportStallRequest{Agent: name, QuietMs: quiet.Milliseconds()}); err != nil {
		return err
	}

	open, err := a.tasks.ListTasks(ctx, &coordv1.ListTasksRequest{Agent: name, Status: "in_progress", Limit: 1})
	if err != nil {
		return err
	}
	stalled := quiet > 0 && len(open.GetTasks()) > 0
	if stalled == a.record().Stalled {
		return nil
	}
	return a.update(ctx, func(r *record) { r.Stalled = stalled })
}

// quietOnBus returns how long the bus has had no sign of life of the agent's own.
func (w *worker) quietOnBus(ctx context.Context, r record, entry *coordv1.Agent) (time.Duration, error) {
	if r.LastHookAt.IsZero() && !r.runsEditor() {
		return time.Since(time.UnixMilli(entry.GetSeenAt())) - seenPrecision, nil
	}
	// An editor also counts as seen when its sessions reconnect, and some seconds after each hook.
	// So only what it has done counts.
	filter := &coordv1.AuditFilter{Agent: entry.GetName()}
	resp, err := w.audit.ListEvents(ctx, &coordv1.ListEventsRequest{Filter: filter, Limit: 1})
	if len(resp.GetEvents()) == 0 {
		return never, err
	}
	return time.Since(time.UnixMilli(resp.GetEvents()[0].GetTs())), nil
}

// quietFor returns the time since the last hook or the last change of the turn, whichever is later.
func (r record) quietFor() time.Duration {
	return min(time.Since(r.LastHookAt), time.Since(r.Turn.Since))
}
