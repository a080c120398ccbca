package work

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// completeOnOldHub is for a hub that cannot store a task's work or its check. It must not seem
// that either has been done.
func (s *Service) completeOnOldHub(ctx context.Context, u *update) (*coordv1.Task, error) {
	const cause = "the hub runs an older coord than this machine"
	if checkout := u.checkout(); isCheckout(checkout) {
		land, err := settings.PeekLand(ctx, workspace.RepositoryOf(checkout))
		if err != nil {
			return nil, err
		}
		if len(land.Check) > 0 {
			return nil, errcode.Refused.Errorf("the task's work cannot be checked, since %s; upgrade the hub", cause)
		}
	}

	task, err := s.forward(ctx, u)
	if err == nil {
		task.CodeNote = "No work is recorded for it, since " + cause + "."
	}
	return task, err
}
