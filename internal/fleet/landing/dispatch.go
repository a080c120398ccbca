package landing

// This file decides which entries make an attempt, and takes in what comes of those.

import (
	"context"
	"slices"
	"sync"
	"time"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/fleet/change"
)

// A schedule says when the queue next needs attention.
type schedule struct {
	changed <-chan struct{}
	// due is zero if no entry waits for a time.
	due time.Time
	// pending says that some entry can go on by itself, so the daemon has to stay.
	pending bool
}

// target returns the branch that the entry is to land on. One entry at a time makes an attempt on each.
func (e *entry) target() change.Branch { return change.Branch{Repository: e.Repository, Name: e.Onto} }

// dispatch starts all that can start now, in goroutines of workers.
func (s *Service) dispatch(ctx context.Context, workers *sync.WaitGroup) schedule {
	s.mu.Lock()
	defer s.mu.Unlock()

	next := schedule{changed: s.changed}
	busy := map[change.Branch]bool{}
	for _, e := range s.queue {
		if id := e.ApprovalID; id != "" && !s.awaited[id] {
			s.awaited[id] = true
			workers.Go(func() { s.awaitApproval(ctx, id) })
		}
		busy[e.target()] = busy[e.target()] || e.running()
		next.pending = next.pending || e.running() || e.unreported() || e.ApprovalID != ""
	}

	for _, e := range s.runnable() {
		next.pending = true
		switch {
		case busy[e.target()]:
		case e.due.After(time.Now()):
			if next.due.IsZero() || e.due.Before(next.due) {
				next.due = e.due
			}
			// After a restart, the first in the queue is still the first to land.
			busy[e.target()] = e.underWay()
		default:
			busy[e.target()] = true
			s.start(ctx, workers, e)
		}
	}
	s.startReports(ctx, workers)
	return next
}

// startReports begins to tell the bus what it does not know yet. The caller holds the lock.
func (s *Service) startReports(ctx context.Context, workers *sync.WaitGroup) {
	for _, e := range s.queue {
		// An attempt has more to say in a moment, and each report costs a write to the disk.
		aboutToChange := e.running() && e.status.state == stateQueued
		if e.unreported() && !e.reporting && !aboutToChange {
			e.reporting = true
			workers.Go(func() { s.report(ctx, e) })
		}
	}
}

// runnable returns the entries that only time and their target keep from an attempt. Those
// that have yet to make one come first. The caller holds the lock.
func (s *Service) runnable() []*entry {
	var fresh, retried []*entry
	for _, e := range s.queue {
		lacksFollowUp := e.status.state == stateSentBack && e.unreported()
		switch {
		case e.due.IsZero(), e.ended(), e.running(), e.ApprovalID != "", lacksFollowUp, s.blocker(e) != nil:
		case e.moving:
			fresh = slices.Insert(fresh, 0, e) // A kill may have left a checkout ahead of the branch.
		case e.underWay():
			fresh = append(fresh, e)
		default:
			retried = append(retried, e)
		}
	}
	return append(fresh, retried...)
}

// removeEnded forgets the entries whose end the bus knows of. It does not hold the lock while it
// writes to the disk, so a command that waits for them gets its answer first.
func (s *Service) removeEnded(ctx context.Context) {
	s.membership.Lock()
	defer s.membership.Unlock()
	for _, id := range s.takeEnded() {
		if err := deleteRecord(ctx, s.opts.Store, id); err != nil {
			s.opts.Log.Warn(ctx, "cannot forget a landing; the next daemon will look at it again", slog.Error(err))
		}
	}
}

// takeEnded takes the entries that have nothing left to do or report out of the queue, and returns their ids.
func (s *Service) takeEnded() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []string
	s.queue = slices.DeleteFunc(s.queue, func(e *entry) bool {
		isOver := e.ended() && !e.running() && !e.reporting && !e.unreported()
		if isOver {
			ids = append(ids, e.ID)
		}
		return isOver
	})
	if len(ids) > 0 {
		s.announce()
	}
	return ids
}

// start begins an attempt. The caller holds the lock.
func (s *Service) start(ctx context.Context, workers *sync.WaitGroup, e *entry) {
	if e.woken && e.cached.outcome.state == stateHeld {
		e.cached = cachedOutcome{}
	}
	a := &attempt{Service: s, entry: e, record: e.record, env: e.env, asked: e.askedAgain, cached: e.cached}
	attemptCtx, stop := context.WithCancel(ctx)
	e.stop = stop
	e.due = time.Time{}
	e.askedAgain = false
	e.woken = false

	workers.Go(func() {
		defer stop()
		outcome := a.run(attemptCtx)
		s.finish(attemptCtx, a, outcome)
	})
}

// finish gives an entry the outcome of its attempt.
func (s *Service) finish(ctx context.Context, a *attempt, outcome status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.announce()

	e := a.entry
	e.stop = nil
	e.moving = false
	switch {
	case outcome.state == stateLanded:
	case ctx.Err() != nil:
		return // It was canceled, or the daemon is leaving.
	case outcome.state == stateSentBack && outcome.reportOn != "":
		e.askedAgain = false
		e.Force = false // The person has not seen the follow-up.
		e.Candidate = nil
		s.saveOrWarn(ctx, e)
	case outcome.state == stateQueued, e.askedAgain:
		if e.ApprovalID == "" {
			e.setStatus(status{state: stateQueued})
		}
		e.due = time.Now()
		return
	}

	e.setStatus(outcome)
	e.cached = a.cached
	if e.due.IsZero() && (outcome.state == stateWaiting || outcome.state == stateHeld) {
		e.due = time.Now().Add(e.pollPause())
	}
}

// saveOrWarn stores a change of an entry whose loss would cost no more than a repeated attempt.
// The caller holds the lock.
func (s *Service) saveOrWarn(ctx context.Context, e *entry) {
	if err := saveRecords(ctx, s.opts.Store, e.record); err != nil {
		s.opts.Log.Warn(ctx, "cannot store a landing", slog.Error(err))
	}
}
