package local

// This file gives an idle agent a task that is for its role or for anyone.
//
// The bus shows each idle worker the first tasks that fit its agent. A worker claims one only once
// it has seen that the agent can be typed into, and touches the worktree only once it has won.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// poolPatience is how long a task from the pool waits for an agent that has become unable to
	// take it since the claim. It then goes back, for another.
	poolPatience = 5 * time.Second
	// untypedNote is on a task that has gone back in that way.
	untypedNote = "it could not be handed over, and is for the next free agent"
)

const (
	errNoPool waitError = "it gets no task for its role or for anyone, since the hub has an older release; upgrade the hub"
	errLeft   waitError = "it has left the bus, and gets no task from the pool until it joins again, or is stopped and restarted"
)

// A pool lets one worker of this machine at a time try for a task. That only spares the others
// their looks at the bus and the pane: it is the claim that makes one winner on all machines.
type pool struct {
	mu sync.Mutex
	// waiting has a key for each task that a worker is trying for, with the agents that were turned away.
	waiting map[string][]*agent
}

// reserve reports whether no other worker is trying for a task. If so, the caller must call release.
func (p *pool) reserve(taskID string, a *agent) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if others, isReserved := p.waiting[taskID]; isReserved {
		p.waiting[taskID] = append(others, a)
		return false
	}
	if p.waiting == nil {
		p.waiting = map[string][]*agent{}
	}
	p.waiting[taskID] = nil
	return true
}

// release ends a reservation, and has the workers that it turned away look again.
func (p *pool) release(taskID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.waiting[taskID] {
		a.notify()
	}
	delete(p.waiting, taskID)
}

// A poolSnapshot has the ids of the tasks of the pool that fit an agent, or why there are none to be had.
type poolSnapshot struct {
	ids      []string
	obstacle error
}

// watchPool returns the bus's latest word on the pool, and has the worker woken when that changes.
// Like [watches.tasks], it can be out of date.
func (w *worker) watchPool(ctx context.Context, r record) poolSnapshot {
	name := fmt.Sprintf("pool %s %s %t", r.ID, r.servedRole(), r.leads())
	if !w.watches.has(name) {
		w.watches.pool = new(atomic.Pointer[poolSnapshot])
		w.watches.pool.Store(&poolSnapshot{})
	}
	latest := w.watches.pool

	w.watches.want(ctx, name, func(ctx context.Context) {
		req := &coordv1.WatchPoolTasksRequest{AgentId: r.ID, Host: proc.Origin(os.Getenv).GetHost(), Leads: r.leads()}
		_ = retry.Until(ctx, maxReconnectPause, func() error { // It fails only when ctx ends.
			err := receive(ctx, w.tasks.WatchPoolTasks, req, func(resp *coordv1.WatchPoolTasksResponse) {
				latest.Store(&poolSnapshot{ids: resp.GetIds()})
				w.notify()
			})
			if errcode.Of(err) == errcode.Unsupported && latest.Load().obstacle == nil {
				latest.Store(&poolSnapshot{obstacle: errNoPool})
				w.notify()
			}
			return err
		})
	})
	return *latest.Load()
}

// takeFromPool hands the agent the first task of the pool that it can have. If there is none, it
// says why one of them must wait.
func (w *worker) takeFromPool(ctx context.Context, r record, process supervisor.State) error {
	offered := w.watchPool(ctx, r)
	if len(offered.ids) > 0 {
		if err := w.checkHasNotLeft(ctx, r); err != nil {
			return err
		}
	}

	obstacle := offered.obstacle
	for _, id := range offered.ids {
		task, err := w.getTask(ctx, id)
		if err != nil {
			return err
		}
		if task.GetStatus() != "pending" || r.hasDeclined(task) {
			continue
		}

		switch err := w.checkCanStart(ctx, r, task); {
		case isWait(err):
			obstacle = cmp.Or(obstacle, err)
		case err != nil:
			return err
		case w.pool.reserve(id, w.agent):
			return w.tryReserved(ctx, r, process, task)
		}
	}
	return obstacle
}

// checkHasNotLeft returns [errLeft] for an agent that has taken itself off the bus, and has the worker
// woken when it is back. One that the bus has dropped for its silence has not left, and still has its role.
func (w *worker) checkHasNotLeft(ctx context.Context, r record) error {
	if entry, err := w.rosterEntry(ctx); entry != nil || err != nil { // That is a read, and the next call is not.
		return err
	}
	resp, err := w.roster.GetAgent(ctx, &coordv1.GetAgentRequest{Caller: r.unkeyedCaller()})
	if err != nil || resp.GetAgent().GetRegistered() || resp.GetAgent().GetRole() != "" {
		return err
	}
	w.watchEvents(ctx, &coordv1.AuditFilter{Action: "agent.join"})
	return errLeft
}

// tryReserved hands over a task that the worker has reserved, if the agent can be typed into now.
func (w *worker) tryReserved(ctx context.Context, r record, process supervisor.State, task *coordv1.Task) error {
	defer w.pool.release(task.GetId())
	maxBytes, err := w.awaitPane(ctx, r, process)
	if maxBytes == 0 && isWait(err) && !errors.Is(err, errPaused) && r.isPlain(process) {
		return w.announce(ctx, r, task.GetId()) // It may be waiting for mail.
	}
	if maxBytes == 0 {
		return err
	}

	// The turn is stored before the claim, so that the next daemon still types the task.
	if err := w.queuePoolTask(ctx, task); err != nil {
		return err
	}
	return w.dispatch(ctx, w.record(), process, task, maxBytes)
}

func (w *worker) queuePoolTask(ctx context.Context, task *coordv1.Task) error {
	return w.update(ctx, func(r *record) {
		r.queue(task)
		r.Turn.FromPool = true
	})
}

// returnToPool gives up the turn's task, which is from the pool and cannot be typed now, unless that
// may soon be over. Obstacle is why not, if that is known.
func (w *worker) returnToPool(ctx context.Context, r record, task *coordv1.Task, obstacle error) error {
	if !r.holds(task) {
		return w.clearTurn(ctx)
	}
	if left := poolPatience - time.Since(r.Turn.Since); left > 0 {
		w.pollIn(left)
		return obstacle
	}
	_, err := w.updateTask(ctx, task.GetId(), &coordv1.UpdateTaskRequest{Status: "pending", Note: untypedNote})
	if err != nil && !isRefusal(err) {
		return err
	}
	return w.clearTurn(ctx)
}
