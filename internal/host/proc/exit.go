package proc

import (
	"context"
	"time"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// exitPollInterval is the pause between two looks at a process, where the system cannot tell of its end.
const exitPollInterval = time.Second

// AwaitExit returns when p has ended, or ctx has. It uses no CPU meanwhile, and p need not be a child.
func AwaitExit(ctx context.Context, p *coordv1.Process) {
	if err := awaitExitEvent(ctx, p); err == nil {
		return
	}

	// The process has gone already, the kernel is old, or a sandbox forbids the call.
	for Alive(p) {
		select {
		case <-time.After(exitPollInterval):
		case <-ctx.Done():
			return
		}
	}
}
