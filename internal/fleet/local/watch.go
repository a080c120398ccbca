package local

// This file has the goroutines that wake a worker, so that it need not poll for news. Only what
// a pane shows has to be looked for (trouble.go).

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxReconnectPause is the longest pause before a stream that has broken is opened again.
const maxReconnectPause = 5 * time.Second

// watches are a worker's goroutines. Each poll names those that it wants, and the others are ended.
type watches struct {
	running sync.WaitGroup
	byName  map[string]*watch
	// tasks is the bus's latest word on the agent's tasks, or nil. It can be older than the
	// worker's own last call, so the worker fetches a task before it acts on it.
	tasks atomic.Pointer[coordv1.WatchAgentTasksResponse]
	// pool is the same for the tasks of the pool. Each watch of those has its own, so that
	// the worker never sees what an earlier one has left.
	pool *atomic.Pointer[poolSnapshot]
}

type watch struct {
	cancel context.CancelFunc
	wanted bool // the current poll has asked for it
}

// want starts run in a goroutine, unless the last poll has done so under the same name.
func (ws *watches) want(ctx context.Context, name string, run func(context.Context)) {
	if known := ws.byName[name]; known != nil {
		known.wanted = true
		return
	}
	if ws.byName == nil {
		ws.byName = map[string]*watch{}
	}
	ctx, cancel := context.WithCancel(ctx)
	ws.byName[name] = &watch{cancel: cancel, wanted: true}
	ws.running.Go(func() { run(ctx) })
}

// has reports whether a goroutine runs under a name.
func (ws *watches) has(name string) bool { return ws.byName[name] != nil }

// dropUnwanted ends the goroutines that were not asked for since its last call.
func (ws *watches) dropUnwanted() {
	for name, watch := range ws.byName {
		if !watch.wanted {
			watch.cancel()
			delete(ws.byName, name)
		}
		watch.wanted = false
	}
}

// close ends all the goroutines, and waits for them.
func (ws *watches) close() {
	for _, watch := range ws.byName {
		watch.cancel()
	}
	ws.running.Wait()
}

// watchExit has the worker woken when a process ends.
func (w *worker) watchExit(ctx context.Context, p *coordv1.Process) {
	name := fmt.Sprintf("exit %d %d", p.GetPid(), p.GetStarted())
	w.watches.want(ctx, name, func(ctx context.Context) {
		proc.AwaitExit(ctx, p)
		w.notify()
	})
}

// watchTasks has the worker woken when the tasks that the agent holds, or that are ready for it, change.
func (w *worker) watchTasks(ctx context.Context, agentID string) {
	w.watches.want(ctx, "tasks "+agentID, func(ctx context.Context) {
		req := &coordv1.WatchAgentTasksRequest{AgentId: agentID}
		follow(ctx, w.tasks.WatchAgentTasks, req, func(resp *coordv1.WatchAgentTasksResponse) {
			before := w.watches.tasks.Swap(resp)
			w.noteLastTask(before.GetHeld(), resp.GetHeld())
			w.notify()
		})
	})
}

// noteLastTask keeps the title of a task that the agent has just claimed, since a loop can end
// it before the next poll.
func (w *worker) noteLastTask(before, now []*coordv1.Task) {
	if len(now) == 0 {
		return
	}
	newest := now[len(now)-1]
	if slices.ContainsFunc(before, func(task *coordv1.Task) bool { return task.GetId() == newest.GetId() }) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rec.LastTask = newest.GetTitle()
	w.dirty = true
}

// watchEvents has the worker woken by each event of the audit trail that matches a filter.
func (w *worker) watchEvents(ctx context.Context, filter *coordv1.AuditFilter) {
	w.watches.want(ctx, "events "+filter.String(), func(ctx context.Context) {
		req := &coordv1.FollowEventsRequest{Filter: filter}
		follow(ctx, w.audit.FollowEvents, req, func(*coordv1.FollowEventsResponse) { w.notify() })
	})
}

// watchPauses has the worker woken when an agent is paused or resumed.
func (w *worker) watchPauses(ctx context.Context) {
	w.watches.want(ctx, "pauses", func(ctx context.Context) {
		req := &coordv1.WatchPausesRequest{}
		follow(ctx, w.brake.WatchPauses, req, func(*coordv1.WatchPausesResponse) { w.notify() })
	})
}

// A stream is the client's end of an RPC with many responses.
type stream[Response any] interface {
	Recv() (Response, error)
	Close() error
}

// follow passes each response of a stream to handle, until ctx ends. A stream that breaks, as
// when a hub is away or is linked, is opened again. Nothing is missed meanwhile, since all the
// streams that a worker follows begin with a response.
func follow[Request, Response any, S stream[Response]](
	ctx context.Context, open func(context.Context, Request) (S, error), req Request, handle func(Response),
) {
	// It fails only when ctx ends.
	_ = retry.Until(ctx, maxReconnectPause, func() error { return receive(ctx, open, req, handle) })
}

// receive opens a stream, and passes each response to handle. It returns why the stream has ended.
func receive[Request, Response any, S stream[Response]](
	ctx context.Context, open func(context.Context, Request) (S, error), req Request, handle func(Response),
) error {
	responses, err := open(ctx, req)
	if err != nil {
		return err
	}
	defer responses.Close()
	for {
		resp, err := responses.Recv()
		if err != nil {
			return err
		}
		handle(resp)
	}
}
