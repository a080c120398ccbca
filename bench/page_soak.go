package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/rpc/retry"
)

const (
	// roundPause follows each round of traffic, which is a post and the life of a task.
	roundPause = 200 * time.Millisecond
	// eventsPerRound counts the post, and the task's sending, claim and completion.
	eventsPerRound = 4
	// roundsPerView is how many rounds pass until the tab goes to the next view.
	roundsPerView = 10
)

// A footprint is what the open page holds after a stretch of traffic.
type footprint struct {
	heapMB float64
	nodes  float64
	// serverMB is a median, since the size of "coord ui" swings by a quarter with each collection.
	serverMB float64
}

// measureGrowth compares the page after a stretch of traffic with how it was before. A shorter
// stretch comes first, in which it loads every view and the browser compiles the scripts.
func (w *watchedBus) measureGrowth(ctx context.Context, length time.Duration) error {
	sampled := length / 8
	before, _, err := w.footprintAfter(ctx, length/4, sampled)
	if err != nil {
		return err
	}
	after, rounds, err := w.footprintAfter(ctx, length, sampled)
	if err != nil {
		return err
	}

	suffix := fmt.Sprintf(", after %s of traffic", length)
	reportValue(fmt.Sprintf("events in %s of traffic", length), float64(rounds*eventsPerRound), "events")
	reportValue("the page's heap"+suffix, after.heapMB, "MB")
	reportAtMost("growth of the page's heap"+suffix, after.heapMB-before.heapMB, 1, "MB")
	reportAtMost("growth of the page's nodes"+suffix, after.nodes-before.nodes, 100, "nodes")
	reportValue("the size of coord ui"+suffix, after.serverMB, "MB")
	reportAtMost("growth of coord ui"+suffix, after.serverMB-before.serverMB, 5, "MB")
	return nil
}

// footprintAfter plays rounds for length. In the last part of that, sampled, it takes the server's size after each.
func (w *watchedBus) footprintAfter(ctx context.Context, length, sampled time.Duration) (f footprint, rounds int, _ error) {
	var sizes []float64
	end := time.Now().Add(length)
	for ; len(sizes) == 0 || time.Now().Before(end); rounds++ {
		if err := w.playRound(ctx, rounds); err != nil {
			return f, 0, err
		}
		if time.Until(end) > sampled {
			continue
		}
		size, err := proportionalMB(ctx, w.tab.server)
		if err != nil {
			return f, 0, err
		}
		sizes = append(sizes, size)
	}
	slices.Sort(sizes)
	f.serverMB = sizes[len(sizes)/2]

	heap, err := w.tab.ask("heap")
	if err != nil {
		return f, 0, err
	}
	f.heapMB = heap / (1 << 20)
	f.nodes, err = w.tab.ask("nodes")
	return f, rounds, err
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
