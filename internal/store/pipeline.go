package store

import (
	"context"
	"slices"
)

// WritePipelined is [Workspace.Write] for a short operation that does not park, and
// reads little beyond what [CachedRow] has cached.
//
// Its statements are deferred, and sent with those of the pipelined operations
// around it. On PostgreSQL they share one round trip, and their rows for one table share
// a statement. If a statement fails, any of the batch's pipelined operations may fail
// with it. The caller should then try again with Write.
func (w *Workspace) WritePipelined(ctx context.Context, op func(*Tx) error) error {
	return w.submit(&request{ctx: ctx, op: op, pipelined: true})
}

// statement is a query with its arguments, which has not been sent yet.
type statement struct {
	query string
	args  []any
	// isInsert is set if it came from [Tx.Insert].
	isInsert bool
}

// pipeline holds the deferred statements of the pipelined operations that have returned.
type pipeline struct {
	statements []statement
	// entries has the index in the batch of each of those operations.
	entries []int
}

// add appends the statements that the batch's entry of that index has deferred.
func (p *pipeline) add(entry int, statements []statement) {
	if len(statements) == 0 {
		return
	}
	p.statements = append(p.statements, statements...)
	p.entries = append(p.entries, entry)
}

// flushPipeline runs the pipeline's statements. If one fails, so do all of the
// pipeline's operations, and their places in the order stay unused. It returns an error
// only if the whole batch is aborted.
func (b *batch) flushPipeline() error {
	if b.abortErr != nil || len(b.pipeline.entries) == 0 {
		return b.abortErr
	}
	statements, entries := b.takePipeline()

	if b.isAllPipelined() {
		b.abortErr = b.execAll(statements)
		if b.abortErr == nil {
			// Left in the buffer, they could be dropped with the next operation's statement.
			b.abortErr = b.conn.flush()
		}
		return b.abortErr
	}
	err := b.openSavepoint(statements)
	err = b.closeSavepoint(err)
	if err != nil {
		for _, i := range entries {
			b.entries[i].result = err
		}
	}
	return b.abortErr
}

// finishPipeline is [batch.flushPipeline] at the end of a batch. If it needs no savepoint, the
// statements travel with the commit, which then fails if one of them does.
func (b *batch) finishPipeline() error {
	if b.abortErr != nil || !b.isAllPipelined() {
		return b.flushPipeline()
	}
	statements, _ := b.takePipeline()
	return b.execAll(statements)
}

// takePipeline empties the pipeline, and returns its statements as the engine runs them best.
func (b *batch) takePipeline() (statements []statement, entries []int) {
	taken := b.pipeline
	b.pipeline = pipeline{}
	if b.ws.db.engine.dialect() == Postgres {
		return joinInserts(taken.statements), taken.entries
	}
	return taken.statements, taken.entries
}

// isAllPipelined reports whether a failure of the whole batch would harm nobody, so that
// the pipeline needs no savepoint. A pipelined caller tries again, and a parked one goes on waiting.
func (b *batch) isAllPipelined() bool {
	return !slices.ContainsFunc(b.entries, func(e batchEntry) bool { return !e.req.pipelined && !e.wasParked })
}
