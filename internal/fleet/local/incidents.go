package local

// This file puts what happens to an agent's command in the audit trail.

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/scrub"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxIncidentBytes is how much is kept of an incident's text.
const maxIncidentBytes = 1000

// reportIncident puts an event about the agent in the audit trail. If alert is set, the person gets it as a message.
func (a *agent) reportIncident(ctx context.Context, action, detail, alert string) error {
	_, err := a.incidents.ReportIncident(ctx, &coordv1.ReportIncidentRequest{
		Caller: a.record().newCaller(),
		Action: action,
		Detail: summarize(detail),
		Alert:  summarize(alert),
		Login:  proc.Origin(os.Getenv).GetLogin(),
	})
	return unlessPointless(err)
}

// summarize returns what may leave this machine of a text. The later lines of an error quote a pane or a program.
func summarize(text string) string {
	firstLine, _, _ := strings.Cut(text, "\n")
	return fleet.Clip(scrub.Text(firstLine), maxIncidentBytes)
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
