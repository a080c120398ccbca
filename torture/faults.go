package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/torture/internal/check"
	"github.com/agentcoord/coord/torture/internal/crowd"
	"github.com/agentcoord/coord/torture/internal/rig"
)

const (
	// killsPerRound is the number of kills in a round of faults.
	killsPerRound = 20
	// meanGap is how many calls end between two faults, on average. Since a run
	// counts calls and not time, a slow machine makes it longer but no weaker.
	meanGap = 100
	// longRun is the number of kills from which a run has time for long pauses.
	longRun = 200
	// longPause is longer than the time limits of a call and of a link to a hub.
	longPause = 16 * time.Second
	// patience is how long a run waits for something that is bound to happen.
	patience = 2 * time.Minute
	// maxClockOffset is the furthest that a clock is moved from the true time.
	maxClockOffset = time.Hour
)

// An injector causes the faults of a run. Pauses and full disks go on in the
// background, so that other faults happen during them.
type injector struct {
	*run

	rand       *rand.Rand
	background errgroup.Group
	diskMu     sync.Mutex // diskMu is held while the disk is full.

	hadLongSilence bool
}

// injectFaults causes rounds of faults until the plan has had its kills, and
// returns when the last fault has ended.
func (r *run) injectFaults(ctx context.Context) error {
	in := &injector{run: r, rand: rand.New(rand.NewPCG(r.Seed, crowd.Size))}
	injectErr := in.injectAll(ctx)
	backgroundErr := in.background.Wait()
	errs := []error{injectErr, backgroundErr}

	// A deadline may have been set while a clock was ahead. With every clock as far
	// ahead as any has been, all deadlines come due in their normal time.
	for i := range r.rig.Clocks() {
		err := r.rig.SetClock(i, maxClockOffset)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// injectAll starts each fault after a random number of calls.
func (in *injector) injectAll(ctx context.Context) error {
	for kills := 0; kills < in.Kills; kills += killsPerRound {
		if kills > 0 && kills%100 == 0 {
			fmt.Fprintf(os.Stderr, "%s: %d kills after %s\n", in.Name, kills, in.crowd.Now().Round(time.Second))
		}
		for _, fault := range in.shuffledRound() {
			gap := in.rand.Int64N(2 * meanGap)
			if in.rand.IntN(8) == 0 {
				gap = 0 // This fault comes while coord recovers from the last one.
			}
			due := in.crowd.Calls.Load() + gap
			if err := pollUntil(ctx, func() bool { return in.crowd.Calls.Load() >= due }); err != nil {
				return err
			}
			in.awaitEndOfCalm()
			if err := fault(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitEndOfCalm returns once the person lets faults strike.
func (in *injector) awaitEndOfCalm() {
	in.calm.Lock()
	defer in.calm.Unlock()
}

// A fault does one harmful thing to coord. An error means that it could not.
type fault = func(context.Context) error

// shuffledRound returns every kind of fault, so that even a short run has them all.
// [killsPerRound] of them are kills, counting a crash of PostgreSQL as one.
func (in *injector) shuffledRound() []fault {
	var faults []fault
	add := func(n int, f fault) { faults = append(faults, slices.Repeat([]fault{f}, n)...) }

	add(8, in.kill(rig.Bridge))
	add(3, in.kill(rig.Server))
	add(2, in.moveClock)
	add(1, in.fillDisk)
	add(1, in.pause(rig.Daemon))
	add(1, in.pause(rig.Bridge))
	add(1, in.pause(rig.Server))
	if in.Hub {
		add(5, in.kill(rig.Daemon))
		add(3, in.kill(rig.Replica))
		add(1, in.crashPostgres)
		add(1, in.pause(rig.Replica))
		add(1, in.pause(rig.Postgres))
		faults = append(faults, in.networkFaults()...)
	} else {
		add(9, in.kill(rig.Daemon))
	}

	in.rand.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

// beginFault notes the start of a fault. Calling end records the fault for the journal.
func (r *run) beginFault(kind string) (end func()) {
	start := r.crowd.Now()
	return func() {
		r.faultsMu.Lock()
		defer r.faultsMu.Unlock()
		r.faults = append(r.faults, check.Fault{Kind: kind, Start: start, End: r.crowd.Now()})
	}
}

// randomLength returns how long a fault lasts: up to half a second or, now and then in a long run, [longPause].
func (in *injector) randomLength() time.Duration {
	length := time.Duration(in.rand.Int64N(int64(500 * time.Millisecond)))
	if in.Kills >= longRun && in.rand.IntN(40) == 0 {
		return longPause
	}
	return length
}

// signalOne signals a random process of some kind, as soon as there is one, and returns it.
func (in *injector) signalOne(ctx context.Context, kind rig.Kind, signal os.Signal) (*os.Process, error) {
	// The number is drawn once, so that the time spent polling does not change later draws.
	choice := int(in.rand.Uint32() >> 1)
	timeoutErr := errors.New("no " + string(kind) + " has come back within two minutes")
	ctx, cancel := context.WithTimeoutCause(ctx, patience, timeoutErr)
	defer cancel()

	var process *os.Process
	err := pollUntil(ctx, func() bool {
		pids := in.rig.Find(kind)
		if len(pids) == 0 {
			return false
		}
		process, _ = os.FindProcess(pids[choice%len(pids)]) // It never fails on Unix.
		return process.Signal(signal) == nil
	})
	return process, err
}

// kill returns a fault that kills one process of a kind.
func (in *injector) kill(kind rig.Kind) fault {
	return func(ctx context.Context) error {
		end := in.beginFault("kills of a " + string(kind))
		defer end()
		process, err := in.signalOne(ctx, kind, syscall.SIGKILL)
		if err != nil {
			return err
		}

		// Until the process is gone, it could be counted as killed a second time.
		waitErr := pollUntil(ctx, func() bool { return !slices.Contains(in.rig.Find(kind), process.Pid) })
		releaseErr := process.Release()
		return errors.Join(waitErr, releaseErr)
	}
}

// pause returns a fault that stops one process of a kind, and resumes it in the background.
func (in *injector) pause(kind rig.Kind) fault {
	return func(ctx context.Context) error {
		end := in.beginFault("pauses")
		length := in.randomLength()
		process, err := in.signalOne(ctx, kind, syscall.SIGSTOP)
		if err != nil {
			return err
		}

		in.background.Go(func() error {
			defer end()
			_ = retry.Sleep(ctx, length)        // The process is resumed even if ctx has ended.
			_ = process.Signal(syscall.SIGCONT) // It may have been killed meanwhile.
			return process.Release()
		})
		return nil
	}
}

// fillDisk keeps the disk full until enough calls have failed for that reason, or
// a great many have ended. Calls do not fail at once, as a store has room within
// its files.
func (in *injector) fillDisk(ctx context.Context) error {
	const (
		wantFailures = 20
		maxCalls     = 4000
	)
	in.diskMu.Lock()
	end := in.beginFault("full disks")
	failureLimit := in.crowd.DiskFull.Load() + wantFailures
	callLimit := in.crowd.Calls.Load() + maxCalls
	free, err := in.rig.FillDisk()
	if err != nil {
		in.diskMu.Unlock()
		return err
	}

	in.background.Go(func() error {
		defer in.diskMu.Unlock()
		defer end()
		waitErr := pollUntil(ctx, func() bool {
			return in.crowd.DiskFull.Load() >= failureLimit || in.crowd.Calls.Load() >= callLimit
		})
		freeErr := free()
		return errors.Join(waitErr, freeErr)
	})
	return nil
}

// moveClock sets one wall clock ahead of the true time, behind it, or right.
func (in *injector) moveClock(context.Context) error {
	end := in.beginFault("clock moves")
	defer end()
	offsets := []time.Duration{
		-maxClockOffset, -time.Minute, -5 * time.Second, 0, 5 * time.Second, time.Minute, maxClockOffset,
	}
	clock := in.rand.IntN(in.rig.Clocks())
	offset := offsets[in.rand.IntN(len(offsets))]
	return in.rig.SetClock(clock, offset)
}

// crashPostgres crashes the hub's database, and starts it again.
func (in *injector) crashPostgres(ctx context.Context) error {
	in.diskMu.Lock() // PostgreSQL cannot recover on a full disk.
	defer in.diskMu.Unlock()
	end := in.beginFault("crashes of PostgreSQL")
	defer end()

	if err := in.rig.Postgres.Crash(ctx); err != nil {
		return err
	}
	return in.rig.Postgres.Resume(ctx)
}

// pollUntil returns when done reports true. It has to poll, since neither a counter
// nor the child of another process gives an event to wait for.
func pollUntil(ctx context.Context, done func() bool) error {
	for !done() {
		if err := retry.Sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
