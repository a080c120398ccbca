package local

// This file has an agent go on after its command has been started again.

import (
	"context"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxCrashesInTurn is the crash at which a task is blocked, if no turn on it has ended in between.
const maxCrashesInTurn = 6

// restarts is what the fleet keeps track of from one run of an agent's command to the next.
type restarts struct {
	// EditorFolder is where the editor keeps conversations, in the environment of its latest launch.
	EditorFolder string `json:"editor_folder,omitempty"`
	// Relaunched says that the present supervisor is not its first.
	Relaunched bool `json:"relaunched,omitempty"`
	// WhenFree says that it is to start afresh once it has no task.
	WhenFree bool `json:"when_free,omitempty"`
	// StillStale is the [staleness] that its last restart has left, and that another would leave too.
	StillStale staleness `json:"still_stale,omitzero"`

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

	if err := w.registerRun(ctx, r, process); err != nil {
		return err
	}
	if err := w.endLimitOfLastRun(ctx, r, process); err != nil {
		return err
	}
	if err := w.reportRun(ctx, r, process); err != nil {
		return err
	}
	if err := w.watchForFirstTurn(ctx, w.record(), process); err != nil {
		return err
	}
	return w.restartIfFree(ctx, r, process)
}

// afterCrash has the task typed again for a new run of the editor. The supervisor gives up only on
// crashes that come quickly, so a task that keeps bringing slow ones is blocked here.
func (w *worker) afterCrash(ctx context.Context, r record) error {
	if r.Turn.Crashes+1 == maxCrashesInTurn {
		note := fmt.Sprintf("the editor of %s has crashed %d times on it; see `coord fleet show %[1]s`", r.Name, maxCrashesInTurn)
		return w.endTurn(ctx, r, &coordv1.UpdateTaskRequest{Status: "blocked", Note: note})
	}
	wasWorking := r.Turn.Step == stepWorking
	return w.update(ctx, func(r *record) {
		if wasWorking || r.Turn.PromptKind != promptTask {
			r.Turn.Resumed = true
		}
		r.Turn.Step = stepQueued
		r.Turn.PromptKind = promptTask
		r.Turn.Retries = 0
		r.Turn.Crashes++
	})
}

// registration returns the request that puts the agent on the roster, with the role that it serves.
func (r record) registration() *coordv1.RegisterRequest {
	return &coordv1.RegisterRequest{Caller: r.newCaller(), Role: r.servedRole(), Project: r.Project}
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

// registerRun has the roster show an editor as idle that the supervisor has started again, and that
// has fired no hook since. The last run has left it as working or as gone.
func (w *worker) registerRun(ctx context.Context, r record, process supervisor.State) error {
	isKnown := process.Runs == 1 || r.hasFiredHook(process) || w.registeredFor.Equal(process.StartedAt)
	if isKnown || r.LastHookAt.IsZero() {
		return nil
	}
	if _, err := w.roster.Register(ctx, r.registration()); err != nil {
		return err
	}
	w.registeredFor = process.StartedAt
	return w.update(ctx, func(r *record) { r.MidTurn = r.isMidTurn(process) })
}
