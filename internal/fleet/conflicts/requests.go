package conflicts

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/conflicts/forecast"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// pauseAfterRefresh lets a burst of requests share the next refresh.
	pauseAfterRefresh = 20 * time.Millisecond
	// moveDelay lets the command that has moved a branch end before the merges compete with it for the CPU.
	moveDelay = 100 * time.Millisecond
)

// ObserveHook asks for a refresh of what an editor's hook says may have changed. It does not block.
func (s *Service) ObserveHook(hook *coordv1.HookRequest) {
	checkout := hook.GetCaller().GetOrigin().GetCheckout()
	if changed, ok := changeAt(hook.GetEvent(), checkout); ok {
		s.requests.add(func(r *requests) { r.changes[checkout] = r.changes[checkout].With(changed) })
	}
}

// changeAt returns what may have changed in a checkout before an event, if anything.
func changeAt(ev *coordv1.HookEvent, checkout string) (_ forecast.Change, ok bool) {
	everything := forecast.Change{Everything: true}
	switch editors.Kind(ev.GetKind()) {
	case editors.Start, editors.Prompt, editors.Stop, editors.Idle, editors.End:
		return everything, true
	case editors.AfterTool:
	default:
		return forecast.Change{}, false
	}
	if editors.MayRunCommand(ev.GetTool()) && editors.CoordToolName(ev.GetTool()) == "" {
		return everything, true
	}

	var paths []string
	for _, file := range ev.GetEdited() {
		path, inside := workspace.RelativeFile(checkout, "", file)
		switch {
		case !inside:
		case path == "." || filepath.Base(path) == ".gitignore":
			return everything, true
		default:
			paths = append(paths, filepath.ToSlash(path))
		}
	}
	return forecast.Change{Paths: paths}, len(paths) > 0
}

// requests are the reasons for one refresh.
type requests struct {
	// changes are by the path of their checkout.
	changes map[string]forecast.Change
	moved   map[change.Branch]bool

	// callers wait for a refresh of everything, and env is the environment of the last.
	callers []chan<- answer
	env     proc.Env
}

func noRequests() requests {
	return requests{changes: map[string]forecast.Change{}, moved: map[change.Branch]bool{}}
}

// An answer is for a caller that waits.
type answer struct {
	resp *coordv1.ListConflictsResponse
	err  error
}

// A requestQueue collects the requests for the next refresh.
type requestQueue struct {
	// due holds at most one token.
	due chan struct{}

	mu      sync.Mutex
	pending requests
}

func newRequestQueue() *requestQueue {
	return &requestQueue{due: make(chan struct{}, 1), pending: noRequests()}
}

// wake asks for a refresh, which reads only the checkouts that are new.
func (q *requestQueue) wake() {
	select {
	case q.due <- struct{}{}:
	default:
	}
}

// add asks for a refresh with the requests that edit makes of the pending ones.
func (q *requestQueue) add(edit func(*requests)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	edit(&q.pending)
	q.wake()
}

// branchMoved asks for a refresh after [moveDelay].
func (q *requestQueue) branchMoved(branch change.Branch) {
	time.AfterFunc(moveDelay, func() {
		q.add(func(r *requests) { r.moved[branch] = true })
	})
}

// refreshAll asks for a refresh of everything, which starts after this call.
func (q *requestQueue) refreshAll(env proc.Env) <-chan answer {
	caller := make(chan answer, 1)
	q.add(func(r *requests) {
		r.callers = append(r.callers, caller)
		r.env = env
	})
	return caller
}

// await waits until a refresh is due, and reports false if ctx ends first.
func (q *requestQueue) await(ctx context.Context) bool {
	if retry.Sleep(ctx, pauseAfterRefresh) != nil {
		return false
	}
	select {
	case <-q.due:
		return true
	case <-ctx.Done():
		return false
	}
}

// take empties the queue.
func (q *requestQueue) take() requests {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.pending
	q.pending = noRequests()
	return taken
}
