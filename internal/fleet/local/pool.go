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
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// poolPatience is how long a task from the pool waits for an agent that has become unable to
	// take it since the claim. It then goes back, for another.
	poolPatience = 5 * time.Second
	// untypedNote is on a task that has gone back in that way.
	untypedNote = "it could not be handed over, and is for the next free agent"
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

// watchPool returns the ids of the tasks of the pool that fit the agent, and has the worker woken
// when they change. Like [watches.tasks], they can be out of date.
func (w *worker) watchPool(ctx context.Context, r record) []string {
	name := fmt.Sprintf("pool %s %s %t", r.ID, r.servedRole(), r.leads())
	if !w.watches.has(name) {
		w.watches.pool = new(poolSnapshot)
	}
	snapshot := w.watches.pool
	w.watches.want(ctx, name, func(ctx context.Context) {
		req := &coordv1.WatchPoolTasksRequest{AgentId: r.ID, Host: proc.Origin(os.Getenv).GetHost(), Leads: r.leads()}
		follow(ctx, w.tasks.WatchPoolTasks, req, func(resp *coordv1.WatchPoolTasksResponse) {
			snapshot.Store(resp)
			w.notify()
		})
	})
	return snapshot.Load().GetIds()
}

// takeFromPool hands the agent the first task of the pool that it can have. If there is none, it
// says why one of them must wait.
func (w *worker) takeFromPool(ctx context.Context, r record, process supervisor.State) error {
	var obstacle error
	for _, id := range w.watchPool(ctx, r) {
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
	return w.handOver(ctx, w.record(), process, task, maxBytes)
}

func (w *worker) queuePoolTask(ctx context.Context, task *coordv1.Task) error {
	return w.update(ctx, func(r *record) {
		r.Turn = turn{TaskID: task.GetId(), FromPool: true}
		r.Turn.begin(stepQueued)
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
