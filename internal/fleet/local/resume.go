package local

// This file has an agent go on after its command has been started again.

import (
	"cmp"
	"context"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// restarts is what the fleet keeps track of from one run of an agent's command to the next.
type restarts struct {
	// EditorFolder is where the editor keeps conversations, in the environment of its latest launch.
	EditorFolder string `json:"editor_folder,omitempty"`
	// Relaunching says that [stageCreating] is that of a restart, which can be tried again.
	Relaunching bool `json:"relaunching,omitempty"`
	// Relaunched says that the present supervisor is not its first.
	Relaunched bool `json:"relaunched,omitempty"`
	// WhenFree says that it is to start afresh once it has no task.
	WhenFree bool `json:"when_free,omitempty"`

	// CrashReportedAt is the time of the latest crash that is in the audit trail.
	CrashReportedAt time.Time `json:"crash_reported_at,omitzero"`
	// RunReportedAt is the start of the latest run that is in it.
	RunReportedAt time.Time `json:"run_reported_at,omitzero"`
	// ReleasedRunAt is the start of the latest run whose tasks and reservations have been freed.
	ReleasedRunAt time.Time `json:"released_run_at,omitzero"`
}

// followRun does what is due once in each run of the command, and once after each crash.
func (w *worker) followRun(ctx context.Context, r record, process supervisor.State) error {
	if process.Live() {
		// If this cannot be written, as on a full disk, the agent can work all the same.
		_ = w.updateBookmark(r, process)
	}
	if err := w.reportCrashes(ctx, process); err != nil {
		return err
	}
	switch {
	case !process.Live():
		return w.releaseAfterExit(ctx, r, process)
	case process.Phase != supervisor.Running:
		return nil
	}

	if err := w.forgetEarlierTurn(ctx, r, process); err != nil {
		return err
	}
	if err := w.reportRun(ctx, r, process); err != nil {
		return err
	}
	if err := w.watchForFirstTurn(ctx, r, process); err != nil {
		return err
	}
	return w.restartIfFree(ctx, r, process)
}

// reportCrashes puts each crash in the audit trail once, also those while no daemon ran.
func (a *agent) reportCrashes(ctx context.Context, process supervisor.State) error {
	crashes := process.Crashes
	if process.WasEndedFromOutside() && process.Runs > 0 && !a.record().wasStopped(process) {
		// One that was killed has left no time of its end.
		crashes = append(crashes, supervisor.Crash{At: cmp.Or(process.EndedAt, process.StartedAt), Reason: process.Reason})
	}
	for _, crash := range crashes {
		if !crash.At.After(a.record().Restarts.CrashReportedAt) {
			continue
		}
		if err := a.reportIncident(ctx, "agent.crash", crash.Reason, ""); err != nil {
			return err
		}
		if err := a.update(ctx, func(r *record) { r.Restarts.CrashReportedAt = crash.At }); err != nil {
			return err
		}
	}
	return nil
}

// isRestarted reports whether the command has run before its present run.
func (r record) isRestarted(process supervisor.State) bool {
	return process.Runs > 1 || r.Restarts.Relaunched
}

// hasResumed reports whether the editor is in the conversation that it had before. One that has
// fired no hook yet is taken to be.
func (r record) hasResumed(process supervisor.State) bool {
	return process.Resumed != "" && process.Resumed == r.Conversation.Bookmark.ID
}

// forgetEarlierTurn mends the bus's state of an editor that was killed in a turn while no daemon
// ran, and whose new run fires no hook before its first prompt.
func (w *worker) forgetEarlierTurn(ctx context.Context, r record, process supervisor.State) error {
	if process.Runs == 1 || r.hasFiredHook(process) || !r.MidTurn {
		return nil
	}
	if _, err := w.roster.Register(ctx, &coordv1.RegisterRequest{Caller: r.newCaller()}); err != nil {
		return err
	}
	return w.update(ctx, func(r *record) { r.MidTurn = r.isMidTurn(process) })
}

// reportRun says in the audit trail how a restarted editor has gone on, once that is known.
func (w *worker) reportRun(ctx context.Context, r record, process supervisor.State) error {
	isKnown := process.Resumed == "" || r.hasFiredHook(process)
	isReported := !process.StartedAt.After(r.Restarts.RunReportedAt)
	if !r.runsEditor() || !r.isRestarted(process) || !isKnown || isReported {
		return nil
	}

	var detail string
	switch {
	case r.hasResumed(process):
		detail = "resumed its conversation"
	case process.Resumed != "":
		detail = "started afresh: the editor did not open its conversation"
	case process.WhyAfresh != "":
		detail = "started afresh: " + process.WhyAfresh
	default:
		detail = "started afresh"
	}
	if err := w.reportIncident(ctx, "agent.restart", detail, ""); err != nil {
		return err
	}
	return w.update(ctx, func(r *record) { r.Restarts.RunReportedAt = process.StartedAt })
}
