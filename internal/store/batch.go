package store

import (
	"context"
	"time"
)

// batch is one group commit: a transaction in which a workspace's writer runs
// the operations of several callers.
type batch struct {
	ws      *Workspace
	conn    engineTx
	entries []batchEntry

	// clockJump is how far deadlines have to move before any operation runs.
	clockJump time.Duration
	// tableTopics is the workspace's map of that name, as of the batch's start.
	tableTopics map[string]string

	// seq is the last place that has been taken in the workspace's order.
	seq int64
	// topics holds what the operations have notified, in that order.
	topics   []string
	pipeline pipeline
	// topicsServed is how many of the topics have given their lines a turn.
	topicsServed int
	// afterwards holds what the operations have given to [Tx.Afterwards].
	afterwards []func(*Tx) error
	// abortErr is set when a failure cannot be undone by a savepoint. No further
	// operation runs, and the whole transaction is rolled back.
	abortErr error
}

// batchEntry is a request's part in a batch.
type batchEntry struct {
	req    *request
	result error
	// wasParked is set if an operation of this batch woke the request.
	wasParked bool
	// topicsSeen is how many of the batch's topics had been notified when the
	// operation ended. It has not seen the changes behind the later ones.
	topicsSeen int
}

// commit runs the requests in one transaction, and then the parked requests that
// they notify. A waiting reader thus takes its message in the sender's own commit,
// which takes one sync in place of two.
func (b *batch) commit(requests []*request) error {
	for _, req := range requests {
		b.entries = append(b.entries, batchEntry{req: req})
	}

	// The transaction belongs to all the callers, so no one's context may end it.
	return b.ws.db.transact(context.Background(), readWrite, func(conn engineTx) error {
		b.conn = conn
		if err := b.lockWorkspace(); err != nil {
			return err
		}
		if err := b.postponeDeadlines(); err != nil {
			return err
		}
		startSeq := b.seq

		b.runEntries(0)
		b.addWokenRequests()
		b.runEntries(len(requests))
		b.serveLines()
		b.runAfterwards()

		if err := b.finishPipeline(); err != nil {
			return err
		}
		if err := b.saveCounters(startSeq); err != nil {
			return err
		}
		return conn.notify(b.ws.id, b.topics)
	})
}

// lockWorkspace makes this the workspace's only writer in any process, and reads
// its counters. The order comes from the locked row because the numbers of a
// PostgreSQL sequence commit out of order, so that a reader that tailed them would
// miss some.
func (b *batch) lockWorkspace() error {
	w := b.ws
	query := `SELECT seq, epoch FROM workspaces WHERE id = $1`
	if w.db.engine.dialect() == Postgres {
		query += ` FOR UPDATE`
	}
	var epoch int64
	if err := firstRow(b.conn.query(query, w.id)).Scan(&b.seq, &epoch); err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	b.tableTopics = w.tableTopics
	w.cache.beginBatch(epoch, w.cachedTables)
	return nil
}

// postponeDeadlines makes up for a sleep of the machine, if there has been one.
func (b *batch) postponeDeadlines() error {
	if b.clockJump == 0 {
		return nil
	}
	return b.newTx().run(func(tx *Tx) error { return tx.PostponeDeadlines(b.clockJump) })
}

// newTx returns the Tx for the batch's next operation.
func (b *batch) newTx() *Tx {
	return &Tx{
		querier: querier{conn: b.conn, ws: b.ws},
		batch:   b,
		now:     time.Now(),
		seq:     b.seq,
	}
}

// runEntries runs the operations from that index on. One that fails leaves no
// trace in the batch.
func (b *batch) runEntries(from int) {
	for i := from; i < len(b.entries) && b.abortErr == nil; i++ {
		entry := &b.entries[i]
		tx := b.newTx()
		tx.pipelined = entry.req.pipelined

		entry.result = tx.run(entry.req.op)
		if !isFailure(entry.result) {
			b.seq = tx.seq
			b.topics = append(b.topics, tx.topics...)
			b.afterwards = append(b.afterwards, tx.afterwards...)
			b.pipeline.add(i, tx.deferred)
		}
		entry.topicsSeen = len(b.topics)
	}
}

// addWokenRequests adds the parked requests that wait for one of the batch's topics.
func (b *batch) addWokenRequests() {
	b.ws.mu.Lock()
	defer b.ws.mu.Unlock()
	for _, req := range b.ws.unparkTopicsLocked(b.topics) {
		b.entries = append(b.entries, batchEntry{req: req, wasParked: true})
	}
}

// saveCounters stores the workspace's place in the order and the epoch of its
// cache, unless neither has moved.
func (b *batch) saveCounters(startSeq int64) error {
	cache := &b.ws.cache
	if b.seq == startSeq && !cache.dirty {
		return nil
	}
	epoch := cache.epoch
	if cache.dirty {
		epoch++
	}
	return b.conn.exec(`UPDATE workspaces SET seq = $2, epoch = $3 WHERE id = $1`, b.ws.id, b.seq, epoch)
}

// finish answers, parks or requeues each request, once the transaction has
// committed or has failed with commitErr.
func (b *batch) finish(commitErr error) {
	w := b.ws
	w.mu.Lock()
	defer w.mu.Unlock()

	if commitErr == nil {
		w.postponed.Add(int64(b.clockJump))
		w.wakeLocked(b.topics)
		w.wakeLinesLocked(b.topics[b.topicsServed:])
	}

	for _, entry := range b.entries {
		req := entry.req
		park, wantsToPark := asPark(entry.result)
		switch {
		case commitErr != nil && entry.wasParked:
			// The failure of another's write does not end this one's wait.
			w.requeueLocked(req)
		case commitErr != nil:
			req.done <- commitErr
		case !wantsToPark:
			req.done <- entry.result
		case w.closed || req.ctx.Err() != nil || b.missedNotificationLocked(entry, park):
			// What should end the wait has already happened.
			w.requeueLocked(req)
		default:
			w.parkLocked(req, park)
		}
	}
}

// missedNotificationLocked reports whether a topic that the entry wants to wait for
// may have been notified since it ran, by this batch or by another process.
func (b *batch) missedNotificationLocked(entry batchEntry, park *parkError) bool {
	return park.waitsFor(b.topics[entry.topicsSeen:]) || park.waitsFor(b.ws.remoteTopics)
}

// requeueLocked queues a request again, unless its caller has stopped waiting.
func (w *Workspace) requeueLocked(req *request) {
	if err := req.ctx.Err(); err != nil {
		req.done <- err
		return
	}
	w.enqueueLocked(req)
}
