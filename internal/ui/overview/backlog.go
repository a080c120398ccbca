package overview

// This file keeps a long queue of tasks from slowing every refresh of a watcher.

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// shortList is how many tasks in one status are read at each refresh.
	shortList = 100
	// backlogRest is how many times as long as its last reading a backlog rests.
	backlogRest    = 4
	minBacklogRest = 500 * time.Millisecond
)

// A backlog has the waiting tasks of each status in which they are many. It reads them again at its own
// pace, so they can be a moment older than the rest of the overview.
type backlog struct {
	source  Source
	changed signal

	mu       sync.Mutex
	byStatus map[string][]*coordv1.Task
}

func newBacklog(source Source) *backlog {
	return &backlog{source: source, changed: newSignal(), byStatus: map[string][]*coordv1.Task{}}
}

// list is a [taskLister].
func (b *backlog) list(ctx context.Context, status string) ([]*coordv1.Task, error) {
	if tasks := b.kept(status); tasks != nil {
		return tasks, nil
	}
	return b.read(ctx, status)
}

func (b *backlog) kept(status string) []*coordv1.Task {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.byStatus[status]
}

func (b *backlog) read(ctx context.Context, status string) ([]*coordv1.Task, error) {
	tasks, err := b.source.listTasks(ctx, status)
	if err != nil {
		return nil, err
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if isWaiting(status) && len(tasks) > shortList {
		b.byStatus[status] = tasks
	} else {
		delete(b.byStatus, status)
	}
	return tasks, nil
}

// follow reads the long lists again after each change, and raises renewed if they differ. It runs until ctx ends.
func (b *backlog) follow(ctx context.Context, renewed signal) error {
	for {
		if err := b.changed.await(ctx); err != nil {
			return err
		}
		began := time.Now()
		for _, status := range openStatuses() {
			before := b.kept(status)
			if before == nil {
				continue
			}
			now, err := b.read(ctx, status)
			if err != nil {
				return err
			}
			if !slices.EqualFunc(before, now, isSameTask) {
				renewed.raise()
			}
		}
		if err := retry.Sleep(ctx, max(minBacklogRest, backlogRest*time.Since(began))); err != nil {
			return err
		}
	}
}

func isSameTask(a, b *coordv1.Task) bool { return proto.Equal(a, b) }
