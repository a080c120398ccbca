package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/coordination"
	"github.com/agentcoord/coord/internal/rpc"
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

func startCoordination(ctx context.Context, d *daemon) error {
	router := rpc.NewRouter(nil)
	bus, err := coordination.Open(d.serving, d.store, router, coordination.Options{Name: d.ws.Name, Log: d.log})
	if err != nil {
		return err
	}
	d.coordination.Set(router)
	d.goWork(ctx, "coordination", bus.Run)
	return nil
}
