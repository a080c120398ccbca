package hooks

import (
	"context"
	"time"

	"github.com/agentcoord/coord/internal/guard/editcheck"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Offline answers a hook in the hook's own process, when the daemon does not. All that it
// can do is check an edit against the last known reservations, and keep the event for later.
type Offline struct {
	Workspace *workspace.Workspace
}

// Keep leaves an event for the daemon to report once it can.
func (o Offline) Keep(req *coordv1.HookRequest) error {
	return backlogOf(o.Workspace).add(req, time.Now())
}

// Hook stands in for [Service.Hook].
func (o Offline) Hook(ctx context.Context, req *coordv1.HookRequest) (*coordv1.HookResponse, error) {
	caller, err := withSession(req.GetCaller())
	if err != nil {
		return nil, err
	}
	verdict, err := editcheck.CheckFilesOffline(ctx, o.Workspace, caller, req.GetEvent().GetEdits())
	switch {
	case verdict.GetDenied():
		return denial(verdict), nil
	case verdict.GetExplanation() != "" && repliesAsContext(req.GetEvent()):
		return warningReply(verdict.GetExplanation()), nil
	}
	return &coordv1.HookResponse{}, err
}

// ConfirmHook has nothing to do, since [Offline.Hook] hands out no mail and no notice.
func (Offline) ConfirmHook(context.Context, *coordv1.ConfirmHookRequest) (*coordv1.ConfirmHookResponse, error) {
	return &coordv1.ConfirmHookResponse{}, nil
}
