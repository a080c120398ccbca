package link

// An unlink has to download every write that this machine has sent to the hub. If one were
// stored there just after the download, its caller would repeat it here, where its key is
// unknown. The next link would then bring the two together.

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/semaphore"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/rpc/access"
)

const (
	// allWrites is the weight of a [writeGate] as a whole. Each open write has the weight 1.
	allWrites = math.MaxInt64
	// maxWriteWait is how long an unlink waits for the hub's answers to the open writes.
	maxWriteWait = 20 * time.Second
)

// A writeGate counts the writes that are on their way to the hub, and can hold back new ones.
type writeGate struct{ open *semaphore.Weighted }

func newWriteGate() writeGate { return writeGate{open: semaphore.NewWeighted(allWrites)} }

// shut waits for the open writes to end, and holds back new ones until reopen is called.
// If they take too long, it gives up and holds nothing back.
func (g writeGate) shut(ctx context.Context) (reopen func()) {
	ctx, cancel := context.WithTimeout(ctx, maxWriteWait)
	defer cancel()
	if g.open.Acquire(ctx, allWrites) != nil {
		return func() {}
	}
	return func() { g.open.Release(allWrites) }
}

// gatedConn is a connection to the hub whose writes pass a gate.
type gatedConn struct {
	drpc.Conn

	gate writeGate
}

// Invoke implements [drpc.Conn].
func (c gatedConn) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	if isPromptWrite(name, in) {
		if err := c.gate.open.Acquire(ctx, 1); err != nil {
			return err
		}
		defer c.gate.open.Release(1)
	}
	return c.Conn.Invoke(ctx, name, enc, in, out)
}

// isPromptWrite reports whether a call changes what agents share, and does not wait for its chance.
// What a paused agent may do, such as reading its mail, does no harm if it happens on both sides.
func isPromptWrite(name string, request drpc.Message) bool {
	if waiting, ok := request.(interface{ GetWaitMs() int64 }); ok && waiting.GetWaitMs() > 0 {
		return false
	}
	rule, err := access.Lookup(name)
	return err == nil && rule.Level < access.WhilePaused
}
