package supervisor_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestASupervisorHandsOutTheEnvironmentUntilItEnds(t *testing.T) {
	p := startScript(t, `exec tail -f /dev/null`)
	var askers sync.WaitGroup
	for range 10 {
		askers.Go(func() {
			if env, err := supervisor.Environment(t.Context(), p.dir); err != nil || env.Get("API_KEY") != "hunter2-env" {
				t.Errorf("got %v, %v", env, err)
			}
		})
	}
	askers.Wait()

	bustest.Must(0, supervisor.Stop(t.Context(), p.dir))
	_, err := supervisor.Environment(t.Context(), p.dir)
	bustest.Fails(t, err, errcode.Refused, "its supervisor has ended; `coord fleet restart`")
	bustest.Equal(t, len(bustest.Must(os.ReadDir(p.dir))), 1) // Only the state file is left.
}

func TestALargeEnvironmentArrivesWholeFromAFolderWithALongPath(t *testing.T) {
	t.Parallel()
	p := bustest.Must(startIn(t, strings.Repeat("long", 40), "/bin/sh", "-c", "exec tail -f /dev/null"))
	env := bustest.Must(supervisor.Environment(t.Context(), p.dir))
	bustest.Equal(t, env.Get("LARGE") == largeValue(), true)
}

func TestASupervisorThatCannotAnswerIsNotWaitedFor(t *testing.T) {
	p := startScript(t, `exec tail -f /dev/null`)
	pid := int(supervisor.ReadState(p.dir).Self.GetPid())

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := supervisor.Environment(ctx, p.dir); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	bustest.Must(supervisor.Environment(t.Context(), p.dir))

	// The supervisor of the first release has no socket.
	socket := filepath.Join(p.dir, "env.sock")
	bustest.Must(0, os.Rename(socket, socket+".away"))
	_, err := supervisor.Environment(t.Context(), p.dir)
	bustest.Fails(t, err, errcode.Refused, "older coord")
	bustest.Must(0, os.Rename(socket+".away", socket))

	bustest.Must(0, syscall.Kill(pid, syscall.SIGKILL))
	p.waitForEnd()
	_, err = supervisor.Environment(t.Context(), p.dir)
	bustest.Fails(t, err, errcode.Refused, "is lost")
}
