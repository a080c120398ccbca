package cli

import (
	"context"
	"os"

	"storj.io/drpc"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/agentcoord"
	"github.com/agentcoord/coord/internal/workspace"
)

// adoptAgentCoord puts the repository on the bus of agent-coord-mcp's state
// folder, if there is one. What goes wrong is said, and does not keep the editor
// from its tools.
func (a *app) adoptAgentCoord(ctx context.Context, client *agentsocket.Client) {
	report, err := agentcoord.Adopt(ctx, os.Getenv, func(bus string) (*workspace.Workspace, error) {
		ws, err := a.workspace()
		if err != nil {
			return nil, err
		}
		return a.joinWorkspace(ctx, ws, bus)
	}, client)
	switch {
	case err != nil && ctx.Err() == nil:
		a.errOut.Printf("coord: %v\n", err)
	case report != nil && len(report.Skipped) > 0:
		a.errOut.Printf("coord: %d entries of agent-coord's state were skipped; see them with: coord import agent-coord\n", len(report.Skipped))
	}
}

// A gatedConn holds calls back until it is known which bus they are for.
type gatedConn struct {
	drpc.Conn
	open chan struct{}
}

func (g gatedConn) wait(ctx context.Context) error {
	select {
	case <-g.open:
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
