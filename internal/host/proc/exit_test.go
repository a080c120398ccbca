package proc_test

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestAwaitExitReturnsWhenTheProcessHasEnded(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "cat")
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := proc.Find(cmd.Process.Pid)

	aliveAtReturn := make(chan bool)
	go func() {
		proc.AwaitExit(t.Context(), p)
		aliveAtReturn <- proc.Alive(p)
	}()
	_ = input.Close()
	if <-aliveAtReturn {
		t.Error("it returned while the process ran")
	}
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func TestAwaitExitWaitsNeitherPastItsContextNorForAnotherProcess(t *testing.T) {
	t.Parallel()
	self := proc.Find(os.Getpid())
	proc.AwaitExit(t.Context(), nil)
	proc.AwaitExit(t.Context(), &coordv1.Process{Pid: self.GetPid(), Started: self.GetStarted() - 1})

	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	proc.AwaitExit(ctx, self)
	if ctx.Err() == nil {
		t.Error("it returned while the process ran and its context lasted")
	}
}
