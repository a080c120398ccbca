package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/backup"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func startBackup(_ context.Context, d *daemon) error {
	return coordv1.DRPCRegisterBackupService(d.local, backup.Service{Store: d.store, Dir: d.ws.Dir()})
}
