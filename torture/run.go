package main

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/torture/internal/check"
	"github.com/agentcoord/coord/torture/internal/crowd"
	"github.com/agentcoord/coord/torture/internal/rig"
)

const (
	// soakThinkTime gives a soak about 120 steps a second.
	soakThinkTime = 250 * time.Millisecond
	// lateThinkTime leaves the machine to the chores that outlast the faults.
	lateThinkTime = time.Second
	// drainLimit is how long the last mail gets to arrive: it can take a lease's
	// life, or the time until a replica counts as dead.
	drainLimit = 90 * time.Second
)

// A run is the state of a plan that is being executed.
type run struct {
	plan

	rig   *rig.Rig
	crowd *crowd.Crowd
	store *sql.DB
	// person is nil in a soak.
	person *person
	trends []*trend

	faultsMu sync.Mutex
	faults   []check.Fault
	// calm is held while no new fault may begin.
	calm sync.Mutex

	// lastDrainedSeq is the sequence number of the last message that was stored
	// before the agents found nothing to read.
	lastDrainedSeq int64
	// workEnd is when the faults or the soak ended, on the journal's clock.
	workEnd time.Duration
}

// execute sets up the rig, has the agents work in it, and checks the outcome.
func (p plan) execute(ctx context.Context) (_ *report, err error) {
	r := &run{plan: p, lastDrainedSeq: math.MaxInt64}
	r.rig, err = rig.Start(ctx, p.Options)
	if err != nil {
		return nil, err
	}
	defer func() {
		closeErr := r.rig.Close()
		err = errors.Join(err, closeErr)
	}()

	if p.Soak == 0 {
		if err := r.rig.AddOutposts(ctx); err != nil {
			return nil, err
		}
	}
	r.store, err = r.rig.OpenStore()
	if err != nil {
		return nil, err
	}
	defer r.store.Close()

	opts := crowd.Options{
		Machines:  r.rig.Machines,
		Rover:     r.rig.Rover,
		Elsewhere: r.rig.Elsewhere,
		Seed:      p.Seed,
		Stderr:    r.rig.Stderr,
	}
	r.crowd = crowd.New(opts)
	workErr := r.work(ctx)

	journal := r.crowd.Leave()
	journal.Faults = r.faults
	if r.person != nil {
		journal.Calls = append(journal.Calls, r.person.calls...)
	}
	stored, loadErr := check.Load(ctx, r.store, r.lastDrainedSeq)
	if workErr != nil || loadErr != nil {
		saveErr := r.saveEvidence(journal, stored)
		return nil, errors.Join(workErr, loadErr, saveErr)
	}

	result := r.newReport(journal, stored)
	if result.failure(p) != nil {
		// The parent process reports the failure, from the result.
		if err := r.saveEvidence(journal, stored); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// work has the crowd work through the faults or the soak, and then read its mail.
func (r *run) work(ctx context.Context) error {
	if err := r.crowd.Join(ctx); err != nil {
		return err
	}

	if r.Soak == 0 {
		var err error
		if r.person, err = r.newPerson(ctx); err != nil {
			return err
		}
	}

	group, groupCtx := errgroup.WithContext(ctx)
	stop := make(chan struct{})
	group.Go(func() error { return r.crowd.Work(groupCtx, stop) })
	group.Go(func() error {
		defer close(stop)
		if r.Soak > 0 {
			r.crowd.SetThinkTime(soakThinkTime)
			return r.soak(groupCtx)
		}
		return r.disturb(groupCtx)
	})
	if err := group.Wait(); err != nil {
		return err
	}

	r.workEnd = r.crowd.Now()
	return r.drain(ctx)
}

// disturb has the faults strike while the person does chores, and returns when both have ended.
func (r *run) disturb(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	faultsEnded := make(chan struct{})
	group.Go(func() error { return r.person.work(ctx, faultsEnded) })
	group.Go(func() error {
		defer close(faultsEnded)
		defer r.crowd.SetThinkTime(lateThinkTime)
		return r.injectFaults(ctx)
	})
	return group.Wait()
}

// drain has the agents read until none finds mail and none is leased. If that does
// not happen within [drainLimit] it returns nil, and the checker says what is missing.
func (r *run) drain(ctx context.Context) error {
	deadline := time.Now().Add(drainLimit)
	for time.Now().Before(deadline) {
		lastSeq, unconfirmed, err := check.Backlog(ctx, r.store)
		if err != nil {
			return err
		}
		allEmpty, err := r.crowd.Drain(ctx)
		if err != nil || (allEmpty && !unconfirmed) {
			r.lastDrainedSeq = lastSeq
			return err
		}
		if err := retry.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
