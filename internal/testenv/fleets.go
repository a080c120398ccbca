package testenv

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// stopFleet ends the agents that a test has not deleted, as one that fails does not. Their
// supervisors would run for ever. It reports whether there were any.
func stopFleet(ws *workspace.Workspace) (found bool, _ error) {
	for _, socket := range ws.Sockets() {
		// The fleet's tmux listens beside the daemon.
		server := tmux.Server{Program: tmux.LookPath(os.Getenv("PATH")), Socket: strings.TrimSuffix(socket, "sock") + "tmux"}
		if _, err := os.Stat(server.Socket); err != nil {
			continue
		}
		// This fails if the server has ended with its last pane.
		if panes, err := server.Run(context.Background(), "list-panes", "-a", "-F", "#{pane_pid}"); err == nil {
			return true, stopPanes(server, strings.Fields(panes))
		}
	}
	return false, nil
}

// stopPanes ends a tmux server, and waits for the processes of its panes.
func stopPanes(server tmux.Server, pids []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()

	_, _ = server.Run(ctx, "kill-server") // It may have ended meanwhile.
	for _, text := range pids {
		pid, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		if pane := proc.Find(pid); pane != nil {
			proc.AwaitExit(ctx, pane)
		}
		if ctx.Err() != nil {
			return fmt.Errorf("process %d has outlived its pane", pid)
		}
	}
	return nil
}
