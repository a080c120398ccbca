package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// StopDaemons stops every daemon under a state folder, and its fleet. It fails if one
// had to be killed, or has logged a data race or a panic.
func StopDaemons(state string) error {
	all, err := workspace.List(state)
	problems := []error{err}
	for _, ws := range all {
		if err := stopWorkspace(ws); err != nil {
			problems = append(problems, err)
		}
		if err := checkLog(ws); err != nil {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// stopWorkspace stops the daemon first, so that it starts no agent, and once more after the
// fleet, whose last hooks may have started another.
func stopWorkspace(ws *workspace.Workspace) error {
	daemonErr := stopDaemon(ws)
	hadFleet, fleetErr := stopFleet(ws)
	if !hadFleet {
		return daemonErr
	}
	return errors.Join(daemonErr, fleetErr, stopDaemon(ws))
}

// stopDaemon asks a workspace's daemon to stop. If that fails, it kills the daemon and
// returns the failure.
func stopDaemon(ws *workspace.Workspace) error {
	client, err := agentsocket.New(agentsocket.Options{Home: ws.Home, Workspace: ws.Name})
	if err != nil {
		return err
	}
	defer client.Close()

	_, err = client.Stop(context.Background())
	if err == nil || errors.Is(err, agentsocket.ErrNotRunning) {
		return nil
	}
	// The holder is this process if the test runs the daemon itself.
	if pid := workspace.LockHolder(ws); pid > 0 && pid != os.Getpid() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	return err
}

// checkLog returns the daemon's log as an error if it shows a data race or a panic.
func checkLog(ws *workspace.Workspace) error {
	log, _ := os.ReadFile(ws.LogPath()) // A daemon that never ran has no log.
	if bytes.Contains(log, []byte("WARNING: DATA RACE")) || bytes.Contains(log, []byte("panic")) {
		return fmt.Errorf("the daemon's log:\n%s", log)
	}
	return nil
}
