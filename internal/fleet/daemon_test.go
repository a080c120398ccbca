package fleet_test

import (
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/testenv"
)

func TestASupervisorStartsADaemonThatWasKilled(t *testing.T) {
	r := newRig(t)
	r.Run("fleet", "create", "ada", "--", "/bin/cat") // It has neither hooks nor a bridge.
	ws := must(workspace.List(r.State))[0]
	r.Run("daemon", "stop")
	if workspace.DaemonDied(ws) {
		t.Error("a stop counts as a death")
	}

	r.Run("who")
	var killed, daemon struct{ PID int }
	r.JSON(&killed, "daemon", "status")
	// The supervisor may be between two waits, and must not miss the death even so.
	must(0, syscall.Kill(killed.PID, syscall.SIGKILL))
	testenv.Eventually(t, "another daemon runs", func() bool {
		r.JSON(&daemon, "daemon", "status")
		return daemon.PID != 0 && daemon.PID != killed.PID
	})
}
