package agentcontext

import (
	"context"
	"maps"
	"runtime"
	"time"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/host/dirwatch"
	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// debouncePause is the pause that ends a burst of changes, such as a save that
	// truncates and then writes.
	debouncePause = 15 * time.Millisecond
	// debounceLimit ends a burst that has no pause.
	debounceLimit = 250 * time.Millisecond
	// pollInterval is the time between scans where watching fails, and between retries.
	pollInterval = 2 * time.Second
)

// run does the work that nobody is waiting for, until the service stops or the
// checkout is gone. It sleeps unless something changes.
func (m *manager) run(ctx context.Context) {
	defer m.close()
	m.service.pruneHistory(ctx)

	lastFailure := "" // An error that repeats is logged only once.
	for m.waitForWork(ctx) {
		_, err := m.refresh(ctx, noWork)
		switch {
		case err == nil || ctx.Err() != nil:
			lastFailure = ""
		case errcode.Of(err) == errcode.NotFound:
			m.unregister(ctx)
			return
		default:
			if err.Error() != lastFailure {
				lastFailure = err.Error()
				m.service.opts.Log.Warn(ctx, "cannot update the context", slog.F("checkout", m.root), slog.Error(err))
			}
			_ = retry.Sleep(ctx, pollInterval) // If ctx has ended, so does the loop.
		}
	}
}

// waitForWork waits for a burst of changes to end, or for the next poll. It returns
// false once ctx has ended.
func (m *manager) waitForWork(ctx context.Context) bool {
	var poll <-chan time.Time
	if m.polling.Load() {
		poll = time.After(pollInterval)
	}
	select {
	case <-ctx.Done():
	case <-poll:
		m.pending.Or(quickScan)
	case <-m.wake:
		debounce(m.wake)
	}
	return ctx.Err() == nil
}

// debounce returns at the first pause between events, or at the limit.
func debounce(events <-chan struct{}) {
	limit := time.After(debounceLimit)
	for {
		select {
		case <-events:
		case <-time.After(debouncePause):
			return
		case <-limit:
			return
		}
	}
}

// updateWatches watches what the latest scan looked at, and has it polled if that fails.
func (m *manager) updateWatches(ctx context.Context) {
	if m.closed {
		return
	}
	set := m.watchableSet()
	grew := false
	var err error
	if m.watcher == nil {
		m.watcher, err = m.service.newWatcher(m.fileChanged)
	}
	if err == nil {
		grew, err = m.watcher.Watch(set)
	}

	mustPoll := err != nil || len(set) < len(m.lastScan.Watch)
	wasPolling := m.polling.Swap(mustPoll)
	startsPolling := mustPoll && !wasPolling
	if startsPolling && err != nil {
		m.service.opts.Log.Warn(ctx, "cannot watch the context, so it is polled", slog.F("checkout", m.root), slog.Error(err))
	}
	if grew || startsPolling {
		m.schedule(quickScan) // A file may have changed between the scan and the watch.
	}
}

// watchableSet returns the part of what the latest scan looked at that may be watched.
func (m *manager) watchableSet() dirwatch.Set {
	if runtime.GOOS != "darwin" {
		return m.lastScan.Watch
	}
	// On macOS a watch opens every entry of its folder, and opening those of the
	// home folder makes the system ask the user for permission.
	set := maps.Clone(m.lastScan.Watch)
	maps.DeleteFunc(set, func(dir string, _ map[string]bool) bool {
		return dir == m.service.opts.Home || !scan.IsInside(m.root, dir)
	})
	return set
}

// fileChanged is the watcher's callback. An empty path means that events were lost.
func (m *manager) fileChanged(path string) {
	if path == "" || scan.NeedsSearch(path) {
		m.schedule(fullScan)
	} else {
		m.schedule(quickScan)
	}
}

// unregister lets go of a checkout that is gone.
func (m *manager) unregister(ctx context.Context) {
	m.updateLock <- struct{}{}
	m.callProviders(ctx, nil) // A call without configs tells them so.
	m.service.pruneHistory(ctx)
	<-m.updateLock

	m.service.mu.Lock()
	defer m.service.mu.Unlock()
	delete(m.service.managers, m.root)
	delete(m.service.incoming, m.root)
}

func (m *manager) close() {
	close(m.done)
	m.updateLock <- struct{}{}
	defer func() { <-m.updateLock }()

	m.closed = true
	if m.watcher != nil {
		_ = m.watcher.Close() // Nothing is lost with a watch.
	}
}
