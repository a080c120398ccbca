package supervisor

// This file starts a daemon that has died. An agent that waits for a task or for the end of a limit
// fires no hook and may have no bridge, so nothing else would.

import (
	"context"
	"os"
	"os/exec"
	"time"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/retry"
)

// These keep a daemon that dies at each start, or cannot start, from taking the machine.
const (
	revivalPause       = 3 * time.Second
	failedRevivalPause = time.Minute
)

// reviveDaemon starts a daemon after each one that has not left on purpose. Its wait for that
// outlasts ctx, and ends with the process.
func reviveDaemon(ctx context.Context, launch Launch) {
	home := launch.Env.Get("COORD_HOME")
	if home == "" {
		return
	}
	ws, err := workspace.ResolveIn(home, launch.Dir)
	if err != nil {
		return
	}
	for {
		workspace.AwaitDaemonEnd(ws)
		if retry.Sleep(ctx, revivalPause) != nil {
			return
		}
		if workspace.DaemonDied(ws) && startDaemon(ctx, ws, launch) != nil {
			_ = retry.Sleep(ctx, failedRevivalPause) // The person's next command says why it has failed.
		}
	}
}

// startDaemon runs a command that only reads. Any command starts a daemon if there is none, and
// hands it the settings in its environment, which the supervisor's own lacks.
func startDaemon(ctx context.Context, ws *workspace.Workspace, launch Launch) error {
	coord, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, coord, "who") //nolint:gosec // It is coord itself.
	cmd.Dir = ws.Root
	cmd.Env = launch.Env.Pairs()
	return cmd.Run()
}
