package store

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentcoord/coord/proto/errcode"
)

// maxBatchSize bounds how many queued operations share a commit, and so how long
// the first of them waits for the last.
const maxBatchSize = 256

// Workspace is one workspace's part of the store. Its writer goroutine commits
// whatever has queued while the last commit was syncing, so busy callers share one
// disk flush and a lone caller waits for no timer.
type Workspace struct {
	db *DB
	id int64

	openedAt time.Time
	// postponed is the time.Duration by which deadlines have been moved since openedAt.
	postponed atomic.Int64

	// cache belongs to the writer goroutine, and so needs no lock.
	cache queryCache

	// mu guards the fields below. A method whose name ends in Locked needs it held.
	mu    sync.Mutex
	queue []*request
	// wakeWriter is signalled when the queue grows or the workspace closes.
	wakeWriter sync.Cond
	inBatch    bool
	closed     bool

	parked   topicIndex[*request]
	lines    waitingLines
	watchers topicIndex[chan struct{}]
	// remoteTopics holds what other processes have notified during the current
	// batch. An operation that parks in this batch was not yet there to hear it.
	remoteTopics []string

	// deadlineUpdates has a statement for each [Workspace.RegisterDeadline].
	deadlineUpdates []string
	cachedTables    []string
	// tableTopics has the topic that a write to each table notifies. The map is
	// replaced and never changed, so a batch can read it without the lock.
	tableTopics map[string]string
}

// request is one call of [Workspace.Write]. At any moment it is queued, in a batch,
// parked or done.
type request struct {
	ctx       context.Context //nolint:containedctx // it stands for the caller who waits
	op        func(*Tx) error
	pipelined bool
	// done receives the result, once.
	done chan error

	// These say what the request waits for, and are nil unless it is parked.
	parkedOn  *parkError
	parkTimer *time.Timer

	place linePlace
}

// startWorkspace returns a workspace whose writer runs until it is closed.
func startWorkspace(db *DB, id int64) *Workspace {
	w := &Workspace{
		db:       db,
		id:       id,
		openedAt: time.Now(),
		parked:   topicIndex[*request]{},
		watchers: topicIndex[chan struct{}]{},
	}
	w.wakeWriter.L = &w.mu
	db.writers.Go(w.runWriter)
	return w
}

// Write runs op in a transaction and returns once that is on disk. If op
// returns [Park], Write goes on waiting and runs it again.
//
// When Write returns ctx's error, op's last run did not finish: a cancel never
// hides a commit. Op shares a goroutine with other operations, so it must not
// block or call Write.
func (w *Workspace) Write(ctx context.Context, op func(*Tx) error) error {
	return w.submit(&request{ctx: ctx, op: op})
}

// submit queues the request and waits for its result.
func (w *Workspace) submit(req *request) error {
	if err := req.ctx.Err(); err != nil {
		return err
	}
	req.done = make(chan error, 1)
	defer w.passTurns(req)

	w.mu.Lock()
	w.enqueueLocked(req)
	w.mu.Unlock()

	select {
	case err := <-req.done:
		return err
	case <-req.ctx.Done():
		if w.cancel(req) {
			return req.ctx.Err()
		}
		// It is in a batch, which may commit it. The caller has to learn the outcome.
		return <-req.done
	}
}

// cancel removes a request that is queued or parked, and reports whether it was.
func (w *Workspace) cancel(req *request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.Index(w.queue, req); i >= 0 {
		w.queue = slices.Delete(w.queue, i, i+1)
		return true
	}
	return w.unparkLocked(req)
}

// enqueueLocked hands a request to the writer, or fails it if the workspace is closed.
func (w *Workspace) enqueueLocked(req *request) {
	if w.closed {
		req.done <- errcode.Unavailable.Errorf("the store is closing")
		return
	}
	w.queue = append(w.queue, req)
	w.wakeWriter.Signal()
}

// runWriter commits batches until the workspace is closed. One goroutine serves
// them all, since growing a new stack to the depth that SQLite needs is slow.
func (w *Workspace) runWriter() {
	for {
		requests := w.nextBatch()
		if len(requests) == 0 {
			return
		}
		b := batch{ws: w, clockJump: w.clockJump()}
		err := b.commit(requests)
		b.finish(err)
	}
}

// nextBatch waits for requests and takes them off the queue. It returns none
// once the workspace is closed and the queue is empty.
func (w *Workspace) nextBatch() []*request {
	w.mu.Lock()
	defer w.mu.Unlock()

	w.inBatch = false
	for len(w.queue) == 0 && !w.closed {
		w.wakeWriter.Wait()
	}

	n := min(len(w.queue), maxBatchSize)
	requests := slices.Clone(w.queue[:n])
	w.queue = slices.Delete(w.queue, 0, n)
	w.inBatch = n > 0
	w.remoteTopics = nil
	return requests
}

// close refuses new requests and fails the parked ones. The writer still commits
// those that are queued, and then ends.
func (w *Workspace) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.wakeWriter.Signal()
	for _, req := range w.unparkTopicsLocked([]string{allTopics}) {
		w.enqueueLocked(req)
	}
}
