package supervisor_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
)

func TestInputThatARunHasNotReadIsDiscarded(t *testing.T) {
	p := startScript(t, `if mkdir ran; then echo first; exec tail -f /dev/null; fi; echo second; read -r line; echo "got <$line>"`)
	tmuxtest.Shows(t, p.server, p.id, "first")
	tmuxtest.Run(t, p.server, "send-keys", "-t", p.id, "a line", "Enter", "half a line")
	tmuxtest.Shows(t, p.server, p.id, "half a line")
	if err := syscall.Kill(int(supervisor.ReadState(p.dir).Command.GetPid()), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}

	tmuxtest.Shows(t, p.server, p.id, "second")
	tmuxtest.Run(t, p.server, "send-keys", "-t", p.id, "new", "Enter")
	if output := p.waitForEnd().Output; !strings.HasSuffix(output, "got <new>") {
		t.Errorf("got %q", output)
	}
}
