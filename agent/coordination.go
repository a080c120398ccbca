package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/store"
)

// storeWorkspace names the one workspace in a daemon's store. It is fixed, so
// that the file means the same under any folder's name.
const storeWorkspace = "local"

func startStore(ctx context.Context, d *daemon) error {
	db, err := store.OpenSQLite(ctx, d.ws.StorePath())
	if err != nil {
		return err
	}
	d.onClose(db.Close)
	d.store, err = db.Workspace(ctx, storeWorkspace)
	return err
}
