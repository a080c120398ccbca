package local

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Sync implements [fleet.LocalBackend].
func (b *backend) Sync(ctx context.Context, name string) (*coordv1.SyncFleetAgentResponse, error) {
	a, unlock, err := b.findAndLockProvisioned(ctx, name, "synced")
	if err != nil {
		return nil, err
	}
	defer unlock()

	// A git that is killed leaves a lock, and half of the files changed.
	message, err := b.work.Sync(context.WithoutCancel(ctx), a.record().member(), b.neutralEnv())
	if err != nil {
		return nil, err
	}
	return &coordv1.SyncFleetAgentResponse{Agent: a.describeWithRoster(ctx), Message: message}, nil
}
