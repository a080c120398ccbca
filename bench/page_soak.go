package main

import (
	"context"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/rpc/retry"
)

const (
	// roundPause follows each round of traffic, which is a post and the life of a task.
	roundPause = 200 * time.Millisecond
	// roundsPerView is how many of them pass until the tab goes to the next view.
	roundsPerView = 10
)

// A footprint is what the open page holds.
type footprint struct {
	heapMB   float64
	nodes    float64
	serverMB float64
}

// measureGrowth compares the page after a stretch of traffic with how it was before. A shorter
// stretch comes first, in which it loads every view and the browser compiles the scripts.
func (w *watchedBus) measureGrowth(ctx context.Context, length time.Duration) error {
	before, err := w.footprintAfter(ctx, length/4)
	if err != nil {
		return err
	}
	after, err := w.footprintAfter(ctx, length)
	if err != nil {
		return err
	}

	suffix := fmt.Sprintf(", after %s of traffic", length)
	reportValue("the page's heap"+suffix, after.heapMB, "MB")
	reportAtMost("growth of the page's heap"+suffix, after.heapMB-before.heapMB, 1, "MB")
	reportAtMost("growth of the page's nodes"+suffix, after.nodes-before.nodes, 100, "nodes")
	reportAtMost("growth of coord ui"+suffix, after.serverMB-before.serverMB, 5, "MB")
	return nil
}

func (w *watchedBus) footprintAfter(ctx context.Context, length time.Duration) (f footprint, _ error) {
	end := time.Now().Add(length)
	for i := 0; time.Now().Before(end); i++ {
		if err := w.playRound(ctx, i); err != nil {
			return f, err
		}
	}

	heap, err := w.tab.ask("heap")
	if err != nil {
		return f, err
	}
	f.heapMB = heap / (1 << 20)
	f.nodes, err = w.tab.ask("nodes")
	if err != nil {
		return f, err
	}
	f.serverMB, err = proportionalMB(ctx, w.tab.server)
	return f, err
}

func (w *watchedBus) playRound(ctx context.Context, i int) error {
	if i%roundsPerView == 0 {
		if _, err := w.tab.ask("turn"); err != nil {
			return err
		}
	}
	if err := w.post(i, messageText); err != nil {
		return err
	}
	id, err := w.sendTask(ctx, fmt.Sprint("Round ", i))
	if err != nil {
		return err
	}
	if err := w.claim(ctx, id); err != nil {
		return err
	}
	if err := w.complete(ctx, id); err != nil {
		return err
	}
	return retry.Sleep(ctx, roundPause)
}
