package work

// This file keeps track of the checks that are under way.

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A checkRun is a completion that waits for its check. Its holder's lock guards request and decided.
type checkRun struct {
	holderID   string
	taskID     string
	repository string
	work       *coordv1.Work
	// env is nil if it was lost with the last daemon.
	env proc.Env
	// request is the caller's. It is nil if the last daemon had that.
	request *coordv1.UpdateTaskRequest
	// decided says that the bus has been told of an outcome. A run goes on after that if it waits to run again.
	decided bool

	// waiters counts the calls that are waiting for its outcome.
	waiters atomic.Int32
	// toolCalls counts those of them that show the outcome to the holder's model.
	toolCalls atomic.Int32

	cancel func()
	// release closes released, and so ends the wait of those who called. It can be called more than once.
	release  func()
	released chan struct{}
}

// hasEnv reports whether there is a run, and it has an environment.
func (r *checkRun) hasEnv() bool { return r != nil && r.env != nil }

// isChecking reports whether there is a run, and it is going to decide on that very work.
func (r *checkRun) isChecking(work *coordv1.Work) bool {
	return r.hasEnv() && !r.decided && rangeOf(r.work) == rangeOf(work)
}

type runKey struct{ holderID, taskID string }

// checkRuns owns the goroutines of a service's runs.
type checkRuns struct {
	goroutines sync.WaitGroup

	mu      sync.Mutex
	closed  bool
	current map[runKey]*checkRun
}

func newCheckRuns() *checkRuns {
	return &checkRuns{current: map[runKey]*checkRun{}}
}

// start calls perform in a goroutine, in place of any other run for the task. Its context ends when
// the run is stopped or replaced. Once the service has ended, the run is left to the next daemon.
func (rs *checkRuns) start(r *checkRun, perform func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	r.cancel = cancel
	r.released = make(chan struct{})
	r.release = sync.OnceFunc(func() { close(r.released) })
	key := runKey{r.holderID, r.taskID}

	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.closed {
		cancel()
		return
	}
	if old := rs.current[key]; old != nil {
		old.cancel()
	}
	rs.current[key] = r
	rs.goroutines.Go(func() {
		defer rs.remove(key, r)
		perform(ctx)
	})
}

func (rs *checkRuns) remove(key runKey, r *checkRun) {
	r.cancel()
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.current[key] == r {
		delete(rs.current, key)
	}
	// The callers of a daemon that is leaving lose their connection, and ask the next one.
	if !rs.closed {
		r.release()
	}
}

// await returns when a run, or the last of those that replace it, has decided, or when ctx ends.
// The caller has been counted among the run's waiters, and no longer is afterwards.
func (rs *checkRuns) await(ctx context.Context, r *checkRun) {
	for {
		select {
		case <-r.released:
		case <-ctx.Done():
		}
		r.waiters.Add(-1)

		next := rs.find(r.holderID, r.taskID)
		if ctx.Err() != nil || next == nil || next == r {
			return
		}
		r = next
		r.waiters.Add(1)
	}
}

// find returns nil if no run is under way for the task.
func (rs *checkRuns) find(holderID, taskID string) *checkRun {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.current[runKey{holderID, taskID}]
}

// stop ends the run for a task, if there is one. It does not wait for the goroutine, which may
// itself be waiting for the holder's lock.
func (rs *checkRuns) stop(holderID, taskID string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	key := runKey{holderID, taskID}
	if r := rs.current[key]; r != nil {
		r.cancel()
		delete(rs.current, key)
	}
}

// close ends all runs, and waits for their goroutines.
func (rs *checkRuns) close() {
	rs.mu.Lock()
	rs.closed = true
	for _, r := range rs.current {
		r.cancel()
	}
	rs.mu.Unlock()
	rs.goroutines.Wait()
}
