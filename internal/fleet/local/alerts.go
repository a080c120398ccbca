package local

import (
	"context"
	"os"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// alerts are the troubles of an agent that the person has been told of.
type alerts struct{} // SKELETON

// showState makes the bus's state of the agent true, and tells the person of what needs them.
// WaitReason is why its turn cannot go on, if it cannot.
func (w *worker) showState(_ context.Context, _ supervisor.State, _ error) error { return nil } // SKELETON

// reportIncident puts an event about the agent in the audit trail. If alert is set, the person gets it as a message.
func (a *agent) reportIncident(ctx context.Context, action, detail, alert string) error {
	_, err := a.incidents.ReportIncident(ctx, &coordv1.ReportIncidentRequest{
		Caller: a.record().newCaller(),
		Action: action,
		Detail: detail,
		Alert:  alert,
		Login:  proc.Origin(os.Getenv).GetLogin(),
	})
	return err
}
