package store

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// batch is one transaction of a workspace's writer.
type batch struct {
	ws     *Workspace
	slept  time.Duration
	runs   []run
	seq    int64
	memo   *memo
	topics []string // in the order notified
}

// run is one job's turn in a batch.
type run struct {
	job    *job
	result error
	woken  bool // it was parked when the batch began
	seen   int  // how many of the batch's topics were notified by its end
}

// commit runs the jobs, and then the parked jobs that those notify. A waiting
// reader thus takes its message in the sender's own commit: one sync, not two.
func (b *batch) commit(jobs []*job) error {
	for _, j := range jobs {
		b.runs = append(b.runs, run{job: j})
	}
	// No caller's context: the transaction belongs to all of them.
	return b.ws.db.transact(context.Background(), true, func(c conn) error {
		if err := b.lock(c); err != nil {
			return err
		}
		if b.slept != 0 {
			if err := cmp.Or((&Tx{reader: reader{c, b.ws}}).run(func(tx *Tx) error { return tx.Postpone(b.slept) })); err != nil {
				return err
			}
		}
		first := b.seq
		if err := b.run(c, b.runs); err != nil {
			return err
		}
		b.ws.mu.Lock()
		for _, j := range b.ws.unparkAll(b.topics) {
			b.runs = append(b.runs, run{job: j, woken: true})
		}
		b.ws.mu.Unlock()
		if err := b.run(c, b.runs[len(jobs):]); err != nil {
			return err
		}
		if b.seq != first {
			if err := c.exec(`UPDATE workspaces SET seq = $2 WHERE id = $1`, b.ws.id, b.seq); err != nil {
				return err
			}
		}
		if b.memo != nil && b.memo.changed {
			if err := c.exec(`UPDATE workspaces SET epoch = epoch + 1 WHERE id = $1`, b.ws.id); err != nil {
				return err
			}
		}
		return c.announce(b.ws.id, b.topics)
	})
}

// lock makes this the workspace's only writer in any process. The order comes
// from the locked row because a sequence's numbers commit out of order, and a
// reader that tailed them would miss some.
func (b *batch) lock(c conn) error {
	w := b.ws
	if w.db.engine.dialect() == SQLite {
		return firstRow(c.query(`SELECT seq FROM workspaces WHERE id = $1`, w.id)).Scan(&b.seq)
	}
	var epoch int64
	if err := firstRow(c.query(`SELECT seq, epoch FROM workspaces WHERE id = $1 FOR UPDATE`, w.id)).Scan(&b.seq, &epoch); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	b.memo = &w.memo
	b.memo.begin(epoch, w.steady)
	return nil
}

func (b *batch) run(c conn, runs []run) error {
	ruledOut := false
	for i := range runs {
		r := &runs[i]
		tx := &Tx{reader: reader{c, b.ws}, now: time.Now(), seq: b.seq, memo: b.memo, ruledOut: ruledOut}
		if i+1 < len(runs) {
			tx.next = runs[i+1].job.lookout
		}
		var fatal error
		if r.result, fatal = tx.run(r.job.op); fatal != nil {
			return fatal
		}
		if !failed(r.result) {
			b.seq, b.topics = tx.seq, append(b.topics, tx.topics...)
		}
		r.seen, ruledOut = len(b.topics), tx.nextRuledOut
	}
	return nil
}

// settle tells or parks each job, now that the commit has worked or failed with err.
func (b *batch) settle(err error) {
	w := b.ws
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.postponed.Add(int64(b.slept))
		w.wake(b.topics)
	}
	for _, r := range b.runs {
		p, parks := asParking(r.result)
		switch {
		case err != nil && r.woken: // another's failure does not end its wait
			w.resume(r.job)
		case err != nil:
			r.job.done <- err
		case !parks:
			r.job.done <- r.result
		case w.closed || r.job.ctx.Err() != nil || p.wants(b.topics[r.seen:]) || p.wants(w.missed):
			w.resume(r.job)
		default:
			w.park(r.job, p)
		}
	}
}

// resume queues a job again if its caller still waits. It needs w.mu.
func (w *Workspace) resume(j *job) {
	if err := j.ctx.Err(); err != nil {
		j.done <- err
		return
	}
	w.enqueue(j)
}

func (p *parking) wants(topics []string) bool {
	return slices.ContainsFunc(topics, func(t string) bool { return t == everything || slices.Contains(p.topics, t) })
}
