package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"sync"

	"storj.io/drpc"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/host/legacyimport"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/access"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// adoptAgentCoord puts the repository on the bus of agent-coord-mcp's state folder, if
// there is one, and imports that state. It only prints what goes wrong, so that the editor
// still gets its tools.
func (a *app) adoptAgentCoord(ctx context.Context, client *agentsocket.Client) {
	join := func(bus string) (*workspace.Workspace, error) {
		current, err := a.workspace()
		if err != nil {
			return nil, err
		}
		if current.Name != bus {
			if err := a.checkAdoption(ctx, current, bus); err != nil {
				return nil, err
			}
		}
		joined, _, err := a.joinWorkspace(ctx, current, bus)
		return joined, err
	}

	report, err := legacyimport.Adopt(ctx, os.Getenv, join, client)
	switch {
	case err != nil && ctx.Err() == nil:
		a.errOut.Printf("coord: %v\n", err)
	case report != nil && len(report.Skipped) > 0:
		a.errOut.Printf("coord: %d entries of agent-coord's state were skipped; see them with: coord import agent-coord\n",
			len(report.Skipped))
	}
}

// checkAdoption refuses to move the repository from ws to another bus if that would take
// it out of a pause, or off a hub. Only the person may do those.
func (a *app) checkAdoption(ctx context.Context, ws *workspace.Workspace, bus string) error {
	if err := a.checkPermission(ctx, access.AdoptBus); err != nil {
		return err
	}
	if _, err := os.Stat(ws.StorePath()); errors.Is(err, fs.ErrNotExist) {
		return nil // A workspace with no store has neither a pause nor a link.
	}

	client, err := agentsocket.New(a.clientOptions())
	if err != nil {
		return err
	}
	defer client.Close()

	link, err := client.Link().GetLink(ctx, &coordv1.GetLinkRequest{})
	if err != nil {
		return err
	}
	if link.GetLink().GetLinked() {
		return errcode.Forbidden.Errorf("only the person can take this repository off its hub; "+
			"to move it to agent-coord's bus: coord workspaces join %s", bus)
	}

	// The bridge has no session yet, so it asks as a new one.
	who, err := client.Agents().WhoAmI(ctx, &coordv1.WhoAmIRequest{Caller: &coordv1.Caller{Session: rand.Text()}})
	if err != nil {
		return err
	}
	caller := access.Caller{Name: cmp.Or(who.GetName(), "every agent"), PausedBy: who.GetPausedBy()}
	return access.AdoptBus.Check(caller)
}

// adoptBeforeUse returns a connection whose first call starts [app.adoptAgentCoord], and whose
// calls wait for that. The editor's handshake goes ahead meanwhile.
func (a *app) adoptBeforeUse(ctx context.Context, client *agentsocket.Client, conn drpc.Conn) drpc.Conn {
	start := sync.OnceValue(func() <-chan struct{} {
		adopted := make(chan struct{})
		go func() {
			defer close(adopted)
			a.adoptAgentCoord(ctx, client)
		}()
		return adopted
	})
	return gatedConn{Conn: conn, open: start}
}

// gatedConn holds calls back until it is known which bus they are for.
type gatedConn struct {
	drpc.Conn
	// open returns the channel that is closed then.
	open func() <-chan struct{}
}

func (g gatedConn) wait(ctx context.Context) error {
	select {
	case <-g.open():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g gatedConn) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	if err := g.wait(ctx); err != nil {
		return err
	}
	return g.Conn.Invoke(ctx, name, enc, in, out)
}

func (g gatedConn) NewStream(ctx context.Context, name string, enc drpc.Encoding) (drpc.Stream, error) {
	if err := g.wait(ctx); err != nil {
		return nil, err
	}
	return g.Conn.NewStream(ctx, name, enc)
}
